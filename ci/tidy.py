"""Runs clang-tidy over every C++ file of the project:  tidy.py BUILD_FOLDER [PATTERN]

A target's files are read as the one file that a unity build makes of them, since nearly all of
the time goes into the headers that they share.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLANG_TIDY = shutil.which("clang-tidy-22") or "clang-tidy-19"
# A precompiled header fits only these settings, so every unit gets them.
SETTINGS = ["-std=c++20", "-O0", "-fPIC", "-pthread"]


def members(unit: Path) -> list[Path]:
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(path) for path in re.findall(r'#include "(.+)"', unit.read_text("utf-8"))]


def units(build: Path) -> dict[Path, list[Path]]:
    """What to hand to clang-tidy, each with the project's files that it covers."""
    found: dict[Path, list[Path]] = {}
    covered: set[Path] = set()
    for entry in json.loads((build / "compile_commands.json").read_text("utf-8")):
        unit = Path(entry["file"])
        if unit.suffix == ".cu" or "headers-alone" in entry["command"]:
            continue
        if not covered.issuperset(members(unit)):
            found[unit] = members(unit)
            covered.update(members(unit))
    # Files that no target here builds get the flags of their nearest neighbour. Those for CUDA
    # cannot be read without the toolkit.
    has_cuda = any("stand_in" in path.parts for path in covered)
    tracked = subprocess.check_output(["git", "ls-files", "-z", "*.cpp"], cwd=ROOT, text=True)
    for name in filter(None, tracked.split("\0")):
        if ROOT / name not in covered and (has_cuda or name.startswith("tests/consumer/")):
            found[ROOT / name] = [ROOT / name]
    return found


def precompile(build: Path) -> None:
    """Reading the standard library again would be a third of a small unit's time."""
    command = [CLANG_TIDY.replace("clang-tidy", "clang++"), *SETTINGS, "-xc++-header"]
    command += ["-fpch-instantiate-templates", str(ROOT / "tests/headers/standard.hpp")]
    subprocess.run([*command, "-o", str(build / "standard.pch")], check=True)


def tidy(build: Path, unit: Path) -> str:
    """Its complaints; empty if there are none."""
    folders = [ROOT / "include", ROOT / "kernels/include", ROOT / "src"]
    command = [CLANG_TIDY, "-p", str(build), f"--config-file={ROOT}/.clang-tidy", "--quiet"]
    flags = [*SETTINGS, "-include-pch", str(build / "standard.pch")]
    flags += [*(f"-I{folder}" for folder in folders), "-isystem/usr/include/hdf5/serial"]
    if unit.is_relative_to(ROOT / "tests") and "project" in unit.relative_to(ROOT).parts:
        # Other units check the headers' bodies, which would be most of the time of this one.
        flags.append("-DGPUVITALS_COMPILED")
    command += [*(f"--extra-arg={flag}" for flag in flags), str(unit)]
    if unit.parent == ROOT / "src/compiled":  # which exists to define the headers' bodies
        command.append("--checks=-misc-definitions-in-headers")
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return (done.stdout or done.stderr) if done.returncode != 0 else ""


def main() -> int:
    build, pattern = Path(sys.argv[1]).resolve(), "".join(sys.argv[2:3])
    chosen = [
        unit
        for unit, files in units(build).items()
        if any(re.search(pattern, os.path.relpath(file, ROOT)) for file in files)
    ]
    precompile(build)
    workers = 1 if pattern else len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(workers) as pool:
        complaints = [text for text in pool.map(lambda unit: tidy(build, unit), chosen) if text]
    print("".join(complaints), end="")
    print(f"clang-tidy: {len(complaints)} of {len(chosen)} units have complaints")
    return 1 if complaints or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
