"""Runs variants of torch_job.py, and checks what gpuvitals finds in each and what it names.

Usage: watch_jobs.py OUT DEVICE hook|kernels|outside VARIANT[,VARIANT]... GPUVITALS...
       watch_jobs.py OUT DEVICE pytest
The first runs each under `watch`: as it is, with --kernels, or with --outside and a progress bar.
The second runs torch_tests.py. Unless DEVICE is `host`, the jobs need a GPU.
OUT gets each job's result and output, and what nvidia-smi logged meanwhile.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SKIPPED = 77
HERE = Path(__file__).parent
SMI_FIELDS = "timestamp,index,utilization.gpu,memory.used,memory.total,clocks.sm,power.draw"

# Each variant's cause on a GPU, and a name that the `where` of that finding must hold.
FINDINGS: dict[str, tuple[str | None, str | None]] = {
    "healthy": (None, None),
    "starved": ("starved_input", "filter_images"),
    "leaking": ("memory_leak", "kept_features"),
    "graph-keeping": ("memory_leak", "kept_losses"),
    "slowing": ("epoch_slowdown", "score_again"),
    "collecting": ("gc_pause", "tidy_up"),
    "checkpointing": ("checkpoint_stall", "write_checkpoint"),
    "reading": ("sync_stall", "cudaStreamSynchronize"),
    "orphaning": ("memory_held", None),
}
ON_HOST = {"memory_leak": "host_memory_leak", "sync_stall": None}


@dataclass(frozen=True)
class Setting:
    on_gpu: bool
    mode: str

    def metrics(self) -> list[str]:
        """Those that every job must have."""
        if not self.on_gpu:
            return ["step_time", "host_memory_growth"]
        counts = ["launches", "syncs"] if self.mode == "kernels" else []
        return ["utilization", "step_time", "peak_memory", "memory_growth", *counts]

    def faults(self, variant: str, run: dict[str, Any]) -> Iterator[str]:
        for metric in self.metrics():
            if run["metrics"].get(metric, {}).get("value") is None:
                yield f"{metric} is unmeasured"
        cause, name = FINDINGS[variant]
        if cause is not None and not self.on_gpu:
            cause = ON_HOST.get(cause, cause)
        if cause == "sync_stall" and self.mode != "kernels":
            return  # only a timeline shows it
        sure = [found for found in run["findings"] if found["certainty"] != "possible"]
        causes = [found["cause"] for found in sure]
        names = [p["name"] for f in sure if f["cause"] == cause for p in f.get("where", [])]
        if causes if cause is None else cause not in causes:
            yield f"it finds {', '.join(causes) or 'nothing'}, and should find {cause or 'nothing'}"
        elif cause and name and self.mode != "outside" and not any(name in one for one in names):
            yield f"it names {', '.join(names) or 'nothing'}, and should name {name}"


@contextlib.contextmanager
def logging_the_gpu(path: Path, wanted: bool) -> Iterator[None]:
    if not wanted or not shutil.which("nvidia-smi"):
        yield
        return
    logger = ["nvidia-smi", f"--query-gpu={SMI_FIELDS}", "--format=csv", "--loop-ms=200"]
    with path.open("w") as readings, subprocess.Popen(logger, stdout=readings) as logging:
        try:
            yield
        finally:
            logging.send_signal(signal.SIGINT)


def watch(gpuvitals: list[str], setting: Setting, variant: str, folder: Path) -> dict[str, Any]:
    # The bundle's libraries are for our own programs, and must not reach Python.
    job = ["env", f"LD_LIBRARY_PATH={os.environ.get('LD_LIBRARY_PATH', '')}", sys.executable]
    job += ["-B", str(HERE / "torch_job.py"), variant]
    job += ["bar"] if setting.mode == "outside" else []
    flags = [] if setting.mode == "hook" else [f"--{setting.mode}"]
    command = [*gpuvitals, "watch", *flags, "--grace", "3s", "--out", str(folder), "--", *job]
    folder.mkdir(parents=True)
    with (
        (folder / "output.log").open("w") as output,
        logging_the_gpu(folder / "nvidia-smi.csv", setting.on_gpu),
    ):
        subprocess.run(command, stdout=output, stderr=output, check=True)
    (stored,) = folder.glob("*.json")
    run: dict[str, Any] = json.loads(stored.read_text())["runs"][0]
    return run


def end_helper(output: Path) -> None:
    for line in output.read_text().splitlines():
        if line.startswith("helper "):
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(line.split()[1]), signal.SIGKILL)


def is_right(setting: Setting, variant: str, run: dict[str, Any]) -> bool:
    faults = list(setting.faults(variant, run))
    print(f"{variant}: {'WRONG: ' + '; '.join(faults) if faults else 'right'}")
    for name, metric in run["metrics"].items():
        if metric["value"] is not None:
            print(f"  {name:24}{metric['value']:.4g} {metric['unit']}")
    for found in run["findings"]:
        print(f"  {found['cause']} ({found['certainty']}): {found['evidence']}")
        for place in found.get("where", []):
            print(f"    {place['name']}, {place['file']}:{place['line']}")
    sys.stdout.flush()
    return not faults


def watch_each(out: Path, setting: Setting, variants: list[str], gpuvitals: list[str]) -> int:
    worst = 0
    for variant in variants:
        try:
            run = watch(gpuvitals, setting, variant, out / variant)
            worst = max(worst, 0 if is_right(setting, variant, run) else 1)
        except subprocess.CalledProcessError as failure:
            print(f"{variant}: exit code {failure.returncode}; see its output.log", flush=True)
            worst = 2
        finally:
            end_helper(out / variant / "output.log")
    return worst


def run_pytest(out: Path) -> int:
    """With the bundle's package, even if another gpuvitals is installed."""
    path = os.pathsep.join(filter(None, [str(HERE / "python"), os.environ.get("PYTHONPATH")]))
    variables = {**os.environ, "PYTHONPATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-B", "-m", "pytest", "-v", "-p", "gpuvitals.pytest_plugin"]
    command += ["-p", "no:cacheprovider", "--vitals-out", str(out.absolute()), "torch_tests.py"]
    return subprocess.run(command, cwd=HERE, env=variables, check=False).returncode


def main() -> int:
    out, device, mode, *rest = sys.argv[1:]
    setting = Setting(device != "host", mode)
    if not setting.on_gpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    modules = {"outside": "torch, tqdm", "pytest": "torch, pytest"}.get(mode, "torch")
    probe = f"import {modules}; assert torch.cuda.is_available() == {setting.on_gpu}"
    if subprocess.run([sys.executable, "-c", probe], capture_output=True, check=False).returncode:
        print(f"skipped: this needs {modules}" + (" and a GPU" if setting.on_gpu else ""))
        return SKIPPED
    if not setting.on_gpu:
        print("These jobs run on the CPU: none of this is a GPU's figure.", flush=True)
    if mode == "pytest":
        return run_pytest(Path(out))
    return watch_each(Path(out), setting, rest[0].split(","), rest[1:])


if __name__ == "__main__":
    sys.exit(main())
