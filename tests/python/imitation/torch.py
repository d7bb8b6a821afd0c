"""The places of PyTorch at which the hook listens, with nothing behind them.

ci/check-frameworks holds the hook against the real one.
"""

import os
import sys
from types import SimpleNamespace

__version__ = "0.0"
_hooks = []
books = {"used": 0}
gradients = True


def is_grad_enabled():
    return gradients


class Tensor:
    def __init__(self):
        self.grad_fn = object() if gradients else None


class Module:
    def __call__(self, *arguments):
        return self.forward(*arguments)

    def train(self, mode=True):
        return self


class Optimizer:
    def step(self):
        for hook in _hooks:
            hook(self, (), {})


class Batches:
    def __init__(self, loader):
        self.loader, self.indices = loader, iter(range(len(loader.dataset)))

    def __iter__(self):
        return self

    def __next__(self):
        return [self.loader.dataset[next(self.indices)]]


class DataLoader:
    batch_size, batch_sampler = 8, None

    def __init__(self, dataset):
        self.dataset = dataset

    def __iter__(self):
        return Batches(self)


def save(write):
    write()


def _add_hook(hook):
    _hooks.append(hook)
    return SimpleNamespace(remove=lambda: _hooks.remove(hook))


def _memory_stats(_device):
    level = {"all": {"current": books["used"]}}
    return {"allocated_bytes": level, "reserved_bytes": level}


nn = SimpleNamespace(Module=Module)
serialization = SimpleNamespace(save=save)
_loaders = SimpleNamespace(DataLoader=DataLoader, _BaseDataLoaderIter=Batches)
utils = SimpleNamespace(data=SimpleNamespace(dataloader=_loaders, get_worker_info=lambda: None))
cuda = SimpleNamespace(
    is_initialized=lambda: books["used"] > 0,
    current_device=lambda: 0,
    memory=SimpleNamespace(memory_stats_as_nested_dict=_memory_stats),
)
sys.modules["torch.optim.optimizer"] = SimpleNamespace(register_optimizer_step_post_hook=_add_hook)

if os.environ.get("CHANGED_VERSION"):
    del _loaders._BaseDataLoaderIter, cuda.memory
