"""Compares the workload's training step with the same net in eager PyTorch.

Both start from the same weights and batch, so their losses must agree. Rounds alternate.
Exits with 1 if the losses differ, or if on a GPU our step is the slower; 77 if PyTorch is missing.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SKIPPED = 77

try:
    import torch
    from torch.nn import functional
except ImportError as missing:
    print(f"skipped: {missing}")
    sys.exit(SKIPPED)

IMAGES = (32, 3, 32, 32)
CLASSES = 10
TIMED_STEPS = 100


@dataclass
class Ours:
    device: str
    filters: int
    learning_rate: float
    step_seconds: float
    losses: list[float]


def run_ours(command: list[str], device: str, filters: int, start: Path) -> Ours:
    line = subprocess.check_output([*command, device, str(filters), str(start)], text=True)
    name, size, rate, seconds, *losses = line.split()
    return Ours(name, int(size), float(rate), float(seconds), [float(loss) for loss in losses])


class Net:
    """The net of kernels/network.cpp, fed as a careful user would: pinned, and never waiting."""

    def __init__(self, ours: Ours, start: Path, device: str) -> None:
        self.device = device
        f = ours.filters
        shapes = [IMAGES, IMAGES[:1], (f, 3, 3, 3), (2 * f, f, 3, 3), (CLASSES, 2 * f * 16)]
        stored = torch.frombuffer(bytearray(start.read_bytes()), dtype=torch.float32)
        parts = stored.split([torch.Size(shape).numel() for shape in shapes])
        images, labels, *weights = (parts[i].view(shape) for i, shape in enumerate(shapes))
        self.batch = [images.clone(), labels.view(torch.int32).long()]
        if device == "cuda":
            self.batch = [tensor.pin_memory() for tensor in self.batch]
        self.weights = [layer.to(device, copy=True).requires_grad_() for layer in weights]
        dense_rate = ours.learning_rate * 64 / shapes[-1][1]
        self.optimizer = torch.optim.SGD(
            [{"params": self.weights[:2]}, {"params": self.weights[2:], "lr": dense_rate}],
            lr=ours.learning_rate,
        )

    def step(self) -> torch.Tensor:
        x, labels = (tensor.to(self.device, non_blocking=True) for tensor in self.batch)
        first, second, dense = self.weights
        x = functional.max_pool2d(functional.conv2d(x, first, padding=1).relu_(), 2)
        x = functional.max_pool2d(functional.conv2d(x, second, padding=1).relu_(), 4)
        loss = functional.cross_entropy(functional.linear(x.flatten(1), dense), labels)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def step_seconds(self) -> float:
        self.step().item()
        begin = time.perf_counter()
        for _ in range(TIMED_STEPS):
            loss = self.step()
        loss.item()
        return (time.perf_counter() - begin) / TIMED_STEPS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["auto", "cuda", "host"], default="auto")
    parser.add_argument("--filters", type=int, default=0, help="default: a step of 2 to 4 ms")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("command", nargs="+", help="what runs benchmark-step-time")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def compare(arguments: argparse.Namespace, start: Path) -> int:
    ours = run_ours(arguments.command, arguments.device, arguments.filters, start)
    on_gpu = ours.device != "host"
    if on_gpu and not torch.cuda.is_available():
        print(f"skipped: PyTorch {torch.__version__} sees no GPU")
        return SKIPPED
    torch.set_num_threads(1)  # the host device has one worker
    net = Net(ours, start, "cuda" if on_gpu else "cpu")
    loss_error = max(abs(net.step().item() / loss - 1) for loss in ours.losses)

    kind = "cuda" if on_gpu else "host"
    rounds = [
        (run_ours(arguments.command, kind, ours.filters, start).step_seconds, net.step_seconds())
        for _ in range(arguments.rounds)
    ]
    speedup = statistics.median(theirs / own for own, theirs in rounds)
    # Both sides let cuDNN round to TF32, which keeps 10 bits.
    loss_limit = 1e-2 if on_gpu else 1e-3
    passed = loss_error <= loss_limit and (speedup >= 1 or not on_gpu)
    report = {
        "status": "passed" if passed else "failed",
        "device": ours.device,
        "pytorch": torch.__version__,
        "filters": ours.filters,
        "step_time": statistics.median(own for own, _ in rounds),
        "pytorch_step_time": statistics.median(theirs for _, theirs in rounds),
        "speedup": speedup,
        "loss_error": loss_error,
        "loss_limit": loss_limit,
    }
    print(json.dumps(report, indent=2))
    return 0 if passed else 1


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        try:
            return compare(arguments, Path(folder) / "start")
        except (OSError, subprocess.CalledProcessError) as problem:
            print(problem, file=sys.stderr)
            return 2


if __name__ == "__main__":
    sys.exit(main())
