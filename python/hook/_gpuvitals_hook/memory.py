"""Decides when to look for what holds memory. A job whose memory does not rise pays nothing."""

from __future__ import annotations

from time import monotonic_ns as now

from . import native
from .loop import loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .allocations import AllocationTrace
    from .holders import Census

_TICK = 200_000_000
_RISE = 2 << 20
_REST = 200  # times as long as a look took, which keeps their cost to half a percent


class MemoryWatch:
    def __init__(self) -> None:
        self._census: Census | None = None
        self._trace: AllocationTrace | None = None
        self._level = self._look_due = self._trust = 0
        self._due = now() + _TICK

    def tick(self) -> None:
        time = now()
        if time < self._due:
            return
        self._due = time + _TICK
        level = native.host_memory() + loop.device_memory
        if loop.trust != self._trust:
            self._trust, self._level, self._look_due = loop.trust, 0, 0
        if level < self._level * 3 // 4:
            self._level = level
        if level >= self._level + _RISE and time >= self._look_due:
            self._level = level
            self.look()
            self._look_due = time + min(_REST * (now() - time), 60_000_000_000)

        if self._trace is None and native.leak_is_unexplained():
            from .allocations import AllocationTrace

            self._trace = AllocationTrace()
        if self._trace is not None:
            self._trace.tick()

    def look(self) -> None:
        from .holders import Census

        before, self._census = self._census, Census()
        self._census.take(before)
