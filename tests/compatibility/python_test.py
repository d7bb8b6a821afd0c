"""Every name of the Python package, and the pytest plugin's fixture, marker and flag."""

import os
import sys
import unittest
from pathlib import Path

from programs import SOURCE, run, scratch

sys.path.insert(0, os.environ["PACKAGES"])
import gpuvitals  # noqa: E402

TEST = """
import pytest

@pytest.mark.vitals_without_cupti
def test_nothing(vitals):
    vitals.check()
"""


class Package(unittest.TestCase):
    def test_names(self):
        out = scratch(self)
        with gpuvitals.recorder(name="loop", out=out, cupti=False) as vitals:
            with vitals.epoch(), vitals.step(samples=8), vitals.input_wait():
                pass
        vitals.close()
        self.assertIsInstance(vitals, gpuvitals.Recorder)
        self.assertRaises(gpuvitals.Error, vitals.step)
        self.assertRaises(ValueError, vitals.check, "fast")
        self.assertRaises(AssertionError, vitals.check, "step_time >= 1000 s")
        self.assertEqual(len(list(out.glob("*.json"))), 1)
        result = vitals.judge("step_time <= 1000 s")
        self.assertIsInstance(result, gpuvitals.Result)
        self.assertEqual((bool(result), result.status), (True, "passed"))
        self.assertIsInstance(result.metrics["step_time"], float)
        self.assertIsInstance(result.findings, list)
        self.assertIn("step_time", str(result))
        self.assertLessEqual(
            {"cause", "certainty", "evidence", "fix", "where"},
            set(gpuvitals.Finding.__annotations__),
        )
        self.assertLessEqual(
            {"kind", "name", "file", "line", "share"}, set(gpuvitals.Location.__annotations__)
        )
        self.assertTrue(Path(gpuvitals.get_include(), "gpuvitals/vitals.hpp").exists())

    def test_plugin(self):
        folder = scratch(self)
        (folder / "test_nothing.py").write_text(TEST)
        pytest = [sys.executable, "-B", "-m", "pytest", "-p", "gpuvitals.pytest_plugin"]
        variables = {"PYTHONPATH": os.environ["PACKAGES"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        ran = run(*pytest, "--strict-markers", "--vitals-out", "out", cwd=folder, env=variables)
        self.assertEqual(ran.returncode, 0, ran.stdout + ran.stderr)
        self.assertEqual(len(list(folder.glob("out/*.json"))), 1)

    def test_each_name_is_used_here_and_is_in_the_reference(self):
        members = [name for name in vars(gpuvitals.Recorder) if not name.startswith("_")]
        for name in [*gpuvitals.__all__, *members]:
            self.assertIn(f".{name}", Path(__file__).read_text())
            self.assertIn(f"`{name}", (SOURCE / "docs/reference.md").read_text("utf-8"))
