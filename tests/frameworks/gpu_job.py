"""A conv net in PyTorch on a GPU. Usage: gpu_job.py VARIANT [PROFILE]

healthy  batches come from pinned memory
starved  one worker does costly augmentation
leaking  each step's activations are kept
too_big  the batch does not fit
killed   the trainer dies, and its forked workers stay with its memory
on_cpu   the net never reaches the GPU
syncing  each step reads its loss and then does host work

With PROFILE, it writes a profile of a few steps there instead of training.
"""

import signal
import sys

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

SHAPE = (64, 3, 64, 64)


class Pictures(torch.utils.data.Dataset):
    """Gives whole batches, as NumPy arrays."""

    def __init__(self, steps, augmentations):
        self.steps, self.augmentations = steps, augmentations
        self.batch = np.random.default_rng(1).random(SHAPE, np.float32)

    def __len__(self):
        return self.steps

    def __getitem__(self, index):
        for _ in range(self.augmentations):
            np.fft.rfft2(self.batch)
        return self.batch


def batches(variant, device):
    if variant not in ("starved", "killed"):
        batch = torch.rand((8, 3, 16, 16) if variant == "on_cpu" else SHAPE)
        return [batch.pin_memory() if device == "cuda" else batch] * 150
    return torch.utils.data.DataLoader(
        Pictures(40, 10 if variant == "starved" else 0),
        batch_size=None,
        collate_fn=np.asarray,
        num_workers=1,
        persistent_workers=True,
        worker_init_fn=lambda _: signal.alarm(40),
        multiprocessing_context="fork",
    )


def main(variant, profile=None):
    device = "cpu" if variant == "on_cpu" else "cuda"
    widths = [3, 256, 256, 256, 256] if device == "cuda" else [3, 128, 128]
    layers = [nn.Conv2d(a, b, 3, padding=1) for a, b in zip(widths, widths[1:], strict=False)]
    net = nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU()))).to(device)
    optimizer = torch.optim.SGD(net.parameters(), lr=1e-3)
    kept = []

    def step(batch):
        pictures = torch.as_tensor(batch).to(device, non_blocking=True)
        output = net(pictures.repeat(1000, 1, 1, 1) if variant == "too_big" else pictures)
        loss = output.square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if variant == "leaking":
            kept.append(output[:2].detach().clone())
        if variant == "syncing":
            loss.item()
            np.fft.rfft2(np.ones(SHAPE, np.float32))

    loader = batches(variant, device)
    if profile:
        with torch.profiler.profile(
            schedule=torch.profiler.schedule(wait=3, warmup=2, active=12, repeat=1),
            on_trace_ready=lambda done: done.export_chrome_trace(profile),
        ) as profiler:
            for _, batch in zip(range(18), loader, strict=False):
                step(batch)
                profiler.step()
        return
    for epoch in range(1, 4):
        for done, batch in enumerate(tqdm(loader, f"Epoch {epoch}")):
            step(batch)
            if variant == "killed" and epoch == 3 and done == 20:
                signal.raise_signal(signal.SIGKILL)


main(*sys.argv[1:])
