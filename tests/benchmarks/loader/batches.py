"""The figures of batches.cpp, whose limits are on the bytes decoded for each byte used."""

from collections.abc import Iterator

from figures import Figure, Setting, rounded
from processes import google_benchmarks


def measure(setting: Setting) -> Iterator[Figure]:
    runs = google_benchmarks(setting.program("benchmark-loader"))
    for run in runs:
        case = run["name"].split("/")[1].replace("_", " ")
        decoded = f"read amplification {rounded(run['read_amplification'])}x"
        yield Figure(f"a batch, {case}", run["cpu_time"] / 1e6, "ms", detail=decoded)
    broken = sum(run["limits_broken"] for run in runs)
    yield Figure("cases that decode more than their limit", broken, at_most=0)
