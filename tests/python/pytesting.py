"""Runs pytest with the plugin, as a user would, and reads what it left."""

import json
import os
import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from programs import run

SUITES = Path(__file__).with_name("suites")
PYTEST = [sys.executable, "-B", "-m", "pytest", "-p", "gpuvitals.pytest_plugin"]
VARIABLES = {
    "PYTHONPATH": os.environ["PACKAGES"],
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "GPUVITALS_OUT": "",
    "GPUVITALS_COMMIT": "",
}


def stored_in(folder):
    """Each run by its name, with its file's commit."""
    files = [json.loads(path.read_text()) for path in Path(folder).glob("*.json")]
    runs = [{**one, "commit": file["context"]["commit"]} for file in files for one in file["runs"]]
    by_name = {one["name"]: one for one in runs}
    assert len(by_name) == len(runs), "two results have one name"
    return by_name


def line_of(path, comment):
    lines = Path(path).read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if line.endswith(f" {comment}")]
    return number


class Session:
    """One run of pytest. `failures` has each test's message, or None if it did not fail."""

    def __init__(self, project, *arguments, under=(), env=None):
        junit = project.parent / "junit.xml"
        junit.unlink(missing_ok=True)
        command = [*under, *PYTEST, f"--junitxml={junit}", *arguments]
        self.ran = run(*command, cwd=project, env={**VARIABLES, **(env or {})})
        self.said = self.ran.stdout + self.ran.stderr
        self.failures = {}
        for case in ElementTree.parse(junit).iter("testcase") if junit.exists() else ():
            bad = [part.get("message") for part in case if part.tag in ("failure", "error")]
            self.failures[case.get("name")] = " ".join(" ".join(bad).split()) if bad else None


class SuiteTest(unittest.TestCase):
    """Has a repository of its own, whose tests/ holds one of the suites."""

    maxDiff = None

    @classmethod
    def make_project(cls, suite):
        folder = tempfile.TemporaryDirectory(prefix="gpuvitals é ")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.project = cls.folder / "project"
        (cls.project / "tests").mkdir(parents=True)
        shutil.copy(SUITES / f"{suite}.py", cls.project / "tests" / f"test_{suite}.py")
        git = [shutil.which("git"), "-C", cls.project, "-c", "user.name=a", "-c", "user.email=a@b"]
        run(*git, "init")
        run(*git, "commit", "--allow-empty", "-m", "first")
        cls.commit = run(*git, "rev-parse", "HEAD").stdout.strip()

    def assert_passes(self, session, test):
        self.assertIn(test, session.failures, session.said)
        self.assertIsNone(session.failures[test])

    def assert_fails(self, session, test, *phrases):
        self.assertTrue(session.failures.get(test), session.said)
        for phrase in phrases:
            self.assertIn(phrase, session.failures[test])
