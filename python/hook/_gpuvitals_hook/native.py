"""libgpuvitals.so, which does all the recording. src/inside/hook.h describes these functions."""

from __future__ import annotations

import ctypes
import os
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_wchar_p, py_object

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from typing import Any

STEP, INPUT_WAIT, SAMPLED_WAIT, EPOCH, LOOP, CHECKPOINT, COMPILATION, EVALUATION = range(1, 9)
IN_LOOP, IN_INPUT, IN_LOADING, IN_COLLECTION, IN_CHECKPOINT, IN_COMPILATION = range(6)

FOLDER = os.path.dirname(os.path.abspath(__file__))

# The calls are short, so they keep Python's lock: giving it up would cost more.
library = ctypes.PyDLL(os.path.normpath(os.path.join(FOLDER, "../../../libgpuvitals.so")))


def _function(name: str, result: Any, *arguments: Any) -> Any:
    function = library["gpuvitals_" + name]
    function.restype, function.argtypes = result, arguments
    return function


_span = (c_int64, c_int64)
recording = _function("recording", c_int)
report_memory = _function("report_memory", None, c_int, c_int64, c_int64)
mark = _function("hook_mark", None, c_int, *_span, c_int64)
collection = _function("hook_collection", None, c_wchar_p, py_object)
collection_time = _function("hook_collection_time", c_int64)
stack = _function("hook_stack", None, c_char_p, c_int, *_span)
gain = _function("hook_gain", None, *[c_char_p] * 3, c_int, *_span, c_int64, c_int64, c_int)
host_memory = _function("hook_host_memory", c_int64)
kept_heap = _function("hook_kept_heap", c_int64)
looking = _function("hook_looking", None, c_int)
leak_is_unexplained = _function("hook_leak_is_unexplained", c_int)
_software = _function("hook_software", None, c_char_p, c_char_p)
_unseen = _function("hook_unseen", None, c_char_p)
_stored_path = _function("hook_stored_path", None, c_char_p, c_char_p, c_size_t)


def encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def software(name: str, version: object) -> None:
    _software(encoded(name), encoded(str(version)))


def unseen(remark: str) -> None:
    _unseen(encoded(remark))


def stored_path(path: str) -> str:
    stored = ctypes.create_string_buffer(1024)
    _stored_path(os.fsencode(path), stored, len(stored))
    return stored.value.decode(errors="replace")
