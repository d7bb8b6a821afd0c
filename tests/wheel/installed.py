"""What a user does after `pip install`. `packaging/check` runs this in a new environment."""

import importlib.metadata
import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import gpuvitals

PACKAGE = Path(*gpuvitals.__path__)
COMMAND = [Path(sys.executable).with_name("gpuvitals")]
MODULE = [sys.executable, "-m", "gpuvitals"]
PROGRAM = [PACKAGE / "bin/gpuvitals"]
DISTRIBUTION = importlib.metadata.distribution("gpuvitals")

JOB = """
import sys, time
for i in range(30):
    time.sleep(0.005)
    print("step", i, flush=True)
open("hook", "w").write(sys.modules["_gpuvitals_hook"].__file__)
"""
TESTS = """
import time

def loop(vitals):
    for _ in range(30):
        with vitals.step():
            time.sleep(0.005)

def test_holds(vitals):
    loop(vitals)
    vitals.check("step_time <= 10 s")

def test_breaks(vitals):
    loop(vitals)
    vitals.check("step_time <= 1 ms")
"""
CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(user CXX)
find_package(gpuvitals REQUIRED COMPONENTS compiled)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE gpuvitals::compiled)
add_custom_target(both ALL COMMAND user COMMAND gpuvitals::cli --version)
"""
CMAKE_SOURCE = """
#include <gpuvitals/vitals.hpp>
int main() {
  gpuvitals::recorder run;
  const auto step = run.step(1);
}
"""


class InScratch(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="gpuvitals é ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def call(self, *command, code=0, **options):
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, encoding="utf-8", timeout=300, **options
        )
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        return done.stdout


class InEachPython(InScratch):
    def test_it_is_installed_here_typed_and_needs_no_package(self):
        self.assertIn(Path(sys.prefix), PACKAGE.parents)
        self.assertTrue((PACKAGE / "py.typed").is_file())
        self.assertIsNone(DISTRIBUTION.requires)
        self.assertIn("Tag: py3-none-", DISTRIBUTION.read_text("WHEEL"))
        for way in (COMMAND, MODULE):
            self.assertEqual(self.call(*way, "--version"), f"gpuvitals {DISTRIBUTION.version}\n")

    def test_watch_loads_the_hook_of_this_package(self):
        self.write("train.py", JOB)
        self.call(*COMMAND, "watch", "--out", "out", "--", sys.executable, "train.py")
        self.assertIn(PACKAGE.resolve(), Path((self.folder / "hook").read_text()).parents)
        (result,) = self.folder.glob("out/*.json")
        self.assertIn("step_time", result.read_text("utf-8"))

    def test_diagnose(self):
        self.write("log", "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB\n")
        self.assertIn('"out_of_memory"', self.call(*COMMAND, "diagnose", "--json", "log"))

    def test_the_fixture(self):
        self.write("test_user.py", TESTS)
        said = self.call(sys.executable, "-m", "pytest", "-rA", code=1)
        self.assertIn("PASSED test_user.py::test_holds", said)
        self.assertRegex(said, r"! step_time .* needs <= 1 ms")

    def inherited(self, way, variables, ignored):
        """What a job gets. It starts in the C locale, which Python would replace."""

        def prepare():
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
            for number in ignored:
                signal.signal(number, signal.SIG_IGN)

        job = ["/bin/cat", "/proc/self/environ", "/proc/self/status"]
        said = self.call(*way, "watch", "--outside", "--", *job, env=variables, preexec_fn=prepare)
        return said.split("\0")[:-1], re.findall(r"Sig(?:Blk|Ign):.*", said)

    def test_a_job_inherits_what_it_would_from_the_program_itself(self):
        for way, ignored in (
            (COMMAND, []),
            (COMMAND, [signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT]),
            (MODULE, [signal.SIGINT]),
        ):
            for variables in ({"odd-name": "1"}, {"LC_CTYPE": "C", "A": ""}):
                with self.subTest(way=way, ignored=ignored, variables=variables):
                    expected = self.inherited(PROGRAM, variables, ignored)
                    self.assertEqual(len(expected[1]), 2)
                    self.assertEqual(self.inherited(way, variables, ignored), expected)

    def test_no_process_stays_between(self):
        job = "sh", "-c", "readlink /proc/$PPID/exe; grep PPid /proc/$PPID/status"
        for way in (COMMAND, MODULE):
            said = self.call(*way, "watch", "--", *job)
            self.assertIn(f"{PROGRAM[0].resolve()}\nPPid:\t{os.getpid()}\n", said)


class InAnyPython(InScratch):
    def test_find_package(self):
        self.write("CMakeLists.txt", CMAKE_PROJECT)
        self.write("user.cpp", CMAKE_SOURCE)
        self.call("cmake", "-Bbuild", "-GNinja", f"-Dgpuvitals_ROOT={gpuvitals.get_include()}/..")
        self.assertIn(f"gpuvitals {DISTRIBUTION.version}", self.call("cmake", "--build", "build"))

    def test_it_has_no_catalogue(self):
        self.assertEqual(os.listdir(PACKAGE / "bin"), ["gpuvitals"])
        self.assertEqual(list(PACKAGE.rglob("*workload*")), [])


class Portable(InScratch):
    def test_it_carries_its_libraries_and_their_licences(self):
        self.assertIn("-manylinux_", DISTRIBUTION.read_text("WHEEL"))
        loaded = re.findall(r"lib(\S+)\.so\S* => (.*)", self.call("ldd", *PROGRAM))
        carried = {name for name, path in loaded if path.startswith(str(PACKAGE))}
        self.assertLessEqual({n for n, _ in loaded} - carried, {"c", "m", "stdc++", "gcc_s", "z"})
        licences = " ".join(os.listdir(PACKAGE / "share/gpuvitals/licences"))
        for name in {"hdf5", "cli11", "simdjson"} | carried:
            self.assertIn(name, licences)


if __name__ == "__main__":
    unittest.main()
