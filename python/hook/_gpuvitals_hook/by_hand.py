"""Marks that a test makes itself, which outrank what the hook finds."""

from __future__ import annotations

from time import monotonic_ns as now

from . import native
from .loop import BY_HAND, loop


class step:
    def __init__(self, samples: int = 0) -> None:
        self._samples = samples

    def __enter__(self) -> None:
        self._begin = now()
        loop.begin(BY_HAND, self._begin)

    def __exit__(self, *_: object) -> None:
        loop.step(self._begin, samples=self._samples)


class epoch:
    def __enter__(self) -> None:
        loop.begin_epoch()

    def __exit__(self, *_: object) -> None:
        pass


class input_wait:
    def __enter__(self) -> None:
        self._begin = loop.begin_wait()

    def __exit__(self, *_: object) -> None:
        if self._begin is not None:
            loop.leave_wait()
            native.mark(native.INPUT_WAIT, self._begin, now(), 0)
