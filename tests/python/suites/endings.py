"""Tests that end in each way, for what is stored of them."""

import os

import gpuvitals
import pytest


def train(vitals):
    for _ in range(20):
        with vitals.step(8):
            pass


@pytest.mark.parametrize("size", [1, "a/b@c", "é"])
def test_sizes(vitals, size):
    train(vitals)
    vitals.check("step_time <= 60 s")


class TestModel:
    @pytest.mark.xdist_group("model")
    def test_twice(self, vitals):
        train(vitals)
        vitals.check()
        vitals.judge()
        vitals.check()


def test_only_records(vitals):
    train(vitals)


def test_moves_away(tmp_path, monkeypatch, vitals):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GPUVITALS_OUT", raising=False)
    train(vitals)
    vitals.check()
    assert os.listdir() == []


def test_without_the_fixture():
    with gpuvitals.recorder("by hand") as vitals:
        train(vitals)
    vitals.check()


def test_breaks_a_limit(vitals):
    train(vitals)
    vitals.check("step_time >= 60 s")


def test_raises(vitals):
    train(vitals)
    raise KeyError("a patient's name")


def test_skips(vitals):
    pytest.skip("not today")
