"""Decides which of the things that repeat in a job are its steps, and marks them."""

from __future__ import annotations

import sys
from _thread import get_ident
from _weakref import ref
from time import monotonic_ns as now

from . import frames, native
from .passes import Pass, Passes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

    Readings = list[tuple[int, int, int]]  # a device, and the bytes used and reserved, or -1

# How far each source of steps is trusted.
BATCHES, CALLS, UPDATES, TRAINER, BY_HAND = range(1, 6)
_TO_BEGIN = {BATCHES: 8, CALLS: 3}
_READING_GAP = 20_000_000


class Loop:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.allocators: list[Callable[[], Readings | None]] = []
        self.on_begin: list[Callable[[], object]] = []
        self.forget_steps()

    def forget_steps(self) -> None:
        self.trust = 0
        self.steps = 0
        self.thread = 0
        self.codes: dict[CodeType, int] = {}  # the user's functions that it runs in, and where
        self.passes = Passes()
        self.waiting: set[int] = set()  # threads that are in a timed wait
        self.device_memory = 0
        self.own_epochs = False
        self._leader: Callable[[], object] = lambda: None
        self._rivals: dict[int, int] = {}
        self._companions: set[int] = set()
        self._last_end = self._reading_due = self._evaluating = 0
        self._last_turn = 0  # the steps since the leader took over

    def begin(self, trust: int, time: int) -> None:
        if self.trust == BY_HAND:
            return
        self.trust, self.steps, self.thread = trust, 0, get_ident()
        self._last_end = time
        self._rivals, self._companions = {}, set()
        stack = frames.chain(sys._getframe(1))
        self.codes = {f.f_code: f.f_lasti for f in stack if frames.users_file(f.f_code.co_filename)}
        native.mark(native.LOOP, time, time, trust)
        if self.own_epochs and trust != TRAINER:
            native.mark(native.EPOCH, time, time, 0)  # it was begun by hand, before this step
        for listener in self.on_begin:
            listener()

    def end_training(self) -> None:
        """After a trainer's fit, only other training begins a loop."""
        if self.trust == TRAINER:
            self.trust, self._leader, self.own_epochs = UPDATES, lambda: None, False
            self.codes = {}

    def begin_epoch(self) -> None:
        self.own_epochs = True
        self._last_end = time = now()
        native.mark(native.EPOCH, time, time, 0)

    def begin_evaluation(self) -> None:
        self._evaluating = self._evaluating or now()

    def end_evaluation(self) -> None:
        begin, self._evaluating = self._evaluating, 0
        if begin:
            native.mark(native.EVALUATION, begin, now(), 0)
            self.passes.touched = [own for own in self.passes.touched if own.begin < begin]

    def begin_wait(self) -> int | None:
        """None inside another wait, as where one loader wraps another."""
        if get_ident() in self.waiting:
            return None
        self.waiting.add(get_ident())
        return now()

    def leave_wait(self) -> None:
        self.waiting.discard(get_ident())

    def end_wait(self, own: Pass, begin: int, batch: object) -> None:
        """The batch is None if there was none left."""
        self.leave_wait()
        if self.trust <= BATCHES and own.batches > 0:
            self.offer(BATCHES, own.loader(), end=begin)
        self.passes.touch(own)
        if batch is None:
            own.finished, own.touched = True, now()
        else:
            own.add_wait(begin, now())
            own.add_batch(batch)

    def offer(self, trust: int, owner: Any, begin: int = 0, end: int = 0) -> None:
        """Something of `owner`'s has ended that may be a step."""
        if trust < self.trust or owner is None:
            return
        if trust > self.trust or self._leader() is not owner:
            if not self._takes_over(trust, owner):
                return
            self._take_over(trust, owner, begin or end or now())
            if not begin:
                return  # there is no knowing when this step began
        elif self._rivals:
            if len(self._companions) < 64:
                self._companions.update(self._rivals)
            self._rivals = {}
        self.step(begin, end)

    def step(self, begin: int = 0, end: int = 0, samples: int = 0) -> None:
        """Without `begin`, it began where the last step ended."""
        end = end or now()
        since = self._last_end
        epoch = self.passes.begun_epoch(since)
        if epoch and not self.own_epochs:
            self._last_end = epoch
            native.mark(native.EPOCH, epoch, epoch, 0)
        if self.passes.touched:
            counted = self.passes.mark_waits(since, evaluations=self.trust != TRAINER)
            samples = samples or counted
        native.mark(native.STEP, begin or self._last_end, end, samples)
        self._last_end = end
        self._evaluating = 0
        self.steps += 1
        self._last_turn += 1
        if self.allocators and end >= self._reading_due:
            self._reading_due = end + _READING_GAP
            self.read_allocators()

    def read_allocators(self) -> None:
        readings = [reading for read in self.allocators for reading in read() or ()]
        for device, used, reserved in readings:
            native.report_memory(device, used, reserved)
        self.device_memory = sum(used for _, used, _ in readings)

    def _takes_over(self, trust: int, owner: object) -> bool:
        if len(self._rivals) > 4096:
            self._rivals = {}
        key = id(owner)
        count = self._rivals[key] = self._rivals.get(key, 0) + 1
        if trust > self.trust or self._leader() is None:
            return count >= _TO_BEGIN.get(trust, 1)
        # An optimizer that never took turns with the leader trains something else. An evaluation
        # is shorter than all the training before it.
        if trust == UPDATES and key not in self._companions:
            return count > min(self.steps + 8, 32)
        return count > self.steps + 8

    def _take_over(self, trust: int, owner: object, time: int) -> None:
        # A model or an optimizer that is made anew for each step does not begin a loop each time.
        same_loop = trust == self.trust and self._leader() is None and self._last_turn < 10
        self._leader, self._last_turn = ref(owner), 0
        if same_loop:
            self.step(end=time)
            self._last_turn = 0
            return
        self.begin(trust, time)
        if self.passes.join_epoch() and not self.own_epochs:
            native.mark(native.EPOCH, time, time, 0)


loop = Loop()
