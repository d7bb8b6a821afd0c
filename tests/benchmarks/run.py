"""Runs each benchmark beside its peer or limit, and prints one table of figures and targets.

Exits with 1 if a target is missed, and with 2 if a benchmark could not be built or run.
"""

import argparse
import fnmatch
import importlib
import os
import shlex
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import processes
import tables
from figures import Figure, Setting

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/benchmarks.md"
EXAMPLES = """examples:
  ci/run-benchmarks                     all but the long ones
  ci/run-benchmarks 'loader/large*'     some cases of one benchmark
  ci/run-benchmarks --update-docs       on a quiet machine, refresh docs/benchmarks.md"""


@dataclass(frozen=True)
class Benchmark:
    name: str
    about: str
    module: str  # has `measure(Setting)`, which yields figures
    targets: str = ""  # CMake's
    long: bool = False


BENCHMARKS = [
    Benchmark(
        "recording",
        "a scope, and long runs",
        "core.recording",
        "benchmark-recording benchmark-recording-compiled",
    ),
    Benchmark("cupti", "records and traced calls", "cuda.records", "benchmark-cupti"),
    Benchmark("compiling", "a test's file, in both modes", "core.compile_time"),
    Benchmark("loader", "HDF5, beside h5py", "loader.against_h5py", "benchmark-loader-speed"),
    Benchmark("batches", "the loader's cache and orders", "loader.batches", "benchmark-loader"),
    Benchmark("logs", "diagnose, beside grep", "read.logs", "gpuvitals_cli"),
    Benchmark("profiles", "diagnose, beside HTA", "read.profiles", "gpuvitals_cli"),
    Benchmark("nsight", "diagnose, beside nsys-ai", "read.nsight", "gpuvitals_cli"),
    Benchmark("watch", "beside psutil", "watch.cost", "gpuvitals_cli benchmark-watch-week"),
    Benchmark("hook", "in Python, beside TraceML", "python.hook", "gpuvitals_cli gpuvitals_inside"),
    Benchmark("guard", "a guarded test", "regress.guard_cost", "gpuvitals_cli guard-solver"),
    Benchmark("kernels", "watch --kernels, in the job", "watch.kernels", "benchmark-kernels"),
    Benchmark("report", "a long history", "regress.report_scale", "gpuvitals_cli"),
    Benchmark("nightly", "a year of history", "regress.nightly_cost", "gpuvitals_cli"),
    Benchmark("scale", "ten times the sizes", "scale.tenfold", "gpuvitals_cli stress-subject"),
    Benchmark("step", "the net, beside PyTorch", "workload.step", "benchmark-step-time"),
    Benchmark("convolutions", "the net's", "workload.convolutions", "benchmark-convolutions"),
    Benchmark(
        "ab",
        "false alarms and detections in 40 trials",
        "regress.ab_rates",
        "gpuvitals_cli cli-suite cli-suite-slower",
        long=True,
    ),
    Benchmark(
        "crowded",
        "a quiet baseline, checked 40 times beside busy loops",
        "regress.crowded_gate",
        "gpuvitals_cli benchmark-two-kernels",
        long=True,
    ),
    Benchmark(
        "findings",
        "wrong findings in 10 runs of the catalogue",
        "watch.findings",
        "gpuvitals-scenarios",
        long=True,
    ),
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="ci/run-benchmarks",
        description=__doc__,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "pattern", nargs="?", help="NAME or loader/CASE, with wildcards; '*' has the long ones too"
    )
    parser.add_argument("--list", action="store_true", help="only name the chosen benchmarks")
    parser.add_argument("--profile", type=Path, help="a PyTorch trace, instead of a made-up one")
    parser.add_argument("--earlier", type=Path, help="an earlier gpuvitals, to set `report` beside")
    parser.add_argument("--update-docs", action="store_true", help="write the figures to the docs")
    given = parser.parse_args()
    names, _, cases = (given.pattern or "*").partition("/")
    given.cases = cases or "*"
    given.chosen = [
        each
        for each in BENCHMARKS
        if fnmatch.fnmatch(each.name, names)
        and (given.pattern or not each.long)
        and (not cases or each.name in ("compiling", "loader"))
    ]
    if not given.chosen:
        known = ", ".join(each.name for each in BENCHMARKS)
        parser.error(f"no benchmark matches {given.pattern!r}; there are {known}")
    if given.profile and not given.profile.is_file():
        parser.error(f"--profile: {given.profile} is not a file")
    if given.update_docs and given.cases != "*":
        parser.error("--update-docs needs whole benchmarks, not some of their cases")
    return given


def build(benchmark: Benchmark, setting: Setting) -> None:
    if benchmark.targets:
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(processes.cores())
        command = ["cmake", "--build", str(setting.build), "-j", jobs, "--target"]
        if subprocess.run([*command, *benchmark.targets.split()], stdout=sys.stderr).returncode:
            raise RuntimeError("the build failed")


def run(benchmark: Benchmark, setting: Setting, figures: list[Figure]) -> str:
    """Adds to `figures`, so that an error loses none. Returns what they were measured on."""
    module = importlib.import_module(benchmark.module)
    build(benchmark, setting)
    idle, start = processes.idle_cores(), time.monotonic()
    for figure in module.measure(setting):
        figures.append(figure)
        print(f"  {figure.what}: {figure.cells()[1] or figure.detail}", file=sys.stderr)
    print(f"  ({time.monotonic() - start:.0f} s)", file=sys.stderr)
    quiet = min(idle, processes.idle_cores()) > processes.cores() - 0.3
    return f"{processes.hardware()}, {'otherwise idle' if quiet else 'beside other work'}"


def update_page(name: str, figures: list[Figure], setting: Setting, machine: str) -> None:
    profile = ["--profile", setting.profile.name] if setting.profile and name == "profiles" else []
    caption = f"`{shlex.join(['ci/run-benchmarks', name, *profile])}` on {machine}:"
    PAGE.write_text(tables.with_figures(PAGE.read_text("utf-8"), name, figures, caption), "utf-8")


def main() -> int:
    given = parse_arguments()
    if given.list:
        for each in given.chosen:
            print(f"{each.name:13} {each.about}{' (long)' * each.long}")
        return 0

    setting = Setting(ROOT / "build", given.cases, given.profile, given.earlier)
    results: dict[str, list[Figure]] = {}
    machines, broken = set(), False
    for each in given.chosen:
        print(f"== {each.name}", file=sys.stderr)
        figures = results[each.name] = []
        try:
            machines.add(machine := run(each, setting, figures))
            if given.update_docs and any(figure.value is not None for figure in figures):
                update_page(each.name, figures, setting, machine)
        except ModuleNotFoundError as missing:
            figures.append(Figure(each.about, None, detail=f"{missing.name} is not installed"))
        except (OSError, ValueError, RuntimeError, subprocess.SubprocessError) as problem:
            figures.append(Figure(each.about, None, detail=f"error: {problem}".split("\n")[0]))
            broken = True
    for each in BENCHMARKS:
        if each.long and not given.pattern:
            reason = f"long; run `ci/run-benchmarks {each.name}`"
            results[each.name] = [Figure(each.about, None, detail=reason)]

    verdicts = Counter(figure.verdict for figures in results.values() for figure in figures)
    counts = ", ".join(f"{verdicts[word]} {word}" for word in ("met", "missed", "unmeasured"))
    print(f"\n{tables.table(results)}\n\n{counts}; {min(machines, default=processes.hardware())}")
    return 2 if broken else int(verdicts["missed"] > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
