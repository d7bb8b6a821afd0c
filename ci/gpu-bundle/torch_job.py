"""A PyTorch job that knows nothing of gpuvitals, healthy or with one fault.

Usage: torch_job.py VARIANT [bar]
It runs on a GPU if there is one, and with `bar` it draws a progress bar.

starved        each batch is filtered at length in the one loader worker.
leaking        each step's activations are kept in a list.
graph-keeping  a second loss is kept at each step, with its graph.
slowing        from the third epoch, each step also scores its batch many times over.
collecting     the garbage collector often goes through a large table.
checkpointing  a large state is often written and synced.
reading        many numbers are read back from each sample, one at a time.
orphaning      a helper is forked once the GPU is open, and outlives the trainer.
"""

import gc
import os
import signal
import sys
import tempfile
import time

import torch

VARIANTS = (
    "healthy starved leaking graph-keeping slowing collecting checkpointing reading orphaning"
).split()
EPOCHS = 4
ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
# The faults are sized for a step of some tens of milliseconds.
BATCH, SIDE, WIDTH = (128, 64, 256) if ON_GPU else (32, 24, 16)
KEPT_SAMPLES = 1 if ON_GPU else 16


def filter_images(images: torch.Tensor) -> torch.Tensor:
    # In CPU time, so that a busy machine stretches it as it does a step.
    end = time.thread_time() + 0.15
    while time.thread_time() < end:
        images = torch.fft.irfft2(torch.fft.rfft2(images.float())).byte()
    return images


class Images(torch.utils.data.Dataset):  # type: ignore[misc]
    """Gives whole batches."""

    def __init__(self, filtered: bool) -> None:
        self.filtered = filtered
        self.images = torch.randint(256, (BATCH, 3, SIDE, SIDE), dtype=torch.uint8)

    def __len__(self) -> int:
        return 16 if self.filtered else 60

    def __getitem__(self, index: int) -> torch.Tensor:
        return filter_images(self.images) if self.filtered else self.images.clone()


def score_again(net: torch.nn.Module, images: torch.Tensor) -> float:
    with torch.no_grad():
        return sum(float(net(images).mean()) for _ in range(12))


def tidy_up() -> None:
    gc.collect()


def write_checkpoint(state: list[torch.Tensor]) -> None:
    with tempfile.TemporaryFile() as file:
        torch.save(state, file)
        file.flush()
        os.fsync(file.fileno())


def count_active(features: torch.Tensor) -> int:
    return sum(bool(plane.max() > 0) for sample in features.detach() for plane in sample[:16])


def leave_a_helper_behind() -> None:
    helper = os.fork()
    if helper == 0:
        signal.alarm(60)
        signal.pause()
    print("helper", helper, flush=True)


def train(variant: str, bar: bool = False, workers: int = 1) -> None:
    if variant not in VARIANTS:
        raise ValueError(f"unknown variant '{variant}': it must be one of {', '.join(VARIANTS)}")
    torch.set_num_threads(1)
    loader = torch.utils.data.DataLoader(
        Images(filtered=variant == "starved"),
        batch_size=None,
        num_workers=workers,
        pin_memory=ON_GPU,
        persistent_workers=workers > 0,
    )
    layers = [torch.nn.Conv2d(3, WIDTH, 3, padding=1)]
    for _ in range(3):
        layers += [torch.nn.ReLU(), torch.nn.Conv2d(WIDTH, WIDTH, 3, padding=1)]
    net = torch.nn.Sequential(*layers).to(DEVICE)
    optimizer = torch.optim.SGD(net.parameters(), lr=1e-4)
    table = [[row] for row in range(2_000_000 if variant == "collecting" else 0)]
    state = [torch.ones(64 << 20, device=DEVICE)] if variant == "checkpointing" else []
    kept_features, kept_losses = [], []
    for epoch in range(1, EPOCHS + 1):
        batches = loader
        if bar:
            from tqdm import tqdm

            batches = tqdm(loader, f"Epoch {epoch}")
        for step, batch in enumerate(batches, 1):
            images = batch.to(DEVICE, non_blocking=True) / 255
            features = net(images)
            loss = features.square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            # Without this wait the queued steps would hide a pause of the host's from the GPU.
            last_loss = loss.item()
            if variant == "leaking":
                kept_features.append(features.detach()[:KEPT_SAMPLES].clone())
            elif variant == "graph-keeping":
                kept_losses.append(net(images[:KEPT_SAMPLES].clone()).mean())
            elif variant == "slowing" and epoch >= 3:
                score_again(net, images)
            elif variant == "collecting" and step % 10 == 0:
                tidy_up()
            elif variant == "checkpointing" and step % 25 == 0:
                write_checkpoint(state)
            elif variant == "reading":
                count_active(features)
        print(f"loss {last_loss:.5f}, with a table of {len(table)} rows", flush=True)
    if variant == "orphaning":
        leave_a_helper_behind()


if __name__ == "__main__":
    train(sys.argv[1], bar=sys.argv[2:] == ["bar"])
