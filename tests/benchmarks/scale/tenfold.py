"""CPU time and peak memory at a size, and at ten times that size. Linear is at most 12 times."""

import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from figures import Figure, Setting
from processes import cost_of

GPUVITALS = "bin/gpuvitals"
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


def steps_of_a_scenario(build, _, size):
    subject = build / "tests/stress/stress-subject"
    return [subject, "steps", "--device", "host", "--set", f"steps={size}"]


def epochs_in_a_log(build, folder, size):
    return [build / GPUVITALS, "diagnose", write(folder / "log", keras_lines(size))]


def devices(build, folder, size):
    return [build / GPUVITALS, "diagnose", write(folder / "gpu.csv", csv_lines(size, 5000))]


def files_apart(build, folder, size):
    for number in range(size):
        write(folder / f"{number}.csv", csv_lines(1, 100))
    return [build / GPUVITALS, "diagnose", folder]


def files_together(build, folder, size):
    return [*files_apart(build, folder, size), "--together"]


def ranks(build, folder, size):
    return [build / GPUVITALS, "diagnose", write_results(folder / "ranks", size, 1, rank=True)]


def files_compared(build, folder, size):
    return [
        build / GPUVITALS,
        "compare",
        *(write_results(folder / side, size, 50) for side in "ab"),
    ]


def benchmarks_compared(build, folder, size):
    return [build / GPUVITALS, "compare", *(write_results(folder / side, 5, size) for side in "ab")]


def files_in_a_history(build, folder, size):
    return [
        build / GPUVITALS,
        "report",
        write_results(folder / "runs", size, 10),
        "--out",
        folder / "site",
    ]


def benchmarks_in_a_history(build, folder, size):
    return [
        build / GPUVITALS,
        "report",
        write_results(folder / "runs", 30, size),
        "--out",
        folder / "site",
    ]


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


def grow(setting: Setting, case, size: int) -> Figure:
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        commands = (
            case(setting.build, Path(small), size),
            case(setting.build, Path(large), 10 * size),
        )
        rounds = [[cost_of(command) for command in commands] for _ in range(3)]
    growth = max(
        median(more.cpu_seconds / less.cpu_seconds for less, more in rounds),
        median(more.peak_mib / less.peak_mib for less, more in rounds),
    )
    sides = list(zip(*rounds, strict=True))
    seconds = " to ".join(f"{median(run.cpu_seconds for run in side):.2f}" for side in sides)
    mib = " to ".join(f"{median(run.peak_mib for run in side):.0f}" for side in sides)
    what = f"{case.__name__.replace('_', ' ')}, {size:,} to {10 * size:,}"
    return Figure(what, growth, "x", at_most=LINEAR, detail=f"{seconds} s; {mib} MiB")


def measure(setting: Setting) -> Iterator[Figure]:
    for case, size in USUAL_SIZES.items():
        yield grow(setting, case, size)
