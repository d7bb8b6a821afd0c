"""Lightning, transformers' Trainer and Keras, which say themselves where their loop stands.

The hook listens where they call their callbacks. A callback of its own would show in their logs
and checkpoints, and would end Keras's asynchronous dispatch.
"""

from __future__ import annotations

import sys
from time import monotonic_ns as now

from . import listeners, native
from .loop import TRAINER, loop
from .passes import Pass
from .patches import hide_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .patches import Part


def _events(package: str, module: Any, names: list[str]) -> dict[str, Callable[[], object]]:
    """`names` are those of a fit's beginning and end, an epoch's beginning and a step's end."""

    def begin() -> None:
        native.software(package, sys.modules[module.__name__.partition(".")[0]].__version__)
        loop.begin(TRAINER, now())

    def in_fit(act: Callable[[], object]) -> Callable[[], object]:
        return lambda: loop.trust == TRAINER and act()

    acts = (begin, loop.end_training, in_fit(loop.begin_epoch), in_fit(loop.step))
    return dict(zip(names, acts))


def _by_name(events: dict[str, Callable[[], object]]) -> Callable[..., None]:
    def before(_caller: object, event: str, *_: object) -> None:
        if event in events:
            events[event]()

    return before


def _begin_evaluation(*_: object) -> bool:
    loop.begin_evaluation()
    return True


def follow_lightning(part: Part, module: Any) -> None:
    names = ["on_train_start", "on_train_end", "on_train_epoch_start", "on_train_batch_end"]
    events = _events("lightning", module, names)
    events["on_validation_start"] = loop.begin_evaluation
    events["on_validation_end"] = loop.end_evaluation
    part.wrap(module.call, "_call_callback_hooks", _by_name(events))
    listeners.time_pauses(part, module.Trainer, "save_checkpoint", native.CHECKPOINT)


def follow_transformers(part: Part, module: Any) -> None:
    names = ["on_train_begin", "on_train_end", "on_epoch_begin", "on_step_end"]
    events = _events("transformers", module, names)
    part.wrap(module.CallbackHandler, "call_event", _by_name(events))
    part.wrap(module.Trainer, "evaluate", _begin_evaluation, lambda *_: loop.end_evaluation())
    listeners.time_pauses(part, module.Trainer, "_save_checkpoint", native.CHECKPOINT)


def follow_keras(part: Part, module: Any) -> None:
    names = ["on_train_begin", "on_train_end", "on_epoch_begin", "on_train_batch_end"]
    events = _events("keras", module, names)
    events["on_test_begin"] = loop.begin_evaluation
    events["on_test_end"] = loop.end_evaluation

    def listen(name: str, act: Callable[[], object]) -> None:
        part.wrap(module.CallbackList, name, lambda *_: act())

    for name, act in events.items():
        listen(name, act)


def follow_keras_saves(part: Part, module: Any) -> None:
    for name in ("save", "save_weights"):
        listeners.time_pauses(part, module.Model, name, native.CHECKPOINT)


def follow_keras_batches(part: Part, module: Any) -> None:
    """On PyTorch. On JAX they come from a generator, and TensorFlow reads them in its graph."""
    import weakref

    passes: weakref.WeakKeyDictionary[object, Pass] = weakref.WeakKeyDictionary()

    def pass_of(items: Any) -> Pass:
        own = passes.get(items)
        if own is None or own.finished:
            own = passes[items] = Pass(items, 0, now())
        return own

    listeners.time_batches(part, module.TorchEpochIterator, pass_of)


def follow_keras_generator(part: Part, module: Any) -> None:
    class Batches:
        def __init__(self, items: Any) -> None:
            self.items, self.own = items, Pass(self, 0, now())

        def __iter__(self) -> Batches:
            return self

        def __next__(self) -> Any:
            try:
                return next(self.items)
            except BaseException as problem:
                hide_frame(problem)
                raise

    listeners.time_batches(part, Batches, lambda batches: batches.own)
    original = module.JAXEpochIterator._get_iterator
    part.replace(module.JAXEpochIterator, "_get_iterator", lambda own: Batches(iter(original(own))))


def follow_tensorflow_tracing(part: Part, module: Any) -> None:
    listeners.time_pauses(part, module, "_create_concrete_function", native.COMPILATION)


def follow_tensorflow_allocator(part: Part, tensorflow: Any) -> None:
    """It tells what is used, and not what it keeps in reserve."""
    contexts = sys.modules["tensorflow.python.eager.context"]
    names: list[list[str]] = []

    def read() -> list[tuple[int, int, int]]:
        # Asking a context that has not been started would start it, on every card.
        if not getattr(contexts.context_safe(), "_initialized", False):
            return []
        if not names:
            names.append([card.name for card in tensorflow.config.list_logical_devices("GPU")])
        ask = tensorflow.config.experimental.get_memory_info
        return [(index, ask(name)["current"], -1) for index, name in enumerate(names[0])]

    loop.allocators.append(lambda: part.call(read))
