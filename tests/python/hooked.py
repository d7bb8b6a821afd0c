"""What the tests of the hook share: a job's source is written to a file, and run under `watch`."""

import json
import shutil
import sys
import textwrap
import unittest
from pathlib import Path

from programs import run, scratch

PRELUDE = "import gc, os, sys, time, torch; optimizer = torch.Optimizer()"


class HookTest(unittest.TestCase):
    def setUp(self):
        self.folder = scratch(self)
        self.packages = self.folder / "site-packages"
        shutil.copytree(Path(__file__).with_name("imitation"), self.packages)
        self.script = self.folder / "job.py"

    def write(self, source):
        self.script.write_text(PRELUDE + textwrap.dedent(source))
        return [sys.executable, self.script]

    def alone(self, command, **variables):
        return run(*command, env={"PYTHONPATH": str(self.packages), **variables})

    def watch(self, command, *options, **variables):
        out = self.folder / "results"
        self.done = self.alone(
            ["gpuvitals", "watch", "--out", out, *options, "--", *command], **variables
        )
        (path,) = out.glob("*.json")
        self.stored = path.read_text()
        path.unlink()
        self.runs = json.loads(self.stored)["runs"]
        return self.runs[-1]

    def result_of(self, source, *options, **variables):
        result = self.watch(self.write(source), *options, **variables)
        self.assertEqual(self.done.returncode, 0, self.done.stderr)
        return result

    def finding(self, result, cause):
        found = [one for one in result["findings"] if one["cause"] == cause]
        self.assertEqual(len(found), 1, self.done.stderr)
        return found[0]

    def assert_points_to(self, found, kind, name, text):
        """`text` is on the line that the finding must give."""
        self.assertTrue(found["where"], self.done.stderr)
        place = found["where"][0]
        self.assertEqual((place["kind"], place["name"], place["file"]), (kind, name, "job.py"))
        self.assertIn(text, self.script.read_text().splitlines()[place["line"] - 1])
