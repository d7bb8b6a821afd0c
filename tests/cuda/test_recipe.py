"""The runner recipe of docs/gpu-runners.md, from a clean checkout on the stand-in."""

import json
import os
import re
import shlex
import shutil
import sys
import unittest
from xml.etree import ElementTree

from machines import on_stand_in
from programs import BIN, SOURCE, run, scratch

PAGE = (SOURCE / "docs/gpu-runners.md").read_text("utf-8")
RECIPE = re.search(r"## Setting one up.*?```sh\n(.*?)```", PAGE, re.S)[1].splitlines()
# The export would make a failure of each timing that the self-test skips on the stand-in.
COMMANDS = [line for line in RECIPE if line != "export GPUVITALS_REQUIRE_GPU=1"]

# Most scenarios judge timings, which mean nothing here. stand-in/catalogue runs them all.
RUN_HERE = ["cuda/fixed_pool/healthy", "cuda/hardware", "cuda/self_test"]
SIZING = "device=cuda\nfilters=2\nchunk=4\nfallback_pieces=1\n"


def write_script(path, line):
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)


class Workflows(unittest.TestCase):
    def test_each_has_the_recipes_commands_in_order(self):
        self.assertEqual(len(COMMANDS), len(RECIPE) - 1)
        for name in ("github-gpu-runner.yml", "gitlab-ci.yml"):
            with self.subTest(name):
                text = (SOURCE / "ci/workflows" / name).read_text("utf-8")
                found = re.findall(r"^[ -]+((?:ci/|cmake |ctest |build/).*)$", text, re.M)
                self.assertEqual(found, COMMANDS)
                self.assertIn('GPUVITALS_REQUIRE_GPU: "1"', text)
                self.assertIn(": build/" + RECIPE[-1].split()[-1], text)


class CleanCheckout(unittest.TestCase):
    def setUp(self):
        listed = run(shutil.which("git"), "-C", SOURCE, "ls-files", "-z")
        if listed.returncode != 0:
            self.skipTest("the source is not a git checkout")
        folder = scratch(self)
        self.checkout = folder / "checkout"
        for name in filter(None, listed.stdout.split("\0")):
            (self.checkout / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(SOURCE / name, self.checkout / name)

        # A test installs nothing, and does not compile again what has just been compiled.
        for installer in ("apt-get", "sudo"):
            write_script(folder / installer, "exit 0")
        reuse = [sys.executable, SOURCE / "tests/cuda/reuse_object.py"]
        reuse += [SOURCE, BIN.parent, self.checkout]
        write_script(folder / "launcher", f'exec {shlex.join(map(str, reuse))} "$@"')
        self.variables = {
            "PATH": f"{folder}:{os.environ['PATH']}",
            "CMAKE_CXX_COMPILER_LAUNCHER": folder / "launcher",
        }

    def shell(self, *lines):
        done = on_stand_in(
            "--quirk no-ptx",
            *("/bin/sh", "-ec", "\n".join(lines)),
            variables=self.variables,
            cwd=self.checkout,
            timeout=1500,
        )
        self.assertEqual(done.returncode, 0, done.stdout[-8000:] + done.stderr[-8000:])
        return done.stdout

    def test_the_recipe_runs(self):
        *preparation, ctest = COMMANDS
        self.shell(*preparation)

        selected = json.loads(self.shell(ctest + " --show-only=json-v1"))["tests"]
        self.assertGreater(len(selected), 20)
        # CTest gives no command for a test whose program has not been built.
        self.assertEqual([test["name"] for test in selected if "command" not in test], [])
        self.assertEqual([test["name"] for test in selected if test["name"].endswith("/list")], [])

        (sizes,) = self.checkout.glob("build/tests/catalogue/*-scenarios")
        (sizes / "sizing-cuda.txt").write_text(SIZING)
        self.shell(f"{ctest} -R '^({'|'.join(RUN_HERE)})$'")
        report = ElementTree.parse(self.checkout / "build" / ctest.split()[-1])
        ran = [case.get("name") for case in report.iter("testcase") if case.get("status") == "run"]
        self.assertEqual(sorted(ran), RUN_HERE)
