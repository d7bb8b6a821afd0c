"""The hook: finds a Python job's steps, pauses and stacks, and hands them to libgpuvitals.so.

It imports no framework, and judges nothing.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys

from . import interpreter, listeners, native, patches
from .by_hand import epoch, input_wait, step
from .loop import loop
from .sampler import Sampler

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

__all__ = ["epoch", "flush", "input_wait", "native", "start", "start_for_watch", "step", "stop"]

# A module, what is followed once it has been imported, and where the code for that is.
_FOLLOWED = [
    ("torch", "PyTorch's optimizers", "for_torch.follow_updates"),
    ("torch", "PyTorch's loaders", "for_torch.follow_loaders"),
    ("torch", "calls of PyTorch's modules", "for_torch.follow_calls"),
    ("torch", "evaluations in PyTorch", "for_torch.follow_evaluations"),
    ("torch", "torch.save", "for_torch.follow_saves"),
    ("torch", "PyTorch's allocator", "for_torch.follow_allocator"),
    ("torch._dynamo.callback", "torch.compile", "for_torch.follow_compiler"),
    ("safetensors.torch", "saves of safetensors", "for_torch.follow_safetensors"),
    ("lightning.pytorch.trainer.trainer", "Lightning", "for_trainers.follow_lightning"),
    ("pytorch_lightning.trainer.trainer", "Lightning", "for_trainers.follow_lightning"),
    ("transformers.trainer", "transformers' Trainer", "for_trainers.follow_transformers"),
    ("keras.src.callbacks.callback_list", "Keras's fit", "for_trainers.follow_keras"),
    ("keras.src.models.model", "Keras's saves", "for_trainers.follow_keras_saves"),
    ("keras.src.backend.torch.trainer", "Keras's batches", "for_trainers.follow_keras_batches"),
    ("keras.src.backend.jax.trainer", "Keras's batches", "for_trainers.follow_keras_generator"),
    ("tensorflow", "TensorFlow's allocator", "for_trainers.follow_tensorflow_allocator"),
    (
        "tensorflow.python.eager.polymorphic_function.tracing_compilation",
        "tf.function",
        "for_trainers.follow_tensorflow_tracing",
    ),
    ("jax", "calls of jax.jit's functions", "for_jax.follow_calls"),
    ("jax", "JAX's compiler", "for_jax.follow_compiler"),
    ("jax", "JAX's allocator", "for_jax.follow_allocator"),
    ("orbax.checkpoint", "Orbax's saves", "for_jax.follow_orbax"),
    ("tqdm.std", "tqdm's bars", "listeners.follow_bars"),
    ("multiprocessing.util", "worker processes", "_follow_workers"),
]

_sampler: Sampler | None = None
_for_watch = _handlers_added = False


def _set_up_by(place: str) -> Callable[[patches.Part, Any], None]:
    def set_up(part: patches.Part, module: Any) -> None:
        file, _, function = place.rpartition(".")
        owner = __import__(file, globals(), level=1) if file else sys.modules[__name__]
        getattr(owner, function)(part, module)

    return set_up


def start() -> None:
    """Installs the hook, and forgets any loop that it has seen."""
    global _sampler, _handlers_added
    _remove()
    loop.forget()
    listeners.forget()
    collections = patches.Part("garbage collections")
    gc.callbacks.append(native.collection)
    collections.on_removal(lambda: gc.callbacks.remove(native.collection))
    patches.Imports([(name, subject, _set_up_by(place)) for name, subject, place in _FOLLOWED])
    _sampler = Sampler()
    if not _handlers_added:
        _handlers_added = True
        atexit.register(_stop_sampler)
        os.register_at_fork(before=_before_fork, after_in_child=_after_fork)


def start_for_watch() -> None:
    global _for_watch
    if native.recording():
        _for_watch = True
        start()


def flush() -> None:
    if _sampler is not None:
        loop.read_allocators()
        _sampler.look_at_memory()


def stop() -> None:
    flush()
    if not _for_watch:
        _remove()


def _remove() -> None:
    _stop_sampler()
    while patches.parts:
        patches.parts.pop().remove()


def _stop_sampler() -> None:
    global _sampler
    running, _sampler = _sampler, None
    if running is not None:
        running.stop()


def _before_fork() -> None:
    """From 3.12 on, Python warns of a fork beside threads. It must not do so for ours."""
    warnings = sys.modules.get("warnings")
    if sys.version_info < (3, 12) or _sampler is None:
        return
    if warnings is None:
        import warnings
    ours = [rule for rule in warnings.filters if getattr(rule[1], "pattern", "") == _FORK_WARNING]
    try:
        alone = len(os.listdir("/proc/self/task")) <= 3
    except OSError:
        return
    if alone and not ours:
        warnings.filterwarnings("ignore", _FORK_WARNING, DeprecationWarning)
    elif ours and not alone:
        warnings.filters.remove(ours[0])


_FORK_WARNING = r"This process \(pid=\d+\) is multi-threaded"


def _after_fork() -> None:
    """A child has none of our threads. It gets a sampler only as a worker of multiprocessing."""
    global _sampler
    _sampler = None
    interpreter.restore_switch_interval()
    interpreter.restore_threshold()
    loop.forget_steps()
    listeners.forget()


def _sample_again(*_: object) -> None:
    global _sampler
    if _sampler is None and (not _for_watch or native.recording()):
        _sampler = Sampler()


def _follow_workers(part: patches.Part, util: Any) -> None:
    util.register_after_fork(part, lambda own: own.call(_sample_again))
