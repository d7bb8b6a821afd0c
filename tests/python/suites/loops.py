"""Healthy and faulty loops, one after another in one process."""

import multiprocessing
import sys
import time
from pathlib import Path

import pytest


def is_loaded():
    return "libgpuvitals" in Path("/proc/self/maps").read_text() or "_gpuvitals_hook" in sys.modules


def test_that_does_not_ask():
    assert not is_loaded()
    assert "gpuvitals._recorder" not in sys.modules


def decode():
    time.sleep(0.02)  # the slow line


def train(vitals, fetch=list, after_step=list, steps=40, seconds=0.01):
    for _ in range(steps):
        with vitals.step(32):
            with vitals.input_wait():
                fetch()
            time.sleep(seconds)
            after_step()


def test_slow_input(vitals):
    train(vitals, fetch=decode, steps=25)
    vitals.check("input_wait <= 10%")


def load(batches):
    while True:
        batches.put(decode())


def test_slow_worker(vitals):
    forking = multiprocessing.get_context("fork")
    batches = forking.Queue()
    worker = forking.Process(target=load, args=(batches,), daemon=True)
    worker.start()
    train(vitals, fetch=batches.get, seconds=0, steps=40)
    worker.terminate()
    vitals.check("input_wait <= 10%")


class Trainer:
    def __init__(self):
        self.history = []

    def remember(self):
        self.history.append(b"1" * (1 << 20))


def test_leak(vitals):
    trainer = Trainer()
    train(vitals, after_step=trainer.remember, steps=80)
    vitals.check("host_memory_growth <= 1 KiB")


def test_healthy(vitals):
    train(vitals, steps=80)
    result = vitals.check("input_wait <= 10%", "host_memory_growth <= 1 KiB", "step_time >= 10 ms")
    assert result.metrics["throughput"] <= 3200


@pytest.mark.parametrize("metric", ["step_time", "input_wait", "throughput", "syncs"])
def test_blind(vitals, metric):
    for _ in range(0 if metric == "step_time" else 20):
        with vitals.step():
            pass
    vitals.check(f"{metric} <= 1")


def test_bad_limit(vitals):
    vitals.check("step_time <= 5 MiB")
