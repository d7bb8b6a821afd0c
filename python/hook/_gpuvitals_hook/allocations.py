"""Finds the lines that allocate what stays, where no variable was found to hold a leak.

Tracing slows the job, so it is done once, for two seconds.
"""

from __future__ import annotations

import _tracemalloc
import ctypes
import sys
from _thread import get_ident
from time import monotonic_ns as now

from . import frames, interpreter, native

_SETTLING, _WINDOW = 400_000_000, 2_000_000_000
_MOST_BOOKS = 32 << 20
# In earlier versions, a thread that allocates while tracing is stopped can crash the process.
_STOPS_SAFELY = sys.version_info >= ((3, 13, 2) if sys.version_info >= (3, 13) else (3, 12, 9))


def _stop_tracing(_: object) -> int:
    _tracemalloc.stop()
    return 0


_stop = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(_stop_tracing)


def _only_main_is_at_work() -> bool:
    threading = sys.modules.get("threading")
    main = threading.main_thread().ident if threading is not None else None
    with interpreter.no_collections():
        threads = sys._current_frames()
    del threads[get_ident()]
    return len(threads) == 1 or all(
        frames.is_idle(top) for key, top in threads.items() if key != main
    )


def _bytes_by_line() -> dict[tuple[str, int], int]:
    found: dict[tuple[str, int], int] = {}
    for _, size, stack, *_ in _tracemalloc._get_traces():
        for path, line in stack:
            if frames.users_file(path):
                found[path, line] = found.get((path, line), 0) + size
                break
    return found


class AllocationTrace:
    def __init__(self) -> None:
        self._begin = self._settled = 0
        self._before: dict[tuple[str, int], int] = {}
        if not _tracemalloc.is_tracing() and (_STOPS_SAFELY or _only_main_is_at_work()):
            self._begin = now()
            _tracemalloc.start(8)

    def tick(self) -> None:
        if self._begin == 0:
            return
        time = now()
        is_full = _tracemalloc.get_tracemalloc_memory() > _MOST_BOOKS
        if self._settled == 0 and time >= self._begin + _SETTLING and not is_full:
            # What a step needs for itself has been allocated anew by now.
            self._settled, self._before = time, _bytes_by_line()
        elif is_full or time >= self._begin + _WINDOW:
            try:
                self._report(time)
            finally:
                self._begin = 0
                # The main thread cannot be allocating while it runs this.
                ctypes.pythonapi.Py_AddPendingCall(_stop, None)

    def _report(self, time: int) -> None:
        gains = {key: size - self._before.get(key, 0) for key, size in _bytes_by_line().items()}
        for (path, line), size in sorted(gains.items(), key=lambda each: -each[1])[:5]:
            file = native.encoded(frames.users_file(path))
            native.gain(b"", b"", file, line, self._settled or self._begin, time, size, 0, False)
