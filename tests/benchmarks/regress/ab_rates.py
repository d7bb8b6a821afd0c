"""How often `ab` fails identical builds, and catches one benchmark made 20% slower."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import mean

from figures import Figure, Setting

TRIALS = 20
BUDGET = "15s"
QUICK = "--benchmark_min_time=0.001"


def trial(build, candidate):
    suites = build / "tests/cli"
    command = [build / "bin/gpuvitals", "ab", suites / "cli-suite", suites / candidate]
    began = time.monotonic()
    done = subprocess.run(
        [*command, "--json", "--budget", BUDGET, "--", QUICK], capture_output=True, check=False
    )
    rows = json.loads(done.stdout)["comparisons"]
    worse = sorted({row["name"] for row in rows if row["verdict"] == "regressed"})
    decided = sum(row["verdict"] != "inconclusive" for row in rows) / len(rows)
    seconds = time.monotonic() - began
    print(
        f"{candidate}: exit {done.returncode}, {worse}, {decided:.0%} decided,",
        f"{seconds:.0f} s, load {os.getloadavg()[0]:.1f}",
        file=sys.stderr,
    )
    return {"failed": done.returncode != 0, "worse": worse, "decided": decided, "seconds": seconds}


def measure(setting: Setting) -> Iterator[Figure]:
    build = setting.build
    same, slower = zip(
        *[(trial(build, "cli-suite"), trial(build, "cli-suite-slower")) for _ in range(TRIALS)],
        strict=True,
    )
    alarms = sum(each["failed"] for each in same)
    caught = sum("hash" in each["worse"] for each in slower)
    decided = 100 * mean(each["decided"] for each in same + slower)
    seconds = mean(each["seconds"] for each in same + slower)
    yield Figure(f"identical builds that failed, of {TRIALS}", alarms, at_most=1)
    yield Figure(f"slowdowns of 20 % caught, of {TRIALS}", caught, at_least=18)
    yield Figure("comparisons decided", decided, "%", detail=f"in {seconds:.0f} s on average")
