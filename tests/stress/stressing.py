"""What the stress tests share."""

import json
import os
import shutil
import subprocess
import unittest

from programs import BIN, run, scratch

ON_HOST = ["--device", "host"]
SUBJECT, GPUVITALS = "./the subject é", "./gpuvitals"

# Only memory, which is the same in every run, is compared.
TOLERANCES = '[[tolerance]]\nignore = true\n[[tolerance]]\nmetric = "peak_memory"\nignore = false\n'


def with_mounts(script):
    """What to put before a command so that it, and nothing else, sees the script's mounts."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() != 0 else [])]
    probe = [*unshare, "mount", "-t", "tmpfs", "none", BIN]
    tried = subprocess.run(probe, capture_output=True, text=True, check=False)
    if tried.returncode != 0:
        raise unittest.SkipTest(f"this needs a mount namespace: {tried.stderr.strip()}")
    return [*unshare, "sh", "-ec", script + '\nexec "$@"', "sh"]


class Case(unittest.TestCase):
    """The programs, their files and TMPDIR all have spaces and accents in their paths."""

    def setUp(self):
        self.folder = scratch(self)
        shutil.copy(os.environ["SUBJECT"], self.folder / SUBJECT)
        shutil.copy(BIN / "gpuvitals", self.folder)
        (self.folder / "gpuvitals.toml").write_text(TOLERANCES)
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()
        self.env = {"TMPDIR": str(self.temporary)}
        self.prefix = []

    def call(self, *command, code=0):
        done = run("/usr/bin/env", *self.prefix, *command, cwd=self.folder, env=self.env)
        self.assertEqual(done.returncode, code, f"{command}\n{done.stdout}{done.stderr}")
        return done

    def answer(self, *command, code=0):
        return json.loads(self.call(*command, "--json", code=code).stdout)
