"""Loops that compile their step, and print nothing. Usage: compiled.py FAULT jax|torch"""

import copy
import functools
import sys

import numpy as np
from faults import CURED, FAULT

ROWS = np.random.default_rng(0).random((512, 512), np.float32)


def batches(count):
    for step in range(count):
        rows = ROWS[: 400 + step if FAULT == "shapes" else 512]
        yield np.pad(rows, ((0, 512 - len(rows)), (0, 0))) if CURED else rows


def halve(rows):
    return rows / 2


def with_jax():
    import jax

    def loss_of(weights, rows):
        return ((jax.numpy.tanh(rows @ weights) @ weights.T - rows) ** 2).mean()

    @functools.partial(jax.jit, static_argnums=2)
    def update(weights, rows, rate):
        return weights - rate * jax.grad(loss_of)(weights, rows)

    class Scaler:
        @jax.jit(static_argnums=0)
        def scale(self, rows):
            return rows * 2

    # What a job may do with a compiled function.
    assert isinstance(update, jax.stages.Wrapped) and update.__name__ == "update"
    assert update.lower(ROWS, ROWS, 0.1).compile()(ROWS, ROWS).shape == ROWS.shape
    assert copy.deepcopy(jax.jit(halve))(4.0) == Scaler().scale(1.0)
    assert jax.vmap(jax.grad(jax.jit(halve)))(np.ones(2)).tolist() == [0.5, 0.5]

    weights, kept = jax.numpy.asarray(ROWS / 512), []
    for step, rows in enumerate(batches(60 if FAULT == "shapes" else 400)):
        weights = update(weights, rows, 0.01)
        if FAULT == "leak":
            kept.append(weights)
        if step % (1 if FAULT == "shapes" else 25) == 0:
            float(jax.jit(loss_of)(weights, ROWS) if step % 100 == 0 else weights[0, 0])


def with_torch():
    import torch

    torch._dynamo.config.recompile_limit = 100
    model = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.Tanh())
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    dynamic = bool(CURED)
    fast = torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=dynamic)
    for step in range(40 if FAULT == "shapes" else 200):
        rows = torch.from_numpy(ROWS[: 400 + step if FAULT == "shapes" else 512])
        fast(rows).square().mean().backward()
        optimizer.step()


{"jax": with_jax, "torch": with_torch}[sys.argv[2]]()
