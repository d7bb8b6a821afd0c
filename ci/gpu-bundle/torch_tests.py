"""Tests of torch_job.py that use the fixture `vitals`, as a user's would."""

from typing import Any

import pytest
from torch_job import ON_GPU, train

NO_LEAK = f"{'memory_growth' if ON_GPU else 'host_memory_growth'} <= 128 KiB"
FEW_WAITS = "syncs <= 2"


def test_a_healthy_loop_keeps_its_limits(vitals: Any) -> None:
    train("healthy")
    vitals.check("input_wait <= 10%", NO_LEAK, *([FEW_WAITS] if ON_GPU else []))


def test_a_slow_dataset_is_named(vitals: Any) -> None:
    train("starved", workers=0)
    with pytest.raises(AssertionError, match="filter_images"):
        vitals.check("input_wait <= 10%")


def test_a_leak_is_named(vitals: Any) -> None:
    train("leaking")
    with pytest.raises(AssertionError, match="kept_features"):
        vitals.check(NO_LEAK)


def test_reading_each_sample_is_counted(vitals: Any) -> None:
    if not ON_GPU:
        pytest.skip("only a GPU is waited for")
    train("reading")
    with pytest.raises(AssertionError, match="cudaStreamSynchronize"):
        vitals.check(FEW_WAITS)
