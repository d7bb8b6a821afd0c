"""Times the loader against the best of four h5py styles, and against the limit.

The data is scikit-image's photographs. Every ratio is the median of rounds in which both sides
ran, one right after the other.
"""

import fnmatch
import os
import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import h5py
import numpy as np
import skimage.data
from figures import Figure, Setting, rounded
from processes import idle_cores

BATCH = 32
ROUNDS, SECONDS = 9, 0.15  # for each side of a round
SIZES = {"small": (20000, 32), "large": (2000, 224)}
PHOTOGRAPHS = "astronaut chelsea coffee hubble_deep_field immunohistochemistry rocket".split()


@dataclass
class Layout:
    name: str
    per_sample: bool
    options: dict[str, Any]
    over_h5py: tuple[float | None, float | None]  # targets: small, large
    of_limit: tuple[float, float] | None = None
    way: str = "uncached"


GZIP = {"compression": "gzip"}
LAYOUTS = [
    Layout("contiguous", False, {}, (9, 2.2), (0.7, 0.85)),
    Layout("contiguous, cold", False, {}, (None, None), way="cold"),
    Layout("chunk per sample", True, {}, (9, 2.2), (0.7, 0.85)),
    Layout("gzip per sample", True, GZIP, (2, 1.7), (0.92, 0.92)),
    Layout("lzf per sample", True, {"compression": "lzf"}, (3, 1.5)),
    Layout("automatic chunks", False, {"chunks": True}, (4, 4)),
    Layout("automatic gzip", False, GZIP, (1.5, 1.5)),
    Layout("automatic gzip, cached", False, GZIP, (50, 50), way="cached"),
]


def write(folder: Path, size: str, layout: Layout) -> Path:
    path = folder / f"{size} {layout.name.split(',')[0]}.h5".replace(" ", "-")
    if path.exists():
        return path
    samples, side = SIZES[size]
    random = np.random.default_rng(0)
    photographs = [getattr(skimage.data, name)().transpose(2, 0, 1) for name in PHOTOGRAPHS]
    images = np.empty((samples, 3, side, side), "u1")
    for i in range(samples):
        photograph = photographs[i % len(photographs)]
        y, x = (random.integers(length - side) for length in photograph.shape[1:])
        images[i] = photograph[:, y : y + side, x : x + side]
    chunks = {"chunks": (1, 3, side, side)} if layout.per_sample else {}
    draft = path.with_suffix(".part")
    with h5py.File(draft, "w") as file:
        file.create_dataset("images", data=images, **chunks, **layout.options)
        file["labels"] = np.arange(samples) % len(photographs)
    return draft.rename(path)


def h5py_styles(images: Any) -> dict[str, Callable[[Any], Any]]:
    """Ways to get a float32 batch. Fancy indexing is spared putting it back in order."""
    floats = np.empty((BATCH, *images.shape[1:]), "f4")
    stored = np.empty(floats.shape, images.dtype)
    memory, space = h5py.h5s.create_simple((1, *images.shape[1:])), images.id.get_space()
    row, row_type = memory.shape, h5py.h5t.py_create(images.dtype)

    def reused(batch: Any) -> None:
        for i, sample in enumerate(batch.tolist()):
            floats[i] = images[sample]

    def low_level(batch: Any) -> None:
        for i, sample in enumerate(batch.tolist()):
            space.select_hyperslab((sample, 0, 0, 0), row)
            images.id.read(memory, space, stored[i], row_type)
        floats[...] = stored

    return {
        "stack": lambda batch: np.stack([images[i] for i in batch.tolist()]).astype("f4"),
        "reused": reused,
        "low-level": low_level,
        "fancy": lambda batch: np.copyto(floats, images[np.sort(batch)]),
    }


