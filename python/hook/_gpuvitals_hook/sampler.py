"""A thread that takes the loop's stack some tens of times a second."""

from __future__ import annotations

import _signal
import sys
from _thread import allocate_lock, get_ident, start_new_thread
from opcode import opmap
from time import monotonic_ns as now

from . import frames, interpreter, native
from .loop import UPDATES, loop
from .memory import MemoryWatch
from .patches import Part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

_FOR_ITER = opmap["FOR_ITER"]
_GENERATOR = 0x20
_LOCK_WAIT = 0.0055  # a little over the 5 ms after which Python hands its lock to a waiting thread


def _is_worker() -> bool:
    processes = sys.modules.get("multiprocessing.process")
    return loop.trust == 0 and getattr(processes, "_parent_process", None) is not None


def _awaits_item(stack: list[FrameType]) -> bool:
    """Whether the loop is in a `for` statement's or `next()`'s wait, or in a queue's."""
    for depth, frame in enumerate(stack):
        if frame.f_code not in loop.codes:
            continue
        if frame.f_lasti == loop.codes[frame.f_code]:
            return False  # the steps themselves happen under this call
        if frame.f_code.co_code[frame.f_lasti] == _FOR_ITER:
            return True
        if depth == 0:
            return False
        called = stack[depth - 1].f_code
        if called.co_flags & _GENERATOR:
            return not called.co_name.startswith("<")
        # A server that waits on its queue has no work, which is no fault.
        is_queue = loop.trust == UPDATES and called.co_filename.endswith(
            ("/queue.py", "/queues.py")
        )
        return called.co_name == "__next__" or (is_queue and called.co_name == "get")
    return False


class Sampler:
    """Its thread is not one of `threading`'s, and takes none of the job's signals."""

    def __init__(self) -> None:
        self._main = get_ident()
        self._stacks, self._memory = Part("stacks"), Part("what holds memory")
        self._watch = MemoryWatch()
        self._importing = False
        self._last, self._collected = now(), native.collection_time()
        self._stopping, self._running, self._looking = (allocate_lock() for _ in range(3))
        self._stopping.acquire()
        self._running.acquire()
        mask = _signal.pthread_sigmask(_signal.SIG_SETMASK, _signal.valid_signals())
        try:
            start_new_thread(self._run, ())
        finally:
            _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)

    def stop(self) -> None:
        self._stopping.release()
        self._running.acquire(timeout=1)

    def look_at_memory(self) -> None:
        with self._looking:
            self._memory.call(self._watch.look)

    def _run(self) -> None:
        try:
            count = 0
            while self._wait_for_sample(count):
                count += 1
                with self._looking:
                    with interpreter.no_collections():
                        self._stacks.call(self._sample)
                    self._memory.call(self._watch.tick, self._importing)
        finally:
            self._running.release()

    def _wait_for_sample(self, count: int) -> bool:
        """False once it is to stop."""
        if self._importing and loop.trust == 0:
            return not self._stopping.acquire(timeout=0.15)  # only to learn when that is over
        # A long run needs fewer, and uneven gaps do not fall in with the pace of a loop.
        gap = min(0.02 + count / 50_000, 0.1) * (0.75 + count * 0.618 % 0.5)
        # The moment is fixed beforehand, since when this thread wakes depends on what the job does.
        due = now() / 1e9 + gap + _LOCK_WAIT
        if self._stopping.acquire(timeout=gap):
            return False
        left = due - now() / 1e9
        if left <= 0:
            return True  # a long call has kept Python's lock, and the job is still at its line
        interpreter.shorten_switch_interval()
        stopping = self._stopping.acquire(timeout=left)
        interpreter.restore_switch_interval()
        return not stopping

    def _sample(self) -> None:
        threads = sys._current_frames()
        del threads[get_ident()]  # this frame would hold itself, and so all the others
        begin, end = self._last, now()
        collected = native.collection_time()
        collecting = min(collected - self._collected, end - begin)
        self._last, self._collected = end, collected
        thread = loop.thread if loop.thread in threads else self._main
        innermost = threads.pop(thread, None)
        if innermost is None or (loop.trust == 0 and frames.is_idle(innermost)):
            return
        stack = frames.chain(innermost)
        self._importing = frames.is_importing(stack)
        if _is_worker():
            # A forked worker still has its parent's frames.
            names = [frame.f_code.co_name for frame in stack]
            stack = stack[: names.index("_bootstrap") + 1] if "_bootstrap" in names else stack
            return self._charge(stack, native.IN_LOADING, begin, end)
        if collecting > 0:
            self._charge(stack, native.IN_COLLECTION, end - collecting, end)
            end -= collecting
        waits = thread in loop.waiting
        if not waits and _awaits_item(stack):
            waits = True
            native.mark(native.SAMPLED_WAIT, begin, end, 0)
        self._charge(stack, native.IN_INPUT if waits else native.IN_LOOP, begin, end)
        if waits and frames.is_idle(innermost):
            for other in threads.values():
                if not frames.is_idle(other):
                    self._charge(frames.chain(other), native.IN_LOADING, begin, end)

    @staticmethod
    def _charge(stack: list[FrameType], activity: int, begin: int, end: int) -> None:
        loads = activity in (native.IN_INPUT, native.IN_LOADING) and not frames.is_idle(stack[0])
        # A dataset may be a library's, with none of the user's code in it.
        own = frames.innermost_own(stack)
        text = frames.stack_text(stack, loads and (own is None or own.f_code in loop.codes))
        if text:
            native.stack(text, activity, begin, end)
