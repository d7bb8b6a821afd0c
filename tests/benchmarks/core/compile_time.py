"""How long a user's file takes to compile with $CXX and $CXXFLAGS, beside its yardsticks."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from statistics import median

from figures import Figure, Setting
from processes import cost_of

ROOT = Path(__file__).resolve().parents[3]
RELEASE = "0753b76"
ROUNDS = 3
ENOUGH_SECONDS = 15  # a long compilation varies too little to need another round
HEADER_ONLY = [f"-I{ROOT}/include"]
COMPILED = [*HEADER_ONLY, "-DGPUVITALS_COMPILED"]

LOOP = "auto step = run.step(32); run.wait_for_input([] {});"
RECORD = f"using namespace gpuvitals; recorder run; {{ {LOOP} }}"
LIMIT = "utilization >= 80_pct"
PROBES = f"#include <gpuvitals/probes.hpp>\nvoid f(gpuvitals::probes& run) {{ {LOOP} }}"
BENCHMARK = "#include <benchmark/benchmark.h>\nvoid f(benchmark::State& s) { for (auto _ : s) {} }"

# Each is a file with one test, and what a check adds to it.
GOOGLETEST = (
    "#include <gtest/gtest.h>\nint f();\nTEST(A, B) { EXPECT_EQ(f(), 1); }\n",
    "#include <gpuvitals/vitals.hpp>\n"
    f"TEST(A, C) {{ {RECORD} const result got = judge(run, {LIMIT}); EXPECT_TRUE(got) << got; }}",
)
DOCTEST = (
    '#include <doctest/doctest.h>\nint f();\nTEST_CASE("a") { CHECK(f() == 1); }\n',
    "#include <gpuvitals/adapters/doctest.hpp>\n"
    f'TEST_CASE("b") {{ {RECORD} CHECK_VITALS(run, {LIMIT}); }}',
)
FILES = {
    "GoogleTest": GOOGLETEST,
    "doctest with its main": (
        "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n" + DOCTEST[0],
        DOCTEST[1],
    ),
    "doctest without its main": DOCTEST,
}


def cpu_seconds(code: str, *flags: str) -> float:
    compiler = [os.environ.get("CXX", "g++"), *shlex.split(os.environ.get("CXXFLAGS", ""))]
    command = [*compiler, "-std=c++20", *flags, "-xc++", "-c", "-", "-o", os.devnull]
    return cost_of(["env", "CCACHE_DISABLE=1", *command], [code.encode()]).cpu_seconds


def ratio(what: str, target: float, ours: list[str], yardstick: list[str]) -> Figure:
    """Each side is a file's text, and then its flags."""
    rounds: list[tuple[float, float]] = []
    while len(rounds) < ROUNDS and sum(map(sum, rounds)) < ENOUGH_SECONDS:
        rounds.append((cpu_seconds(*ours), cpu_seconds(*yardstick)))
    times = " and ".join(f"{median(side):.2f} s" for side in zip(*rounds, strict=True))
    return Figure(what, median(a / b for a, b in rounds), "x", at_most=target, detail=times)


def unpack_release(folder: str) -> bool:
    """False in a checkout that lacks the commit."""
    packed = subprocess.run(["git", "-C", ROOT, "archive", RELEASE, "include"], capture_output=True)
    if packed.returncode == 0:
        subprocess.run(["tar", "-x", "-C", folder], input=packed.stdout, check=True)
    return packed.returncode == 0


def measure(setting: Setting) -> Iterator[Figure]:
    what = "a file with probes, over one with Google Benchmark"
    yield ratio(what, 2, [PROBES, *HEADER_ONLY], [BENCHMARK])
    with tempfile.TemporaryDirectory() as release:
        has_release = unpack_release(release)
        for name, (plain, check) in FILES.items():
            for level in ("-O0", "-O2"):
                case, checked = f"{name}, {level}", [plain + check, level]
                if not fnmatch(case, setting.cases):
                    continue
                what = f"{case}: a check in compiled mode, over no check"
                yield ratio(what, 1.3, checked + COMPILED, [plain, level])
                what = f"{case}: a check in header-only mode, over commit {RELEASE}"
                if has_release:
                    yield ratio(
                        what, 0.75, checked + HEADER_ONLY, [*checked, f"-I{release}/include"]
                    )
                else:
                    yield Figure(what, None, at_most=0.75, detail="git lacks that commit")
