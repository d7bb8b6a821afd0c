"""What a process costs, and what the machine is doing."""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A child's peak memory starts at its parent's, so a small process does the starting.
STARTER = """
import os, sys
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_mib: float
    lines: list[str]


def cost_of(command: Sequence[str | Path], feed: Iterable[bytes] = ()) -> Cost:
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        started = [sys.executable, "-S", "-c", STARTER, *command]
        process = subprocess.Popen(started, stdin=subprocess.PIPE, stdout=out, stderr=errors)
        assert process.stdin
        with suppress(BrokenPipeError), process:
            process.stdin.writelines(feed)
        if process.wait() != 0:
            errors.seek(0)
            said = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise RuntimeError(f"{Path(command[0]).name} failed: {said}")
        out.seek(0)
        *lines, last = out.read().decode().splitlines()
    seconds, peak = map(float, last.split())
    return Cost(seconds, peak, lines)


def google_benchmarks(program: Path) -> list[dict[str, Any]]:
    """Its runs. Exit code 1 is a broken limit, which they show as `limits_broken`."""
    done = subprocess.run([program, "--benchmark_format=json"], capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"{program.name} failed: {done.stderr.strip()}")
    return list(json.loads(done.stdout)["benchmarks"])


def cores() -> int:
    return len(os.sched_getaffinity(0))


def idle_cores() -> float:
    """Of those that we may use, over the next half second."""

    def idle_seconds() -> float:
        ours = {f"cpu{number}" for number in os.sched_getaffinity(0)}
        rows = [row.split() for row in Path("/proc/stat").read_text().splitlines()]
        ticks = sum(int(row[4]) + int(row[5]) for row in rows if row[0] in ours)
        return ticks / os.sysconf("SC_CLK_TCK")

    before, start = idle_seconds(), time.monotonic()
    time.sleep(0.5)
    return (idle_seconds() - before) / (time.monotonic() - start)


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = re.sub(r"\((R|TM)\)| Processor| CPU", "", model[1]) if model else platform.machine()
    return f"{name}, {cores()} core{'s' * (cores() > 1)}"
