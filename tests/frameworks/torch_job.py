"""PyTorch with DataLoader workers. Usage: torch_job.py healthy|killed|ranks

killed  the trainer dies mid-epoch. Each worker is left writing a batch that is larger than its
        pipe, to no one, and stays until an alarm ends it.
ranks   under torchrun, with gradients shared at each step; rank 1 has costly augmentation.
"""

import os
import signal
import sys

import numpy as np
import torch
from tqdm import tqdm


class Noise(torch.utils.data.Dataset):
    """Gives whole batches, as NumPy arrays."""

    def __len__(self):
        return 100

    def __getitem__(self, index):
        return np.random.default_rng(index).random((64, 2048), np.float32)


def main(variant):
    torch.set_num_threads(1)
    loader = torch.utils.data.DataLoader(
        Noise(),
        batch_size=None,
        collate_fn=np.asarray,
        num_workers=0 if variant == "ranks" else 2,
        worker_init_fn=lambda _: signal.alarm(40),
        multiprocessing_context=None if variant == "ranks" else "fork",
    )
    width = 2048 if variant == "healthy" else 256  # a narrow net outruns its loader
    layers = torch.nn.Linear(2048, width), torch.nn.Tanh(), torch.nn.Linear(width, 1)
    net = torch.nn.Sequential(*layers)
    if variant == "ranks":
        torch.distributed.init_process_group("gloo")
        net = torch.nn.parallel.DistributedDataParallel(net)
    optimizer = torch.optim.SGD(net.parameters(), lr=1e-3)
    for epoch in range(1, 4):
        for step, batch in enumerate(tqdm(loader, f"Epoch {epoch}")):
            for _ in range(15 if os.environ.get("RANK") == "1" else 0):
                np.fft.rfft2(batch)
            optimizer.zero_grad()
            net(torch.from_numpy(batch)).square().mean().backward()
            optimizer.step()
            if variant == "killed" and epoch == 3 and step == 50:
                signal.raise_signal(signal.SIGKILL)


main(sys.argv[1])
