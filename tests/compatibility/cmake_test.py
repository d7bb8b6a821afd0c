"""Every target, function, keyword and option that CMake offers a project."""

import os
import re
import shutil
import unittest

from programs import BIN, SOURCE, run, scratch

PROJECT = SOURCE / "tests/compatibility/project"
FOR_OUR_OWN_BUILD = {"gpuvitals_warnings"}


class CMake(unittest.TestCase):
    def call(self, program, *arguments):
        done = run(shutil.which(program), *arguments)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def configure(self, *settings):
        build = scratch(self)
        self.call("cmake", "-G", "Ninja", "-S", PROJECT, "-B", build, *settings)
        listed = self.call("ctest", "--test-dir", build, "-N", "-L", "baseline")
        self.assertEqual(
            re.findall(r"Test +#\d+: (.+)", listed),
            ["mine/host/jobs/baseline", "mine/cuda/jobs/baseline"],
        )

    def test_as_a_subdirectory(self):
        self.configure()

    @unittest.skipUnless(os.environ["INSTALLS"] == "1", "this build has no install rules")
    def test_installed(self):
        prefix = scratch(self)
        self.call("cmake", "--install", BIN.parent, "--prefix", prefix)
        self.configure(f"-DINSTALLED={prefix}", f"-DWITH_CUDA={os.environ['WITH_CUDA']}")

    def test_the_project_uses_every_public_name(self):
        files = [*SOURCE.glob("cmake/*"), SOURCE / "CMakeLists.txt"]
        text = "".join(path.read_text("utf-8") for path in files)
        patterns = [
            r"option\((\w+)",
            r"(?:function|macro)\((gpuvitals\w+)",
            r"\b(gpuvitals::(?!detail)[a-z]\w*)",
            r"add_custom_target\((gpuvitals-[\w-]+)",
        ]
        offered = {name for pattern in patterns for name in re.findall(pattern, text)}
        for keywords in re.findall(r"cmake_parse_arguments\(PARSE_ARGV \d \w+ (.*)", text):
            offered.update(re.findall(r"\w+", keywords))
        used = re.findall(r"[\w:-]+", (PROJECT / "CMakeLists.txt").read_text("utf-8"))
        self.assertEqual(offered - set(used), FOR_OUR_OWN_BUILD)
