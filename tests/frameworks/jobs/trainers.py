"""The same small fit in three trainers. Usage: trainers.py FAULT lightning|transformers|keras"""

import sys
import tempfile

import numpy as np
from faults import CURED, FAULT, decode_slowly, extra_work

ROWS = np.random.default_rng(0).random((1920, 512), np.float32)
STEPS, EPOCHS = 60, 4


class Rows:
    def __init__(self, count=1920):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        if FAULT == "slow_input":
            decode_slowly()
        return {"rows": ROWS[index], "labels": ROWS[index]}


class Monitor:
    def __init__(self):
        self.samples, self.steps = [], 0

    def after_step(self):
        self.steps += 1
        if FAULT == "leak":
            self.samples.append(ROWS[:512].copy())
        if FAULT == "slowdown" and self.steps > 2 * STEPS:
            extra_work(700_000)


def torch_network():
    import torch
    from torch import nn

    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.Sequential(nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 512))
            if FAULT == "checkpoint":
                self.register_buffer("table", torch.ones(30 << 20))

        def forward(self, rows, labels):
            return {"loss": (self.layers(rows) - labels).square().mean()}

    return Network()


def lightning(folder):
    import torch
    from lightning.pytorch import LightningModule, Trainer, callbacks
    from torch.utils.data import DataLoader

    class Fit(LightningModule):
        def __init__(self):
            super().__init__()
            self.network, self.monitor = torch_network(), Monitor()

        def training_step(self, batch):
            self.monitor.after_step()
            return self.network(**batch)

        def validation_step(self, batch):
            self.network(**batch)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 1e-3)

    every = 30 if FAULT == "checkpoint" and not CURED else 1000
    Trainer(
        max_epochs=EPOCHS,
        logger=False,
        val_check_interval=25,
        callbacks=[callbacks.ModelCheckpoint(folder, every_n_train_steps=every)],
    ).fit(Fit(), DataLoader(Rows(), 32), DataLoader(Rows(640), 32))


def transformers(folder):
    from transformers import Trainer, TrainerCallback, TrainingArguments

    class Callback(TrainerCallback, Monitor):
        def on_step_end(self, *_, **__):
            self.after_step()

    workers = 8 if FAULT == "slow_input" and CURED else 0
    settings = TrainingArguments(
        folder,
        num_train_epochs=EPOCHS,
        per_device_train_batch_size=16,
        gradient_accumulation_steps=2,
        optim="sgd",
        eval_strategy="steps",
        eval_steps=25,
        save_steps=20 if FAULT == "checkpoint" and not CURED else 1000,
        save_total_limit=1,
        dataloader_num_workers=workers,
        dataloader_persistent_workers=workers > 0,
        report_to=[],
        use_cpu=True,
    )
    data = {"train_dataset": Rows(), "eval_dataset": Rows(160)}
    Trainer(torch_network(), settings, callbacks=[Callback()], **data).train()


def keras(folder):
    import keras

    class Batches(keras.utils.PyDataset):
        def __len__(self):
            return STEPS

        def __getitem__(self, index):
            batch = np.stack([Rows()[32 * index + k]["rows"] for k in range(32)])
            return batch, batch

    class Callback(keras.callbacks.Callback):
        def __init__(self):
            super().__init__()
            self.monitor = Monitor()

        def on_train_batch_end(self, *_, **__):
            self.monitor.after_step()

    class Table(keras.layers.Layer):
        def call(self, rows):
            return rows

    dense = keras.layers.Dense
    table = Table()
    if FAULT == "checkpoint":
        table.add_weight((30 << 20,), "ones", trainable=False)
    model = keras.Sequential([keras.Input((512,)), table, dense(2048, "relu"), dense(512)])
    model.compile("sgd", "mse")
    saves = []
    if FAULT == "checkpoint":
        every = 1000 if CURED else 30
        saves.append(keras.callbacks.ModelCheckpoint(f"{folder}/fit.keras", save_freq=every))
    workers = {"workers": 4, "use_multiprocessing": True} if FAULT == "slow_input" and CURED else {}
    model.fit(
        Batches(**workers),
        validation_data=(ROWS[:320], ROWS[:320]),
        epochs=EPOCHS,
        callbacks=[Callback(), *saves],
    )


with tempfile.TemporaryDirectory() as scratch:
    {"lightning": lightning, "transformers": transformers, "keras": keras}[sys.argv[2]](scratch)
