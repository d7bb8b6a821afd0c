"""Compares each variant of the workload's training step with the same net in eager PyTorch.

All start from the same weights and batch, so their losses must agree. Rounds alternate. Exits with
1 if a variant fails or its losses differ, or if on a GPU our plain step is the slower; 77 if
PyTorch is missing.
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
from typing import Any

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
GOAL = 1.5  # for the fastest variant, on a GPU


@dataclass
class Variant:
    status: str  # "timed", "skipped" or "error"
    reason: str = ""
    step_seconds: float = 0
    losses: tuple[float, ...] = ()


@dataclass
class Ours:
    device: str
    filters: int
    learning_rate: float
    variants: dict[str, Variant]


def run_ours(command: list[str], device: str, filters: int, start: Path) -> Ours:
    output = subprocess.check_output([*command, device, str(filters), str(start)], text=True)
    (used, size, rate), *lines = (line.split() for line in output.splitlines())
    variants = {
        name: Variant(first, " ".join(rest))
        if first in ("skipped", "error")
        else Variant("timed", "", float(first), tuple(map(float, rest)))
        for name, first, *rest in lines
    }
    return Ours(used, int(size), float(rate), variants)


class Net:
    """The net of kernels/network.cpp, fed as a careful user would: pinned, and never waiting."""

    def __init__(self, ours: Ours, start: Path, device: str, channels_last: bool) -> None:
        self.device = device
        f = ours.filters
        shapes = [IMAGES, IMAGES[:1], (f, 3, 3, 3), (2 * f, f, 3, 3), (CLASSES, 2 * f * 16)]
        stored = torch.frombuffer(bytearray(start.read_bytes()), dtype=torch.float32)
        parts = stored.split([torch.Size(shape).numel() for shape in shapes])
        images, labels, *weights = (parts[i].view(shape) for i, shape in enumerate(shapes))
        if channels_last:
            weights[:2] = [w.contiguous(memory_format=torch.channels_last) for w in weights[:2]]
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


def judge(
    rounds: list[Variant], theirs: list[float], losses: list[float], limit: float
) -> dict[str, Any]:
    """One variant's rounds, beside PyTorch's step times in the same rounds and its losses."""
    for one in rounds:
        if one.status != "timed":
            return {"status": one.status, "reason": one.reason}
    errors = [abs(own / losses[i] - 1) for one in rounds for i, own in enumerate(one.losses)]
    return {
        "status": "passed" if all(error <= limit for error in errors) else "failed",
        "step_time": statistics.median(one.step_seconds for one in rounds),
        "speedup": statistics.median(theirs[i] / one.step_seconds for i, one in enumerate(rounds)),
        "loss_error": max(errors),
    }


def compare(arguments: argparse.Namespace, start: Path) -> int:
    ours = run_ours(arguments.command, arguments.device, arguments.filters, start)
    on_gpu = ours.device.startswith("cuda")
    if on_gpu and not torch.cuda.is_available():
        print(f"skipped: PyTorch {torch.__version__} sees no GPU")
        return SKIPPED
    torch.set_num_threads(1)  # the host device has one worker
    net, nhwc_net = (Net(ours, start, "cuda" if on_gpu else "cpu", last) for last in (False, True))
    losses = [net.step().item() for _ in ours.variants["plain"].losses]

    kind = "host" if ours.device == "host" else "cuda"
    rounds, theirs, theirs_nhwc = [], [], []
    for _ in range(arguments.rounds):
        rounds.append(run_ours(arguments.command, kind, ours.filters, start).variants)
        theirs.append(net.step_seconds())
        if kind == "cuda":
            theirs_nhwc.append(nhwc_net.step_seconds())
    # Both sides let cuDNN round to TF32, which keeps 10 bits.
    limit = 1e-2 if on_gpu else 1e-3
    variants = {
        name: judge([one[name] for one in rounds], theirs, losses, limit) for name in ours.variants
    }
    passed = all(one["status"] in ("passed", "skipped") for one in variants.values())
    passed = passed and (variants["plain"]["speedup"] >= 1 or not on_gpu)
    report = {
        "status": "passed" if passed else "failed",
        "device": ours.device,
        "pytorch": torch.__version__,
        "filters": ours.filters,
        "pytorch_step_time": statistics.median(theirs),
        "loss_limit": limit,
        "variants": variants,
    }
    if theirs_nhwc:
        report["pytorch_channels_last_step_time"] = statistics.median(theirs_nhwc)
    right = {name: one["speedup"] for name, one in variants.items() if one["status"] == "passed"}
    if on_gpu and right:
        fastest = max(right, key=right.__getitem__)
        report["goal"] = {"speedup": GOAL, "fastest": fastest, "met": right[fastest] >= GOAL}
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
