"""Decides when to look for what holds memory. A job whose memory does not rise pays nothing."""

from __future__ import annotations

from time import monotonic_ns as now
from time import thread_time_ns

from . import native
from .loop import loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .allocations import AllocationTrace
    from .holders import Census

_TICK = 200_000_000
_RISE = 2 << 20
_KEPT_RISE = 128 << 10  # of the heap between steps, which is far steadier
_LEAST_REST = 1_000_000_000
_REST = 200  # times as long as a later look took, which keeps their cost to half a percent


class MemoryWatch:
    def __init__(self) -> None:
        self._census: Census | None = None
        self._trace: AllocationTrace | None = None
        self._level = self._kept = self._look_due = self._trust = 0
        self._due, self._pause = now() + _TICK, _TICK

    def tick(self, importing: bool) -> None:
        time = now()
        if time < self._due or importing:
            return
        self._due = time + _TICK
        level = native.host_memory() + loop.device_memory
        if loop.trust != self._trust:
            self._trust, self._level, self._look_due = loop.trust, 0, 0
            self._pause = _TICK
        if level < self._level * 3 // 4:
            self._level = level
        kept = native.kept_heap()
        if self._pause < _LEAST_REST or kept < self._kept * 3 // 4:
            self._kept = min(self._kept, kept)  # the first steps may have held more
        rose = level >= self._level + _RISE or kept >= self._kept + _KEPT_RISE
        if rose and time >= self._look_due:
            self._level, self._kept = max(self._level, level), kept
            cost = self.look()
            # The pauses widen gradually, or a short job would be looked at only in its warm-up.
            self._look_due = time + self._pause
            self._pause = min(self._pause * 3 // 2, max(_REST * cost, _LEAST_REST))

        if self._trace is None and native.leak_is_unexplained():
            from .allocations import AllocationTrace

            self._trace = AllocationTrace()
        if self._trace is not None:
            self._trace.tick()

    def look(self) -> int:
        """Returns the CPU time that it took."""
        native.looking(1)
        try:
            from .holders import Census

            start = thread_time_ns()
            before, self._census = self._census, Census()
            self._census.take(before)
            return thread_time_ns() - start
        finally:
            native.looking(0)
