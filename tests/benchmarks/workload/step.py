"""The figures of pytorch_step.py, which runs under the interpreter that $TORCH_PYTHON names."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from figures import Figure, Setting, rounded

SKIPPED = 77
SPEED = "steps a second, over eager PyTorch"


def measure(setting: Setting) -> Iterator[Figure]:
    python = os.environ.get("TORCH_PYTHON") or sys.executable
    script = Path(__file__).with_name("pytorch_step.py")
    command = [python, "-B", script, setting.program("benchmark-step-time")]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode == SKIPPED:
        reason = done.stdout.strip().removeprefix("skipped: ")
        yield Figure(SPEED, None, detail=f"{reason}; set TORCH_PYTHON, or install micromamba")
        return
    if not done.stdout:
        raise RuntimeError(f"{script.name} failed")
    got = json.loads(done.stdout)
    on_gpu = got["device"].startswith("cuda")
    plain = got["variants"]["plain"]
    detail = (
        f"device: {got['device']}; {got['filters']} filters; "
        f"{rounded(1e3 * plain['step_time'])} ms, "
        f"and {rounded(1e3 * got['pytorch_step_time'])} ms in PyTorch {got['pytorch']}"
    )
    yield Figure(SPEED, plain["speedup"], "x", at_least=1 if on_gpu else None, detail=detail)
    goal = got.get("goal", {})
    for name, one in got["variants"].items():
        if one["status"] == "error":
            raise RuntimeError(f"the step with {name} failed: {one['reason']}")
        if name != "plain":
            yield Figure(f"with {name}", one.get("speedup"), "x", detail=one.get("reason", ""))
    if goal:
        fastest = got["variants"][goal["fastest"]]["speedup"]
        yield Figure("the fastest", fastest, "x", at_least=goal["speedup"], detail=goal["fastest"])
    error = max(one.get("loss_error", 0) for one in got["variants"].values())
    most = 1e6 * got["loss_limit"]
    yield Figure("the first ten losses differ by", 1e6 * error, "ppm", at_most=most)
