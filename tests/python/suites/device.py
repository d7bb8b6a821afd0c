"""Tests of a CUDA library, one after another in one process."""

import contextlib
import ctypes
import os

import gpuvitals
import pytest

solver = ctypes.CDLL(os.environ["SOLVER"])
cupti = ctypes.CDLL(None)


def solve(vitals, *more, device=0, steps=40):
    assert solver.use_device(device) == 0
    for _ in range(steps):
        with vitals.step():
            for call in (solver.solve, *more):
                assert call() == 0


@contextlib.contextmanager
def profiler():
    subscriber = ctypes.c_void_p()
    callback = ctypes.CFUNCTYPE(None)(list)
    assert cupti.cuptiSubscribe(ctypes.byref(subscriber), callback, None) == 0
    try:
        yield
    finally:
        assert cupti.cuptiUnsubscribe(subscriber) == 0


def test_no_work(vitals):
    vitals.check("syncs <= 0")


@pytest.mark.parametrize("device", [0, 1])
def test_healthy(vitals, device):
    for _ in range(2):  # the wait for the first check must not count in the second
        solve(vitals, device=device)
        vitals.check(
            *("launches <= 2", "launches >= 2", "kernel(adv*).launches >= 1"),
            *("syncs <= 0", "allocations <= 0", "peak_memory >= 1 KiB"),
        )


def test_without_steps(vitals):
    for _ in range(7):
        solver.solve()
    vitals.check("launches <= 14", "launches >= 14", "syncs <= 0")


def test_sync(vitals):
    solve(vitals, solver.read_back)
    vitals.check("syncs <= 0")


def test_leak(vitals):
    solve(vitals, solver.leak)
    vitals.check("memory_growth <= 1 KiB")


def test_inside_another(vitals):
    solve(vitals, solver.read_back)
    with gpuvitals.recorder("inner") as inner:
        solve(inner)
    solve(vitals, solver.read_back)
    inner.check("syncs <= 0", "launches >= 2")
    vitals.check("syncs >= 0.5", "launches >= 2")


def test_cupti_was_given_back():
    with profiler():
        pass


def test_beside_a_profiler():
    with profiler(), gpuvitals.recorder("beside a profiler") as vitals:
        solve(vitals)
        vitals.check("syncs <= 0")


def test_profiler_takes_the_records(vitals):
    solve(vitals)
    assert cupti.cuptiActivityDisable(10) == 0  # CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL
    solve(vitals)
    vitals.check("launches <= 2")


@pytest.mark.vitals_without_cupti
def test_without_cupti(vitals):
    with profiler():
        solve(vitals)
    vitals.check("peak_memory >= 1 KiB")
    vitals.check("launches <= 2")


def test_forks(vitals):
    solve(vitals)
    if (child := os.fork()) == 0:
        vitals.close()
        with gpuvitals.recorder() as own:
            said = str(own.judge("launches <= 2"))
        os._exit("forked" not in said)
    assert os.waitpid(child, 0)[1] == 0
    solve(vitals)
    vitals.check("launches <= 2", "launches >= 2")
