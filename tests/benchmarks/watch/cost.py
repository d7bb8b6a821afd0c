"""What `gpuvitals watch` costs."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from figures import Figure, Setting

SECONDS, ROUNDS = 5, 3


def cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def psutil_loop(pid: int) -> float:
    """CPU seconds for the same figures. Like watch, it looks for children once a second."""
    start, root = time.thread_time(), psutil.Process(pid)
    for sample in range(10 * SECONDS):
        if sample % 10 == 0:
            tree = [root, *root.children(recursive=True)]
        for process in tree:
            with process.oneshot():
                process.cpu_times()
                process.memory_info()
                process.io_counters()
                process.num_threads()
                process.cpu_affinity()
                process.status()
            # psutil has no run-queue wait, major faults or cheap figure for swap.
            for name in ("schedstat", "stat", "status")[: 3 if sample % 10 == 0 else 2]:
                Path(f"/proc/{process.pid}/{name}").read_bytes()
        time.sleep(0.1)
    return time.thread_time() - start


def compare_with_psutil(watch: list[str], state: str, what: str, most: float) -> tuple[Figure, int]:
    """Also returns watch's resident memory."""
    command = [*watch, sys.executable, str(Path(__file__).with_name("tree.py")), state]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as watching:
        assert watching.stdout is not None
        root = int(watching.stdout.readline())
        time.sleep(2)
        ours, theirs = [], []
        for _ in range(ROUNDS):
            before, start = cpu_seconds(watching.pid), time.monotonic()
            theirs.append(psutil_loop(root) / SECONDS)
            ours.append((cpu_seconds(watching.pid) - before) / (time.monotonic() - start))
        resident = int(psutil.Process(watching.pid).memory_info().rss)
    ratio = statistics.median(a / b for a, b in zip(ours, theirs, strict=True))
    each = " and ".join(f"{statistics.median(side) * 100:.2f} ms" for side in (ours, theirs))
    return Figure(what, ratio, "x", at_most=most, detail=each), resident


def time_flood(watch: list[str]) -> Figure:
    script = "yes 'step 12/500, loss 0.6931, some more words' | head -c 100M"

    def seconds(prefix: list[str]) -> float:
        start = time.monotonic()
        line = ["sh", "-c", '"$@" 2>/dev/null | cat >/dev/null', "sh", *prefix, "sh", "-c", script]
        subprocess.run(line, check=True)
        return time.monotonic() - start

    alone, watched = zip(*((seconds([]), seconds(watch)) for _ in range(5)), strict=True)
    detail = f"{min(watched):.2f} s and {min(alone):.2f} s, by the wall clock"
    what = "a job that prints 100 MiB, watched over alone"
    return Figure(what, min(watched) / min(alone), "x", at_most=1.3, detail=detail)


def measure(setting: Setting) -> Iterator[Figure]:
    watch = [str(setting.program("gpuvitals")), "watch", "--"]
    sampling, resident = compare_with_psutil(watch, "asleep", "CPU for a sample, over psutil", 0.1)
    yield sampling
    yield compare_with_psutil(watch, "awake", "the same if every process runs", 0.2)[0]
    yield time_flood(watch)
    week = resident + int(subprocess.check_output([setting.program("benchmark-watch-week")]))
    detail = f"{resident / 2**20:.1f} MiB at the start"
    yield Figure("memory after a simulated week", week / 2**20, "MiB", at_most=32, detail=detail)
