"""Hand-written PyTorch loops. Usage: plain.py FAULT [SHAPE]"""

import gc
import sys
import tempfile
import time

import torch
from faults import CURED, FAULT, decode_slowly, extra_work, large_index
from torch import nn
from torch.utils.data import DataLoader, Dataset

SHAPE = (sys.argv[2:] or ["loader"])[0]
torch.set_num_threads(1)


class Rows(Dataset):
    def __init__(self, count):
        self.rows = torch.randn(count, 512)

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        if FAULT == "slow_input":
            decode_slowly()
        return self.rows[index]


class History:
    def __init__(self):
        self.by_name = {"outputs": []}


def start_worker(_):
    time.sleep(0.7)


def network():
    return nn.Sequential(nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 512))


def generated(rows):
    for start in range(0, len(rows), 32):
        yield torch.stack([rows[k] for k in range(start, start + 32)])


def evaluate(model, batches):
    model.eval()
    with torch.no_grad():
        for batch in batches:
            model(batch)
    model.train()


def log_histograms():
    extra_work(2_500_000)


def save(state, folder, pending):
    if CURED:
        from torch.distributed.checkpoint import async_save

        if pending:
            pending.pop().result()
        pending.append(async_save(state, checkpoint_id=folder, no_dist=True))
    else:
        torch.save(state, f"{folder}/state.pt")


def train(folder):
    workers = {"num_workers": 1} if SHAPE == "workers" else {}
    if FAULT == "slow_input" and CURED:
        workers = {"num_workers": 8, "persistent_workers": True}
    if FAULT == "restart":
        workers = dict(num_workers=1, worker_init_fn=start_worker, persistent_workers=bool(CURED))
    rows = Rows(1920)
    loader, checks = DataLoader(rows, 32, **workers), DataLoader(Rows(1280), 32)
    model, critic = network(), nn.Linear(512, 1)
    optimizers = [torch.optim.SGD(each.parameters(), 1e-3) for each in (model, critic)]
    _index, history, total, pending = large_index(), History(), 0, []
    state = {"weights": torch.ones(40 << 20)} if FAULT == "checkpoint" else None

    for epoch in range(5):
        for step, batch in enumerate(generated(rows) if SHAPE == "generator" else loader):
            output = model(batch)
            loss = output.square().mean()
            loss.backward()
            if SHAPE != "accumulation" or step % 4 == 3:
                optimizers[0].step()
                optimizers[0].zero_grad()
            if SHAPE == "two_optimizers" and step % 3 == 0:
                critic(output.detach()).mean().backward()
                optimizers[1].step()
            if SHAPE == "evaluation" and step % 20 == 10:
                evaluate(model, checks)
            if SHAPE == "own_evaluation" and step % 20 == 10:
                evaluate(model, [batch] * 60)
            if FAULT == "leak":
                history.by_name["outputs"].append(output.detach().repeat(16, 1))
            if FAULT == "summed_graphs":
                total += model(batch.repeat(2, 1)).mean()
            if FAULT == "summed_losses":
                total += loss
            if FAULT == "slowdown" and epoch >= 2:
                extra_work(700_000)
            if FAULT == "stalls" and step % 20 == 10 and not CURED:
                log_histograms()
            if FAULT == "gc_pause" and step % 20 == 10:
                gc.collect()
            if FAULT == "checkpoint" and step == 30:
                save(state, folder, pending)
        if SHAPE == "evaluation":
            evaluate(model, checks)
    for saving in pending:
        saving.result()


with tempfile.TemporaryDirectory() as scratch:
    for _ in range(2 if SHAPE == "twice" else 1):
        train(scratch)
