"""Runs the catalogue ten times, and checks its findings as check_findings.py does."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from statistics import median

from figures import Figure, Setting
from watch.check_findings import CURE_TOLERANCE, examine

RUNS = 10


def measure(setting: Setting) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(RUNS):
            command = [setting.program("gpuvitals-scenarios"), "--out", folder]
            if subprocess.run(command, stdout=sys.stderr).returncode not in (0, 1):
                raise RuntimeError("the catalogue ended with an error")
        judged, wrong, ratios = examine([folder])
    detail = "; ".join([f"{judged} runs", *wrong[:3]])
    yield Figure("wrong findings", len(wrong), at_most=0, detail=detail)
    for scenario, values in sorted(ratios.items()):
        what, error = f"{scenario}: the cured step time is off by", abs(median(values) - 1)
        yield Figure(what, 100 * error, "%", at_most=100 * CURE_TOLERANCE)