def shuffled(samples: int) -> Iterator[Any]:
    random = np.random.default_rng(1)
    while True:
        yield from random.permutation(samples)[: samples // BATCH * BATCH].reshape(-1, BATCH)


def per_cpu_second(style: Callable[[Any], Any], batches: Iterator[Any], seconds: float) -> float:
    start, count = time.process_time(), 0
    while (spent := time.process_time() - start) < seconds:
        style(next(batches))
        count += 1
    return count / spent


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cold_rate(path: Path, style: str, batches: Iterator[Any]) -> float | None:
    """Batches a second over a twentieth of an epoch, unless none of it came from storage."""
    with h5py.File(path) as file:
        read, count = h5py_styles(file["images"])[style], len(file["images"]) // BATCH // 20
        evict(path)
        blocks, start = resource.getrusage(resource.RUSAGE_SELF).ru_inblock, time.perf_counter()
        for _ in range(count):
            read(next(batches))
        spent = time.perf_counter() - start
    return count / spent if resource.getrusage(resource.RUSAGE_SELF).ru_inblock > blocks else None


def compare_cold(
    what: str, path: Path, samples: int, styles: list[str], ours: Callable[[str], float]
) -> Figure:
    batches, loader = shuffled(samples), []
    theirs: dict[str, list[float]] = {style: [] for style in styles}
    for _ in range(ROUNDS):
        for style, rates in theirs.items():
            if (rate := cold_rate(path, style, batches)) is None:
                return Figure(what, None, "x", detail="this file system shows no reads of storage")
            rates.append(rate)
        loader.append(ours("cold"))
    return over_best(what, loader, theirs, None)


def over_best(
    what: str, loader: list[float], theirs: dict[str, list[float]], target: float | None
) -> Figure:
    best = max(theirs.values(), key=median)
    ratio = median(a / b for a, b in zip(loader, best, strict=True))
    both = f"{rounded(median(loader))} and {rounded(median(best))} batches/s"
    return Figure(what, ratio, "x", target, detail=both)


def compare(program: Path, path: Path, size: str, layout: Layout) -> Iterator[Figure]:
    name, column, pipe = f"{size} {layout.name}", list(SIZES).index(size), subprocess.PIPE
    with (
        h5py.File(path) as file,
        subprocess.Popen([program, path], stdin=pipe, stdout=pipe, text=True) as process,
    ):

        def ours(way: str) -> float:
            assert process.stdin and process.stdout
            print(way, SECONDS, file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise RuntimeError(f"{program.name} failed on {path.name}")
            return float(answer)

        styles, batches = h5py_styles(file["images"]), shuffled(SIZES[size][0])
        if layout.way == "cold":
            yield compare_cold(f"{name}, over h5py", path, SIZES[size][0], list(styles), ours)
            return
        # Into the page cache, for both sides. What reads cost depends on how the pages got there.
        evict(path)
        path.read_bytes()
        theirs: dict[str, list[float]] = {style: [] for style in styles}
        loader, limit = [], []
        # With automatic gzip a single batch takes seconds.
        for _ in range(3 if layout.name.startswith("automatic gzip") else ROUNDS):
            for style, rates in theirs.items():
                rates.append(per_cpu_second(styles[style], batches, SECONDS))
            leader = max(map(median, theirs.values()))
            theirs = {style: rates for style, rates in theirs.items() if max(rates) > 0.7 * leader}
            loader.append(ours(layout.way))
            if layout.of_limit:
                limit.append(loader[-1] / ours("limit"))

        yield over_best(f"{name}, over h5py", loader, theirs, layout.over_h5py[column])
        if layout.of_limit:
            yield Figure(f"{name}, of the limit", median(limit), "x", layout.of_limit[column])
        if layout.name == "gzip per sample":
            yield second_worker(f"{name}, two workers over one", ours)


def second_worker(what: str, ours: Callable[[str], float]) -> Figure:
    if idle_cores() < 1.8:
        return Figure(what, None, "x", at_least=1.7, detail="needs two idle cores")
    gain = median(ours("two-workers") / ours("one-worker") for _ in range(ROUNDS))
    return Figure(what, gain, "x", at_least=1.7, detail="by the wall clock")


def measure(setting: Setting) -> Iterator[Figure]:
    cases = [
        (size, layout)
        for size in SIZES
        for layout in LAYOUTS
        if fnmatch.fnmatch(f"{size} {layout.name}", setting.cases)
    ]
    if not cases:
        raise ValueError(f"no case matches {setting.cases!r}; one is 'small gzip per sample'")
    folder = setting.build / "loader-files"
    folder.mkdir(exist_ok=True)
    for size, layout in cases:
        path = write(folder, size, layout)
        yield from compare(setting.program("benchmark-loader-speed"), path, size, layout)
