"""JAX, whose steps are the calls of a function that the user has compiled."""

from __future__ import annotations

import functools
import operator
import sys
from time import monotonic_ns as now
from types import MethodType

from . import frames, listeners, native
from .loop import loop
from .patches import hide_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .patches import Part

_SAME_COMPILATION = 50_000_000


class Jitted:
    """Stands for what `jax.jit` returns, which takes no listener."""

    def __init__(self, part: Part, compiled: Any, code: object) -> None:
        vars(self).update(vars(compiled), _listened=(part, compiled, code))
        for name in ("lower", "trace"):  # `isinstance` looks for these without __getattr__
            if hasattr(compiled, name):
                vars(self)[name] = getattr(compiled, name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        part, compiled, code = self._listened
        begun, result = part.call(listeners.begin_call, code), None
        try:
            result = compiled(*args, **kwargs)
            return result
        except BaseException as problem:
            hide_frame(problem)
            raise
        finally:
            if begun is not None:
                part.call(listeners.end_call, begun, result)

    def __get__(self, instance: object, _owner: object = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["_listened"][1], name)

    def __reduce__(self) -> Any:
        # A copy is the plain function, which a process without the hook can load.
        return operator.getitem, ((self._listened[1],), 0)

    def __repr__(self) -> str:
        return repr(self._listened[1])


def _users_code(function: Any) -> object:
    for _ in range(8):
        code = getattr(function, "__code__", None)
        if code is not None and frames.users_file(code.co_filename):
            return code
        function = getattr(function, "__wrapped__", None) or getattr(function, "func", None)
    return None


def follow_calls(part: Part, jax: Any) -> None:
    original = jax.jit

    def listen(compiled: Any, function: object) -> Any:
        code = _users_code(function) if hasattr(compiled, "lower") else None
        return compiled if code is None else Jitted(part, compiled, code)

    def through(make: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            made = make(*args, **kwargs)
        except BaseException as problem:
            hide_frame(problem)
            raise
        if not args and not hasattr(made, "lower"):
            return functools.partial(through, made)  # as in `@jax.jit(static_argnums=1)`
        listened = part.call(listen, made, args[0]) if args else None
        return made if listened is None else listened

    @functools.wraps(original)
    def jit(*args: Any, **kwargs: Any) -> Any:
        try:
            return through(original, *args, **kwargs)
        except BaseException as problem:
            hide_frame(problem)
            raise

    jit.__module__ = "jax"  # where pickle looks for it
    part.replace(jax, "jit", jit)


def follow_compiler(part: Part, jax: Any) -> None:
    """Tracing, lowering and compiling are each announced when they are over."""
    stage = [0, 0]  # when the compilation that is under way began, and its last event

    def note(event: str, seconds: float) -> None:
        if not event.startswith("/jax/core/compile/"):
            return
        if stage[1] == 0:
            native.software("jax", jax.__version__)
        end = now()
        begin = end - int(seconds * 1e9)
        goes_on = stage[0] != 0 and begin < stage[1] + _SAME_COMPILATION
        stage[:] = min(stage[0], begin) if goes_on else begin, end
        if event.endswith("backend_compile_duration"):
            listeners.note_pause(native.COMPILATION, stage[0], end)
            stage[0] = 0

    def listener(event: str, seconds: float, **_: object) -> None:
        part.call(note, event, seconds)

    jax.monitoring.register_event_duration_secs_listener(listener)
    part.on_removal(lambda: jax.monitoring.unregister_event_duration_listener(listener))


def follow_allocator(part: Part, jax: Any) -> None:
    bridge = sys.modules["jax._src.xla_bridge"]

    def read() -> list[tuple[int, int, int]]:
        if not bridge.backends_are_initialized():
            return []
        cards = [card for card in jax.local_devices() if card.platform == "gpu"]
        return [
            (card.local_hardware_id, books["bytes_in_use"], books.get("pool_bytes", -1))
            for card in cards
            if (books := card.memory_stats())
        ]

    loop.allocators.append(lambda: part.call(read))


def follow_orbax(part: Part, module: Any) -> None:
    for owner in (module.CheckpointManager, module.Checkpointer, module.AsyncCheckpointer):
        listeners.time_pauses(part, owner, "save", native.CHECKPOINT)
