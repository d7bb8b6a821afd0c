"""CPU time and peak memory at a size, and at ten times that size. Linear is at most 12 times.

Usage: tenfold.py BUILD_FOLDER [CASE...]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(sys.argv[1]).resolve()
GPUVITALS = BUILD / "bin/gpuvitals"
LINEAR = 12


def keras_lines(epochs):
    for epoch in range(1, epochs + 1):
        yield f"Epoch {epoch}/{epochs}\n"
        for step in range(1, 100):
            yield f"\r{step}/100 ━━━━━ {(100 - step) // 10}s 100ms/step - loss: 0.5"
        yield "\r100/100 ━━━━━ 10s 100ms/step - loss: 0.5\n"


def csv_lines(cards, readings):
    yield "timestamp, index, utilization.gpu [%], memory.used [MiB]\n"
    for second in range(readings):
        time = f"2026/03/02 {second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}.000"
        for card in range(cards):
            yield f"{time}, {card}, {(second + card) % 20} %, 4321 MiB\n"


def write(path, lines):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(lines)
    return path


def write_results(folder, files, benchmarks, rank=False):
    """Made-up results, a minute apart, whose times have 2 % of noise."""
    folder.mkdir()
    draw = random.Random(0)
    for number in range(files):
        runs = []
        for benchmark in range(benchmarks):
            value = draw.gauss(1, 0.02)
            runs.append(
                {
                    "name": f"job{benchmark}",
                    "status": "passed",
                    "parameters": {"rank": number, "ranks": files} if rank else {},
                    "metrics": {"step_time": {"value": value, "unit": "s", "samples": [value] * 9}},
                }
            )
        time = f"2026-03-{1 + number // 1440:02}T{number // 60 % 24:02}:{number % 60:02}:00Z"
        context = {"time": time, "machine": "made up"}
        content = {"format": "gpuvitals-result", "version": 1, "context": context, "runs": runs}
        (folder / f"{number}.json").write_text(json.dumps(content))
    return folder


def steps_of_a_scenario(_, size):
    subject = BUILD / "tests/stress/stress-subject"
    return [subject, "steps", "--device", "host", "--set", f"steps={size}"]


def epochs_in_a_log(folder, size):
    return [GPUVITALS, "diagnose", write(folder / "log", keras_lines(size))]


def devices(folder, size):
    return [GPUVITALS, "diagnose", write(folder / "gpu.csv", csv_lines(size, 5000))]


def files_apart(folder, size):
    for number in range(size):
        write(folder / f"{number}.csv", csv_lines(1, 100))
    return [GPUVITALS, "diagnose", folder]


def files_together(folder, size):
    return [*files_apart(folder, size), "--together"]


def ranks(folder, size):
    return [GPUVITALS, "diagnose", write_results(folder / "ranks", size, 1, rank=True)]


def files_compared(folder, size):
    return [GPUVITALS, "compare", *(write_results(folder / side, size, 50) for side in "ab")]


def benchmarks_compared(folder, size):
    return [GPUVITALS, "compare", *(write_results(folder / side, 5, size) for side in "ab")]


def files_in_a_history(folder, size):
    return [GPUVITALS, "report", write_results(folder / "runs", size, 10), "--out", folder / "site"]


def benchmarks_in_a_history(folder, size):
    return [GPUVITALS, "report", write_results(folder / "runs", 30, size), "--out", folder / "site"]


USUAL_SIZES = {
    steps_of_a_scenario: 20_000,
    epochs_in_a_log: 1000,
    devices: 16,
    files_apart: 300,
    files_together: 300,
    ranks: 512,
    files_compared: 50,
    benchmarks_compared: 1000,
    files_in_a_history: 365,
    benchmarks_in_a_history: 200,
}


def cost(case, size):
    """The least CPU seconds and MiB of three runs, children included."""
    with tempfile.TemporaryDirectory() as scratch:
        inputs, peak = Path(scratch, "inputs"), Path(scratch, "peak")
        inputs.mkdir()
        # A child of this script would start out with Python's own peak.
        command = ["/usr/bin/time", "--format=%M", "--output", peak, *case(inputs, size)]
        seconds, mib = [], []
        for _ in range(3):
            quiet = subprocess.DEVNULL
            with subprocess.Popen(command, stdout=quiet, stderr=quiet) as process:
                _, state, used = os.wait4(process.pid, 0)
            if state != 0:
                sys.exit(f"{case.__name__} failed at size {size}")
            seconds.append(used.ru_utime + used.ru_stime)
            mib.append(int(peak.read_text()) / 1024)
    return min(seconds), min(mib)


def main():
    worst = 0
    print("| Ten times the | From | CPU seconds | Ratio | Peak MiB | Ratio |")
    print("|---|---|---|---|---|---|")
    for case, size in USUAL_SIZES.items():
        if sys.argv[2:] and case.__name__ not in sys.argv[2:]:
            continue
        (cpu, mib), (more_cpu, more_mib) = cost(case, size), cost(case, 10 * size)
        worst = max(worst, more_cpu / cpu, more_mib / mib)
        print(
            f"| {case.__name__.replace('_', ' ')} | {size:,} "
            f"| {cpu:.2f} to {more_cpu:.2f} | {more_cpu / cpu:.1f} "
            f"| {mib:.0f} to {more_mib:.0f} | {more_mib / mib:.1f} |",
            flush=True,
        )
    return 0 if worst <= LINEAR else 1


if __name__ == "__main__":
    sys.exit(main())
