"""How long a user's file takes to compile with $CXX and $CXXFLAGS, beside its peers."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from figures import Figure, Setting
from processes import cost_of

INCLUDE = Path(__file__).resolve().parents[3] / "include"
LOOP = "auto step = run.step(32); run.wait_for_input([] {});"
PAIRS = {
    "a file with probes, over one with Google Benchmark": (
        2,
        f"#include <gpuvitals/probes.hpp>\nvoid f(gpuvitals::probes& run) {{ {LOOP} }}",
        "#include <benchmark/benchmark.h>\nvoid f(benchmark::State& s) { for (auto _ : s) {} }",
    ),
    "a file with checks, over doctest with its main": (
        1,
        "#include <gpuvitals/vitals.hpp>\nusing namespace gpuvitals;\n"
        f"std::string f() {{ recorder run; {{ {LOOP} }} "
        "return to_string(judge(run, utilization >= 80_pct)); }",
        "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>",
    ),
}


def cpu_seconds(code: str) -> float:
    compiler = [os.environ.get("CXX", "g++"), *shlex.split(os.environ.get("CXXFLAGS", ""))]
    flags = ["-std=c++20", f"-I{INCLUDE}", "-xc++", "-c", "-", "-o", os.devnull]
    return cost_of(["env", "CCACHE_DISABLE=1", *compiler, *flags], [code.encode()]).cpu_seconds


def measure(_: Setting) -> Iterator[Figure]:
    for name, (target, ours, theirs) in PAIRS.items():
        rounds = [(cpu_seconds(ours), cpu_seconds(theirs)) for _ in range(3)]
        times = " and ".join(f"{median(side):.1f} s" for side in zip(*rounds, strict=True))
        yield Figure(name, median(a / b for a, b in rounds), "x", at_most=target, detail=times)
