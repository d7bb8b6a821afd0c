"""The program of docs/tutorial.md: a training loop with a leak, which needs no GPU."""

import time

CACHE_MIB = 16
cache = b"x" * (CACHE_MIB << 20)


def load_batch() -> bytes:
    return cache[: 1 << 20]


def train(batch: bytes) -> float:
    time.sleep(0.02)  # in the place of a GPU's work
    return 1 / len(batch)


history: list[object] = []
for step in range(1, 61):
    batch = load_batch()
    loss = train(batch)
    history.append((loss, batch))
    print(f"step {step}", flush=True)
