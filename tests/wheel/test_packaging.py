"""The command that pip puts on PATH, in each layout that installers make, and pip's CMake run."""

import os
import shutil
import time
import unittest

from programs import SOURCE, run, scratch


class Launcher(unittest.TestCase):
    def setUp(self):
        self.folder = scratch(self)

    def command(self, prefix):
        (prefix / "bin").mkdir(parents=True)
        return shutil.copy(os.environ["LAUNCHER"], prefix / "bin/gpuvitals")

    def package(self, parent):
        program = parent / "gpuvitals/bin/gpuvitals"
        program.parent.mkdir(parents=True)
        program.write_text('#!/bin/sh\nprintf "%s|" "$(realpath "$0")" "$@"\nexit 7\n')
        program.chmod(0o755)
        (parent / "gpuvitals/_files.py").touch()
        return program.resolve()

    def test_each_layout(self):
        for number, (scripts, packages) in enumerate(
            [
                (".", "lib/python3.9/site-packages"),
                (".", "lib64/python3.13t/site-packages"),
                (".", "lib/python3.11/dist-packages"),
                (".", "lib/pypy3.10/site-packages"),
                (".", "lib/python"),
                (".", "."),
                ("gpuvitals-1.data", "."),
            ]
        ):
            with self.subTest(packages):
                prefix = self.folder / f"[a]*\\?{number}"
                program = self.package(prefix / packages)
                done = run(self.command(prefix / scripts), "two words", "")
                self.assertEqual((done.stdout, done.returncode), (f"{program}|two words||", 7))

    def test_through_a_link_as_pipx_makes(self):
        program = self.package(self.folder / "venv/lib/python3.12/site-packages")
        (self.folder / "link").symlink_to(self.command(self.folder / "venv"))
        self.assertEqual(run(self.folder / "link").stdout, f"{program}|")

    def test_of_several_pythons_the_one_installed_last(self):
        command = self.command(self.folder)
        for version in ("3.11", "3.9", "3.10"):
            time.sleep(0.02)  # a file's times move in ticks
            program = self.package(self.folder / f"lib/python{version}/site-packages")
            self.assertEqual(run(command).stdout, f"{program}|")

    def test_without_its_package_it_says_so_and_does_not_run_itself(self):
        done = run(self.command(self.folder / "gpuvitals"), timeout=10)
        self.assertEqual(done.returncode, 2)
        self.assertIn("install it again", done.stderr)

    def test_a_program_that_cannot_run_is_named(self):
        self.package(self.folder).chmod(0o644)
        done = run(self.command(self.folder))
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, "cannot run .*gpuvitals/bin/gpuvitals: Permission denied")


class AsPipConfigures(unittest.TestCase):
    def test_missing_libraries_get_one_sentence_and_eigen_is_not_needed(self):
        folder = scratch(self)

        def configure(*hidden):
            settings = ["SKBUILD=2", f"SKBUILD_SCRIPTS_DIR={folder}/s", "GPUVITALS_TESTS=OFF"]
            settings += [f"CMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in hidden]
            flags = ["-UCMAKE_DISABLE_*", *(f"-D{setting}" for setting in settings)]
            return run(os.environ["CMAKE"], "-S", SOURCE, "-B", folder, "-GNinja", *flags)

        done = configure("CUDAToolkit", "Eigen3", "simdjson", "SQLite3")
        self.assertEqual(done.stderr.count("CMake Error"), 1, done.stderr)
        self.assertIn(
            "needs simdjson, SQLite; on Debian or Ubuntu, run: "
            "apt install libsimdjson-dev libsqlite3-dev\n",
            done.stderr,
        )
        done = configure("CUDAToolkit", "Eigen3")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn("gpuvitals-scenarios", (folder / "build.ninja").read_text("utf-8"))
