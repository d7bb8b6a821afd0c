"""What the Python hook costs a PyTorch loop, beside the bare loop and TraceML."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean, median, stdev

from figures import Figure, Setting, rounded

from .jobs import ENVIRONMENT, SCRIPT, Job, free_ports, started

LONG_STEP = 0.01
LONG_ROUNDS, LONG_BLOCK = 48, 10
SHORT_ROUNDS, SHORT_BLOCK = 170, 100  # enough to have used all of the recorder's ring
LONG_RUN = 30_000
PACKAGES = """
from importlib.util import find_spec
print(*filter(find_spec, ["torch", "traceml_ai"]))
"""

Blocks = dict[str, list[dict[str, float]]]  # for each tool, a step's seconds in each block


def take_turns(jobs: dict[str, Job], rounds: int, steps: int, work: float = 0) -> Blocks:
    blocks: Blocks = {tool: [] for tool in jobs}
    for number in range(rounds):
        first = number % len(jobs)
        order = [*jobs][first:] + [*jobs][:first]
        for tool in order[:: 1 if number // len(jobs) % 2 else -1]:
            blocks[tool].append(jobs[tool].ask(steps=steps, work=work))
    return blocks


def added(blocks: Blocks, tool: str, clock: str) -> tuple[float, float]:
    """Seconds a step, and two standard errors. A median would leave out what a tool does seldom."""
    pairs = zip(blocks[tool], blocks["bare"], strict=True)
    more = [under[clock] - bare[clock] for under, bare in pairs]
    return fmean(more), 2 * stdev(more) / len(more) ** 0.5


def beside_traceml(what: str, ours: float, theirs: float | None, unit: str) -> Figure:
    what += ", over TraceML"
    if theirs is None:
        return Figure(what, None, detail="traceml-ai is not installed")
    detail = f"TraceML: {rounded(theirs)} {unit}"
    if theirs <= 0:
        return Figure(what, None, detail=f"{detail}, which is noise")
    return Figure(what, ours / theirs, "x", at_most=1, detail=detail)


def step_figures(what: str, blocks: Blocks, unit: str, limit: float) -> Iterator[Figure]:
    bare = fmean(block["cpu"] for block in blocks["bare"])
    scale = 100 / bare if unit == "%" else 1e6
    (cpu, cpu_error), (wall, wall_error) = (added(blocks, "watch", by) for by in ("cpu", "wall"))
    detail = f"± {rounded(scale * cpu_error, 2)}; a bare step takes {rounded(1e3 * bare)} ms"
    yield Figure(what, scale * cpu, unit, at_most=limit, detail=detail)
    detail = f"± {rounded(scale * wall_error, 2)}"
    yield Figure(f"{what}, by the wall clock", scale * wall, unit, at_most=limit, detail=detail)
    theirs = scale * added(blocks, "traceml", "cpu")[0] if "traceml" in blocks else None
    yield beside_traceml(what, scale * cpu, theirs, unit)


def time_to_first_line(command: Sequence[str | Path]) -> float:
    script = ["-c", "import time; print(time.monotonic())"]
    begin = time.monotonic()
    return float(subprocess.check_output([*command, *script], env=ENVIRONMENT)) - begin


def start_up_figures(jobs: dict[str, Job], launch: float, hook: Path) -> Iterator[Figure]:
    """Importing PyTorch varies by more than the target, so our three parts are timed apart."""
    bare = jobs["bare"]
    parts = {
        "before the first line": launch,
        "to patch PyTorch": bare.ask(hook_folder=str(hook))["seconds"],
        "on our threads": jobs["watch"].facts["other_threads"] - bare.facts["other_threads"],
    }
    ours = 1e3 * sum(parts.values())
    detail = ", ".join(f"{rounded(1e3 * seconds, 2)} ms {part}" for part, seconds in parts.items())
    yield Figure("added to start-up", ours, "ms", at_most=30, detail=detail)
    theirs = 1e3 * (jobs["traceml"].start_up - bare.start_up) if "traceml" in jobs else None
    yield beside_traceml("added to start-up", ours, theirs, "ms")


def memory_figures(jobs: dict[str, Job]) -> Iterator[Figure]:
    early = {tool: job.memory() for tool, job in jobs.items()}
    more = {tool: held.all_processes - early["bare"].all_processes for tool, held in early.items()}
    yield Figure("memory added, in all processes", more["watch"], "MiB")
    yield beside_traceml("memory added", more["watch"], more.get("traceml"), "MiB")
    jobs["watch"].ask(steps=LONG_RUN, work=0)
    before, after = early["watch"], jobs["watch"].memory()
    what = f"the job's growth in {LONG_RUN:,} more steps"
    detail = f"with `watch` itself: {after.all_processes - before.all_processes:.2f} MiB"
    yield Figure(what, after.job - before.job, "MiB", at_most=0.25, detail=detail)


def check_that_the_tools_saw_the_loop(folder: Path, with_traceml: bool) -> None:
    (stored,) = folder.glob("*.json")
    metrics = json.loads(stored.read_text())["runs"][0]["metrics"]
    if any(metrics.get(name, {}).get("value") is None for name in ("step_time", "input_wait")):
        raise RuntimeError("the hook did not see the loop")
    reports = folder.glob("logs/*/final_summary.txt")
    if with_traceml and not any("Backward" in report.read_text() for report in reports):
        raise RuntimeError("TraceML did not see the loop")


def measure(setting: Setting) -> Iterator[Figure]:
    python = shutil.which(os.environ.get("TORCH_PYTHON") or sys.executable)
    if python is None:
        raise RuntimeError(f"TORCH_PYTHON: {os.environ['TORCH_PYTHON']} is not a program")
    python = os.path.abspath(python)
    packages = subprocess.check_output([python, "-c", PACKAGES], text=True).split()
    if "torch" not in packages:
        reason = "PyTorch is not installed; set TORCH_PYTHON, or install micromamba"
        yield Figure("the hook's cost", None, detail=reason)
        return

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        watch = [setting.program("gpuvitals"), "watch", "--json", "--out"]
        idle = [*watch, folder / "idle", "--", python]
        launch = median(time_to_first_line(idle) - time_to_first_line([python]) for _ in range(15))

        commands: dict[str, list[str | Path]] = {"bare": [python, SCRIPT]}
        if "traceml_ai" in packages:
            aggregator, master = free_ports(2)
            ports = ["--aggregator-port", aggregator, "--master-port", master]
            commands["traceml"] = [
                Path(python).with_name("traceml"),
                "run",
                SCRIPT,
                *ports,
                "--args",
            ]
        # The hook samples less often as a job ages, so it starts last and has its long steps first.
        commands["watch"] = [*watch, folder, "--", python, SCRIPT]
        with ExitStack() as stack:
            jobs = {
                tool: stack.enter_context(started(tool, command, folder))
                for tool, command in commands.items()
            }
            take_turns(jobs, 2, SHORT_BLOCK)
            long = take_turns(jobs, LONG_ROUNDS, LONG_BLOCK, LONG_STEP)
            short = take_turns(jobs, SHORT_ROUNDS, SHORT_BLOCK)
            figures = [
                *step_figures("added to steps of 10 ms", long, "%", 1),
                *step_figures("added to a short step", short, "us", 20),
                *memory_figures(jobs),
                *start_up_figures(jobs, launch, setting.build / "lib/gpuvitals/python"),
            ]
        check_that_the_tools_saw_the_loop(folder, "traceml" in jobs)
    yield from figures
