"""Follows the tutorial and the README's example: a `sh` block must print the `text` after it."""

import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from programs import BIN, SOURCE, scratch

# What differs from run to run: commits, figures with their scale, charts, and when a rise began.
# A line number, which follows a colon, must agree.
FIGURE = r"\b[0-9a-f]{10}\b|(?<![:\d])\d[\d.]*(?: (?:[KMG]i)?B| [mu]?s\b)?"
OPTIONAL = r" [▁-█]+| since step \d+"


def blocks_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (SOURCE / page).read_text("utf-8"), re.S | re.M)


def wording(text):
    return re.sub(FIGURE, "#", re.sub(OPTIONAL, "", " ".join(text.split())))


class Tutorial(unittest.TestCase):
    def setUp(self):
        self.folder = scratch(self)

    def shell(self, script):
        # Without CI's variables, under which `nightly` would take this for a pull request.
        variables = {
            "PATH": f"{BIN}:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": self.folder,
            "GIT_AUTHOR_NAME": "Reader",
            "GIT_COMMITTER_NAME": "Reader",
            "EMAIL": "reader@example.org",
        }
        return subprocess.run(
            ["sh", "-ec", script],
            cwd=self.folder,
            env=variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
            check=False,
        )

    def follow(self, blocks):
        printed = ""
        for kind, block in blocks:
            if kind == "python":
                self.assertIn(block, (self.folder / "train.py").read_text("utf-8"))
            elif kind == "sh":
                done = self.shell(block)
                printed = done.stdout
                stated = re.search(r"# exits with (\d+)\n\Z", block)
                self.assertEqual(done.returncode, int(stated[1]) if stated else 0, block + printed)
            else:
                self.assertEqual(kind, "text")
                # An excerpt may leave lines out.
                excerpt = ".*".join(re.escape(wording(line)) for line in block.splitlines())
                self.assertRegex(wording(printed), excerpt, printed)

    def test_each_command_of_the_tutorial(self):
        shutil.copy(SOURCE / "examples/train.py", self.folder)
        self.follow(blocks_of("docs/tutorial.md"))
        self.assertIn("Cache more samples", (self.folder / "site/index.html").read_text("utf-8"))

    def test_the_failure_that_the_readme_shows(self):
        shutil.copytree(SOURCE / "examples", self.folder / "examples")
        self.shell("git init")  # paths are given from a checkout's root
        (self.folder / "build").symlink_to(BIN.resolve().parent)
        blocks = blocks_of("README.md")
        output = [kind for kind, _ in blocks].index("text")
        self.follow(blocks[output - 1 : output + 1])
