"""The hook, and the functions of src/inside/own_recorder.h."""

from __future__ import annotations

import ctypes
import functools
import importlib
import importlib.machinery
import importlib.util
import sys
from ctypes import POINTER, c_char_p, c_int, c_void_p
from typing import Any

from ._files import PREFIX

_HOOK = "_gpuvitals_hook"

# What each returns, and what it takes.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "gpuvitals_open_recorder": (c_void_p, c_int),
    "gpuvitals_stop_recorder": (c_int, c_void_p),
    "gpuvitals_free_recorder": (None, c_void_p),
    "gpuvitals_validate_limit": (c_int, c_char_p),
    "gpuvitals_judge": (c_void_p, c_void_p, POINTER(c_char_p), c_int),
    "gpuvitals_result_text": (c_char_p, c_void_p),
    "gpuvitals_result_summary": (c_char_p, c_void_p),
    "gpuvitals_result_json": (c_char_p, c_void_p),
    "gpuvitals_overrule_result": (c_int, c_void_p, c_int, c_char_p),
    "gpuvitals_store_result": (c_int, c_void_p, c_char_p, c_char_p, c_char_p),
    "gpuvitals_free_result": (None, c_void_p),
}


class Error(Exception):
    """Recording, judging or storing could not be done."""

    __module__ = "gpuvitals"


@functools.cache
def hook() -> Any:
    """That of `watch` if it runs this process, since a second would mark each step twice."""
    if importlib.util.find_spec(_HOOK) is not None:
        return importlib.import_module(_HOOK)
    # The folder stays off sys.path, because it also holds a sitecustomize.
    folder = PREFIX / "lib" / "gpuvitals" / "python"
    spec = importlib.machinery.PathFinder.find_spec(_HOOK, [str(folder)])
    if spec is None or spec.loader is None:
        raise Error(f"{folder} lacks the hook; install gpuvitals again")
    module = sys.modules[_HOOK] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[_HOOK]
        raise
    return module


@functools.cache
def library() -> ctypes.CDLL:
    """The hook's copy, whose marks its recorders hear. Calls release the GIL, as they may wait."""
    hook()
    theirs = importlib.import_module(f"{_HOOK}.native").library
    ours = ctypes.CDLL(theirs._name)

    def require_success(returned: object, *_: object) -> Any:
        if returned is None or returned == -1:
            raise Error(decoded(ours.gpuvitals_error()))
        return returned

    for name, (returns, *takes) in _SIGNATURES.items():
        if not hasattr(ours, name):
            raise Error(f"{ours._name} is older than this package; use `python -m gpuvitals watch`")
        function = getattr(ours, name)
        function.restype, function.argtypes = returns, takes
        if returns is not None:
            function.errcheck = require_success
    ours.gpuvitals_error.restype = c_char_p
    return ours


def encoded(text: str) -> bytes:
    return text.replace("\0", "\\0").encode(errors="backslashreplace")


def decoded(text: bytes) -> str:
    return text.decode(errors="replace")
