"""The figures of convolutions.cpp."""

from collections.abc import Iterator

from figures import Figure, Setting
from processes import google_benchmarks


def measure(setting: Setting) -> Iterator[Figure]:
    runs = google_benchmarks(setting.program("benchmark-convolutions"))
    for run in runs:
        _, computes, filters, *_ = run["name"].split("/")
        what = f"{computes.replace('_', ' ')}, {filters.split(':')[1]} filters"
        yield Figure(what, run["flops"] / 1e9, "GFLOP/s", detail=f"device: {run['label']}")
    broken = sum(run["limits_broken"] for run in runs)
    yield Figure("passes that keep the device under 80 % busy", broken, at_most=0)
