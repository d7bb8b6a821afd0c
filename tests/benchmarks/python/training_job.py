"""A PyTorch loop that makes a block of steps whenever it is asked to, and says what they took.

Usage: training_job.py SOCKET bare|watch|traceml
"""

import json
import os
import socket
import sys
import time
from pathlib import Path

import torch
from torch.utils.data import DataLoader, TensorDataset


def clocks() -> tuple[float, float]:
    """The wall clock less this thread's waits for a core, and the CPU time of all threads."""
    waited = int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9
    return time.monotonic() - waited, time.process_time()


def work(seconds: float) -> None:
    """Takes the same time however fast the machine is, and holds Python's lock throughout."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def time_patching(hook_folder: str) -> float:
    """Under `watch` this is part of `import torch`, whose own noise would hide it."""
    sys.path.insert(0, hook_folder)
    import _gpuvitals_hook

    begin = time.thread_time()
    _gpuvitals_hook.start()
    return time.thread_time() - begin


def main(address: str, tool: str) -> None:
    model = torch.nn.Linear(8, 1)
    optimizer = torch.optim.SGD(model.parameters(), 1e-6)
    loader = DataLoader(TensorDataset(torch.randn(4000, 8)), batch_size=2)

    def step(batch: torch.Tensor, seconds: float) -> None:
        optimizer.zero_grad()
        model(batch).sum().backward()
        if seconds:
            work(seconds)
        optimizer.step()

    def traced_step(batch: torch.Tensor, seconds: float) -> None:
        with traceml.trace_step(model):
            step(batch, seconds)

    if tool == "traceml":
        import traceml_ai as traceml

        traceml.init(mode="auto")
    train = traced_step if tool == "traceml" else step

    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    channel = connection.makefile("rw")

    def answer(**fields: object) -> dict:
        """Returns the next request, which is empty at the end."""
        print(json.dumps(fields), file=channel, flush=True)
        return json.loads(channel.readline() or "{}")

    other_threads = time.process_time() - time.thread_time()
    request = answer(pid=os.getpid(), other_threads=other_threads)
    done, begin = 0, clocks()
    while "steps" in request:
        for (batch,) in loader:
            train(batch, request["work"])
            done += 1
            if done == request["steps"]:
                wall, cpu = ((now - then) / done for now, then in zip(clocks(), begin, strict=True))
                request = answer(wall=wall, cpu=cpu)
                if "steps" not in request:
                    break
                done, begin = 0, clocks()
    if "hook_folder" in request:
        answer(seconds=time_patching(request["hook_folder"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
