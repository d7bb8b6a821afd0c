"""Passes over loaders and progress bars: which one feeds the steps, and which only evaluate."""

from __future__ import annotations

from _thread import get_ident
from _weakref import ref

from . import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_WAITS = 64


def _rows_in(batch: Any) -> int:
    while type(batch) in (list, tuple, dict) and batch:
        batch = next(iter(batch.values())) if type(batch) is dict else batch[0]
    # A tensor's len() is written in Python, and costs several times as much.
    shape = batch.shape if type(batch).__name__ in ("Tensor", "ndarray") else ()
    return shape[0] if shape else 0


def _is_open(bar: ref[Any] | None) -> bool:
    return bar is not None and getattr(bar(), "gi_frame", None) is not None


class Pass:
    """One iteration over a loader. Its waits and counts are those since the last step."""

    def __init__(self, loader: object, batch_size: int, begin: int) -> None:
        self.loader = ref(loader)
        self.batch_size = batch_size
        self.begin = self.touched = begin
        self.thread = get_ident()
        self.waits: list[tuple[int, int]] = []
        self.batches = self.samples = 0
        self.finished = False
        self._rows_are_samples: bool | None = None

    def add_wait(self, begin: int, end: int) -> None:
        if len(self.waits) == _MOST_WAITS:
            first = self.waits[0][0]
            self.waits = [(first, first + sum(b - a for a, b in self.waits))]
        self.waits.append((begin, end))
        self.touched, self.thread = end, get_ident()

    def add_batch(self, batch: object) -> None:
        self.batches += 1
        if self._rows_are_samples is None:
            self._rows_are_samples = self.batch_size > 0 and _rows_in(batch) == self.batch_size
        # The last batch may be smaller.
        self.samples += _rows_in(batch) if self._rows_are_samples else self.batch_size

    def forget(self) -> None:
        self.waits = []
        self.batches = self.samples = 0


class Passes:
    """What a pass was for shows only at the next step, so its marks wait until then."""

    def __init__(self) -> None:
        self.touched: list[Pass] = []
        self.training: Pass | None = None
        self._bars: list[tuple[int, ref[Any]]] = []
        self._bar: ref[Any] | None = None  # that of the epoch
        self._steps_in_pass = 0

    def touch(self, own: Pass) -> None:
        if own not in self.touched:
            self.touched = [*self.touched[-15:], own]

    def add_bar(self, items: Any, time: int) -> None:
        self._bars = [*self._bars[-7:], (time, ref(items))]

    def begun_epoch(self, since: int) -> int:
        """When the epoch of this step began, if that was after `since`. Otherwise 0."""
        before, self.training = self.training, self._feeding()
        bars = self._bars
        self._bars = []
        if self.training is not None and (self.training is not before or not before.finished):
            self._steps_in_pass += 1
            if self.training is before or self.training.begin < since:
                return 0
            # `next(iter(loader))` at each step is no epoch.
            dropped = before is not None and not before.finished and self._steps_in_pass == 1
            self._steps_in_pass = 0
            return 0 if dropped else self.training.begin
        for begin, items in bars[::-1]:
            if _is_open(items):
                self._bar = items
                return begin
        return 0

    def join_epoch(self) -> bool:
        """Forgets what came before a new loop, and says whether it begins within an epoch."""
        self.begun_epoch(0)
        for own in self.touched:
            own.forget()
        self.touched = []
        in_pass = self.training is not None and not self.training.finished
        return in_pass or _is_open(self._bar)

    def mark_waits(self, since: int, evaluations: bool) -> int:
        """Marks the waits of this step, and returns how many samples it had."""
        touched, self.touched = self.touched, []
        training = self.training
        batches = training.batches if training is not None else 0
        samples = training.samples if training is not None else 0
        for own in touched:
            is_whole = own.finished or own.batches > batches + 1
            if own is not training and own.begin > since and is_whole:
                if evaluations:
                    native.mark(native.EVALUATION, own.begin, own.touched, 0)
            elif own.thread == get_ident():
                for begin, end in own.waits:
                    native.mark(native.INPUT_WAIT, begin, end, 0)
            own.forget()
        return samples

    def _feeding(self) -> Pass | None:
        last = self.training
        if last is not None and last in self.touched and last.batches > 0 and not last.finished:
            return last
        fed = [own for own in self.touched if own.batches > 0]
        if not fed:
            return self.training
        loader = self.training.loader() if self.training is not None else None
        # One that reads ahead has finished before its last step.
        going = [own for own in fed if not own.finished]
        same = [own for own in going or fed if own.loader() is loader]
        return (same or going or [self.training or fed[-1]])[-1 if same else 0]
