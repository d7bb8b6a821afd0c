"""The ways in which frameworks are listened to that several of them share."""

from __future__ import annotations

from _thread import get_ident
from time import monotonic_ns as now

from . import frames, native
from .loop import CALLS, loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .passes import Pass
    from .patches import Part

_ACTIVITIES = {native.CHECKPOINT: native.IN_CHECKPOINT, native.COMPILATION: native.IN_COMPILATION}
_paused: set[int] = set()
_calling: set[int] = set()


def forget() -> None:
    _paused.clear()
    _calling.clear()


def note_pause(kind: int, begin: int, end: int) -> None:
    # What another thread does, as in an asynchronous save, does not stop the loop.
    if loop.thread in (0, get_ident()):
        native.mark(kind, begin, end, 0)
        frames.charge_caller(_ACTIVITIES[kind], begin, end)


def begin_pause(*_: object) -> int | None:
    """None inside another pause."""
    if get_ident() in _paused:
        return None
    _paused.add(get_ident())
    return now()


def end_pause(kind: int, begin: int) -> None:
    _paused.discard(get_ident())
    note_pause(kind, begin, now())


def time_pauses(part: Part, owner: Any, name: str, kind: int) -> None:
    part.wrap(owner, name, begin_pause, lambda begin, _: end_pause(kind, begin))


def time_batches(part: Part, iterator: type, pass_of: Callable[[Any], Pass | None]) -> None:
    def before(items: Any) -> tuple[Pass, int] | None:
        own = pass_of(items)
        if own is None:
            return None
        begin = loop.begin_wait()
        return None if begin is None else (own, begin)

    def after(wait: tuple[Pass, int], batch: object) -> None:
        loop.end_wait(*wait, batch)

    part.wrap(iterator, "__next__", before, after)


def begin_call(callee: object) -> tuple[object, int] | None:
    """None unless this is an outermost call of a model, which may be a step."""
    thread = get_ident()
    if loop.trust > CALLS or thread in _calling or thread in loop.waiting:
        return None
    _calling.add(thread)
    return callee, now()


def end_call(call: tuple[object, int], result: object) -> None:
    _calling.discard(get_ident())
    if result is not None:
        loop.offer(CALLS, *call)


def follow_bars(part: Part, module: Any) -> None:
    """A bar that is begun anew around the steps is an epoch. Its items cost nothing more."""
    part.wrap(module.tqdm, "__iter__", lambda _: now(), _add_bar)


def _add_bar(time: int, items: object) -> None:
    if hasattr(items, "gi_frame"):
        loop.passes.add_bar(items, time)
