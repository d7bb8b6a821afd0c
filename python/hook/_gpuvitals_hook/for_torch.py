"""Plain PyTorch."""

from __future__ import annotations

import sys
from time import monotonic_ns as now

from . import listeners, native
from .loop import CALLS, TRAINER, UPDATES, loop
from .passes import Pass
from .patches import Part, hide_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _is_traced(torch: Any) -> Callable[[], bool]:
    found: Callable[[], bool] = getattr(getattr(torch, "compiler", None), "is_compiling", bool)
    return found


def follow_updates(part: Part, torch: Any) -> None:
    native.software("torch", torch.__version__)
    is_traced = _is_traced(torch)

    def after_update(optimizer: object, _args: object, _kwargs: object) -> None:
        if not is_traced():
            part.call(loop.offer, UPDATES, optimizer)

    optimizers = sys.modules["torch.optim.optimizer"]
    part.on_removal(optimizers.register_optimizer_step_post_hook(after_update).remove)


def follow_loaders(part: Part, torch: Any) -> None:
    import weakref

    loaders = torch.utils.data.dataloader
    passes: weakref.WeakKeyDictionary[object, Pass] = weakref.WeakKeyDictionary()

    def before(loader: Any) -> Pass:
        size = loader.batch_size or getattr(loader.batch_sampler, "batch_size", 0)
        return Pass(loader, size if type(size) is int else 0, now())

    def after(own: Pass, items: object) -> None:
        if items is not None:
            passes[items] = own
            own.add_wait(own.begin, now())  # for its workers to start

    part.wrap(loaders.DataLoader, "__iter__", before, after)
    listeners.time_batches(part, loaders._BaseDataLoaderIter, passes.get)


def follow_calls(part: Part, torch: Any) -> None:
    """Until a job trains, or compiles its model, the calls of that model are its steps."""
    original = torch.nn.Module.__call__
    is_traced, worker_info = _is_traced(torch), torch.utils.data.get_worker_info
    inside = [False]
    with_gradient = [0]  # calls

    def begin(module: object) -> tuple[object, int] | None:
        """A job may train without an optimizer. Its calls under `no_grad` then only evaluate."""
        if loop.trust == CALLS and with_gradient[0] >= 8:
            if not torch.is_grad_enabled():
                loop.begin_evaluation()
                return None
            loop.end_evaluation()
        return listeners.begin_call(module)

    def end(begun: tuple[object, int], result: Any) -> None:
        output = result[0] if type(result) is tuple and result else result
        with_gradient[0] += type(output).__name__ == "Tensor" and output.grad_fn is not None
        listeners.end_call(begun, result)

    # This runs for every layer, so it does no more than it must.
    def call(module: object, /, *args: Any, **kwargs: Any) -> Any:
        begun = result = None
        if not inside[0] and not is_traced() and worker_info() is None:
            begun = part.call(begin, module)
            inside[0] = begun is not None
        try:
            result = original(module, *args, **kwargs)
            return result
        except BaseException as problem:
            hide_frame(problem)
            raise
        finally:
            if begun is not None:
                inside[0] = False
                part.call(end, begun, result)

    if loop.trust <= CALLS:
        part.replace(torch.nn.Module, "__call__", call)
        loop.on_begin.append(lambda: part.remove() if loop.trust > CALLS else None)
    if hasattr(torch, "compile"):
        part.wrap(torch, "compile", lambda *_: part.remove())


def follow_evaluations(part: Part, torch: Any) -> None:
    """From a model's eval() to its train(), with no step between them."""
    last = [0, 0, 0]  # the model, the steps so far, and the time

    def before(module: object, mode: object = True) -> None:
        if loop.trust != UPDATES:
            return
        if not mode and (last[0] == 0 or last[1] != loop.steps):
            last[:] = id(module), loop.steps, now()
        elif mode and last[:2] == [id(module), loop.steps]:
            native.mark(native.EVALUATION, last[2], now(), 0)
            last[0] = 0

    part.wrap(torch.nn.Module, "train", before, is_traced=_is_traced(torch))
    loop.on_begin.append(lambda: part.remove() if loop.trust >= TRAINER else None)


def follow_saves(part: Part, torch: Any) -> None:
    listeners.time_pauses(part, torch.serialization, "save", native.CHECKPOINT)
    part.replace(torch, "save", torch.serialization.save)


def follow_safetensors(part: Part, module: Any) -> None:
    listeners.time_pauses(part, module, "save_file", native.CHECKPOINT)


def follow_compiler(part: Part, module: Any) -> None:
    """The callbacks that it offers are dropped by `torch.compiler.reset()`."""
    begun: list[int | None] = []

    def end(*_: object) -> None:
        begin = begun.pop() if begun else None
        if begin is not None:
            listeners.end_pause(native.COMPILATION, begin)

    handler = module.CompilationCallbackHandler
    part.wrap(handler, "run_start_callbacks", lambda *_: begun.append(listeners.begin_pause()))
    part.wrap(handler, "run_end_callbacks", end)


def follow_allocator(part: Part, torch: Any) -> None:
    """These are the host's own books: reading them waits for nothing, and resets nothing."""

    def read() -> list[tuple[int, int, int]]:
        if not torch.cuda.is_initialized():
            return []
        device = torch.cuda.current_device()
        books = torch.cuda.memory.memory_stats_as_nested_dict(device)
        used, reserved = (books[key]["all"]["current"] for key in _BOOKS)
        return [(device, used, reserved)]

    loop.allocators.append(lambda: part.call(read))


_BOOKS = ("allocated_bytes", "reserved_bytes")
