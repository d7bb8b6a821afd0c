"""Tells the user's frames from those of libraries, and names them."""

from __future__ import annotations

import os
import sys

from . import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_STANDARD = os.path.dirname(os.__file__) + os.sep
_LAUNCHERS = {"pytest", "torch", "accelerate", "deepspeed", "lightning", "ipykernel_launcher"}
_WAITING = ("threading", "queue", "queues", "selectors", "connection", "synchronize", "socket")
_WAITING_FILES = tuple(
    f"{os.sep}{name}.py" for name in (*_WAITING, "subprocess", "popen_fork", "futures/thread")
)
_DEEPEST = 12
_FUNCTION = 1  # CO_OPTIMIZED

_stored: dict[str, str] = {}


def _is_users(path: str) -> bool:
    if path.startswith("<"):
        return path == "<stdin>" or (path == "<string>" and sys.argv[:1] == ["-c"])
    for folder in ("/site-packages/", "/dist-packages/"):
        if folder in path:
            # An installed package that was run with -m is the job itself.
            run = getattr(sys.modules.get("__main__"), "__package__", None) or ""
            package = run.partition(".")[0]
            return package not in _LAUNCHERS and f"{folder}{package}/" in path
    return not path.startswith((_STANDARD, os.path.dirname(native.FOLDER)))


def users_file(path: str) -> str:
    """The path as a result stores it, or nothing if it is a library's."""
    known = _stored.get(path)
    if known is None:
        if len(_stored) > 4096:
            _stored.clear()
        known = _stored[path] = native.stored_path(path) if _is_users(path) else ""
    return known


def name_of(code: CodeType) -> str:
    name: str = getattr(code, "co_qualname", code.co_name)
    return name.rpartition("<locals>.")[2]


def is_idle(innermost: FrameType) -> bool:
    """Whether a thread only waits for another thread or process."""
    path = innermost.f_code.co_filename
    return path.endswith(_WAITING_FILES) and not users_file(path)


def chain(innermost: FrameType | None) -> list[FrameType]:
    """A thread's frames, the innermost first."""
    frames = []
    while innermost is not None:
        frames.append(innermost)
        innermost = innermost.f_back
    return frames


def innermost_own(frames: list[FrameType]) -> FrameType | None:
    return next((frame for frame in frames if users_file(frame.f_code.co_filename)), None)


def is_importing(frames: list[FrameType]) -> bool:
    """A library, that is. A job that runs as it is imported has its loop under the import."""
    own = innermost_own(frames)
    inner = frames[: frames.index(own)] if own is not None else frames
    return any(frame.f_code.co_name == "_find_and_load" for frame in inner)


def variables(innermost: FrameType) -> list[tuple[CodeType, dict[str, Any]]]:
    """Those of each function that a thread is in, the outermost first."""
    found = []
    in_use: set[int] = set()  # frames that an inner function was given, as a debugger's is
    for frame in chain(innermost):
        code = frame.f_code
        if not code.co_flags & _FUNCTION or code.co_filename.startswith(native.FOLDER):
            continue
        shown = frame.f_locals
        own = dict(shown)
        found.append((code, own))
        for value in own.values():
            in_use.update(map(id, value[:4]) if type(value) is tuple else [id(value)])
        # Before 3.13 the frame keeps that copy, and with it whatever the job deletes later. But
        # Python writes the copy back when a debugger or profiler returns.
        is_ours = type(shown) is dict and sys.getrefcount(shown) <= 3
        if is_ours and frame.f_trace is None and id(frame) not in in_use:
            for name in code.co_varnames + code.co_cellvars + code.co_freevars:
                shown.pop(name, None)
    return found[::-1]


def stack_text(frames: list[FrameType], with_library: bool = False) -> bytes:
    """The user's frames as the recorder takes them, and if asked the library's function at work."""
    rows: list[str] = []
    below = 0
    for frame in frames:
        code = frame.f_code
        file = users_file(code.co_filename)
        # A comprehension or a lambda is part of the line that has it.
        if file and (code.co_name == "<module>" or not code.co_name.startswith("<")):
            rows.append(f"{name_of(code)}\t{file}\t{frame.f_lineno or 0}\n")
            if len(rows) == _DEEPEST:
                break
        elif not rows and not file:
            below += 1
    if with_library and below > 0 and not frames[0].f_code.co_filename.startswith(native.FOLDER):
        rows.insert(0, f"{name_of(frames[0].f_code)}\t\t0\n")
    return native.encoded("".join(reversed(rows)))


def charge_caller(activity: int, begin: int, end: int) -> None:
    """Gives the time of a pause to the line that the calling thread is at."""
    text = stack_text(chain(sys._getframe(1)))
    if text:
        native.stack(text, activity, begin, end)
