"""Makes the GPU bundle, moves it, and runs it on the host device."""

import json
import re
import runpy
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import unittest
from pathlib import Path

from programs import BIN, SOURCE, run, scratch

MAKE = SOURCE / "ci/make-gpu-bundle"
NO_PYTHON = {"PYTHON": "/nonexistent/python"}


def unpack(out):
    """The archive's files, by their path below its one folder."""
    (archive,) = out.glob("*.tar.gz")
    with tarfile.open(archive) as packed:
        files = [member for member in packed if member.isfile()]
        return {m.name.split("/", 1)[1]: packed.extractfile(m).read().decode() for m in files}


class Verdicts(unittest.TestCase):
    """What the stages of Python jobs make of a result, where it is right and where it is not."""

    def faults(self, variant, *findings, on_gpu=True, mode="hook", value=1):
        script = runpy.run_path(str(SOURCE / "ci/gpu-bundle/watch_jobs.py"))
        setting = script["Setting"](on_gpu, mode)
        result = {
            "metrics": {name: {"value": value} for name in setting.metrics()},
            "findings": [
                {"cause": cause, "certainty": "likely", "where": [{"name": name}]}
                for cause, name in findings
            ],
        }
        return "; ".join(setting.faults(variant, result))

    def test_the_cause_and_its_own_name_are_needed(self):
        self.assertEqual(self.faults("leaking", ("memory_leak", "train.kept_features")), "")
        self.assertIn("should find memory_leak", self.faults("leaking"))
        elsewhere = ("memory_leak", "x"), ("gc_pause", "kept_features")
        self.assertIn("should name kept_features", self.faults("leaking", *elsewhere))
        self.assertEqual(self.faults("leaking", *elsewhere, mode="outside"), "")
        self.assertEqual(
            self.faults("leaking", ("host_memory_leak", "kept_features"), on_gpu=False), ""
        )

    def test_a_healthy_job_is_measured_and_has_no_finding(self):
        self.assertEqual(self.faults("healthy"), "")
        self.assertIn("should find nothing", self.faults("healthy", ("gc_pause", "x")))
        self.assertIn("syncs is unmeasured", self.faults("healthy", mode="kernels", value=None))

    def test_waits_must_be_found_where_they_can_be_seen(self):
        self.assertEqual(self.faults("reading"), "")
        self.assertIn("should find sync_stall", self.faults("reading", mode="kernels"))


class Bundle(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="gpuvitals é ")
        cls.addClassCleanup(folder.cleanup)
        made = Path(folder.name) / "made"
        subprocess.run([MAKE, made, BIN.parent], check=True)
        cls.bundle = made.rename(made.with_name("moved: here"))

    def with_scenarios_replaced(self, script):
        """A copy of the bundle whose scenario program is that shell script."""
        copy = scratch(self) / "bundle"
        shutil.copytree(self.bundle, copy)
        (copy / "bin/gpuvitals-scenarios").write_text(f"#!/bin/sh\n{script}\n")
        return copy

    def test_runs_on_its_own_libraries_and_leaves_one_archive_and_one_log(self):
        out = scratch(self) / "new folder"
        arguments = [out, "--device", "host", "--only", "self-test,preallocation/healthy"]
        done = run(self.bundle / "run", *arguments, env=NO_PYTHON, cwd="/")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(sorted(path.suffix for path in out.iterdir()), [".gz", ".log"])
        files = unpack(out)
        self.assertEqual(files["log.txt"], next(out.glob("*.log")).read_text())
        self.assertIn("This ran on the host device", files["log.txt"])

        loaded = dict(re.findall(r"(\S+) => (.+) \(", files["libraries.txt"]))
        bundled = {path.name for path in self.bundle.glob("lib/*.so*")}
        self.assertTrue(any("deflate" in name for name in bundled & loaded.keys()))
        for name, path in loaded.items():
            if name in bundled:
                self.assertRegex(path, rf"/tmp\.\w+/bundle/lib/{re.escape(name)}$")
            else:
                self.assertRegex(
                    name, r"^lib(c|m|dl|rt|util|pthread|resolv|stdc\+\+|gcc_s|cu\w+)\."
                )

        stored = [name for name in files if name.startswith(("self-test/", "catalogue/"))]
        results = [json.loads(files[name]) for name in stored]
        statuses = {one["name"]: one["status"] for result in results for one in result["runs"]}
        self.assertEqual(statuses["self_test/training"], "passed")
        self.assertEqual(statuses["preallocation/healthy"], "passed")
        self.assertEqual(len([name for name in files if name.startswith("traces/")]), 1)

    def test_only_the_chosen_stages_run_and_those_without_a_gpu_say_so(self):
        bundle = self.with_scenarios_replaced("echo ran")
        out = scratch(self)
        done = run(
            bundle / "run", out, "--device", "host", "--only", "orphan", "--only", "self-test"
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        summary = unpack(out)["log.txt"].split("== summary\n")[1]
        self.assertRegex(summary, r"^self-test .* passed\norphan +skipped: it needs a GPU\n$")

    def test_repeats_are_compared_with_each_other(self):
        """With a program that gives one stored result each time."""
        made = scratch(self)
        real = run("gpuvitals-scenarios", "memory_leak/healthy", "--device", "host", "--out", made)
        self.assertEqual(real.returncode, 0, real.stdout + real.stderr)
        bundle = self.with_scenarios_replaced(f'cp "{made}"/*.json "$7/$$.json"')
        out = scratch(self)
        done = run(bundle / "run", out, "--device", "host", "--only", "repeat")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"step_time .* 0.0 % apart")
        self.assertIn("five, in turns     {0: 11}", done.stdout)
        self.assertEqual(len([name for name in unpack(out) if "repeat/runs/" in name]), 20)

    def test_the_hook_and_the_package_work_from_the_bundle(self):
        bundle = self.with_scenarios_replaced("")
        hooked = "import sys; sys.exit('_gpuvitals_hook' not in sys.modules)"
        watch = [bundle / "bin/gpuvitals", "watch", "--", sys.executable, "-c", hooked]
        done = run(*watch)
        self.assertEqual(done.returncode, 0, done.stderr)
        recording = "import gpuvitals; gpuvitals.recorder().close(); print(gpuvitals.__file__)"
        done = run(sys.executable, "-c", recording, env={"PYTHONPATH": str(bundle / "python")})
        self.assertEqual(
            done.stdout.strip(), str(bundle / "python/gpuvitals/__init__.py"), done.stderr
        )

    def test_is_small_and_holds_nothing_of_nvidias(self):
        files = [path for path in self.bundle.rglob("*") if path.is_file()]
        self.assertLess(sum(path.stat().st_size for path in files), 48 * 2**20)
        nvidias = ("libcudart", "libcudnn", "libcupti", "libcuda.", "libnvidia")
        self.assertEqual([path for path in files if path.name.startswith(nvidias)], [])

    def test_goes_on_after_a_crash(self):
        bundle = self.with_scenarios_replaced(
            'case "$*" in *--self-test*) kill -SEGV $$;; esac; echo catalogue ran; exit 1'
        )
        out = scratch(self)
        done = run(bundle / "run", out, "--device", "host", env=NO_PYTHON)
        self.assertEqual(done.returncode, 2)
        log = unpack(out)["log.txt"]
        self.assertRegex(
            log, r"self-test .* ERROR: exit code 139\nhardware .*\ncatalogue .* FAILED\n"
        )
        self.assertIn("catalogue ran", log)

    def test_an_interruption_stops_the_stage_and_keeps_what_there_is(self):
        bundle = self.with_scenarios_replaced("echo begun; exec sleep 200")
        out = scratch(self)
        command = [bundle / "run", out, "--device", "host"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
            self.assertIn("begun\n", iter(running.stdout.readline, ""))
            running.send_signal(signal.SIGTERM)
            running.communicate(timeout=60)
        self.assertEqual(running.returncode, 2)
        self.assertRegex(unpack(out)["log.txt"], "catalogue +not run")

    def test_bad_usage_is_refused(self):
        occupied = scratch(self)
        (occupied / "precious").write_text("mine")
        for program, arguments, cause in [
            (MAKE, [], "usage"),
            (MAKE, [occupied, BIN.parent], "is not empty"),
            (MAKE, [occupied / "new", occupied], "has not been built"),
            (self.bundle / "run", [], "usage"),
            (self.bundle / "run", [occupied, "--device", "tpu"], "--device tpu"),
        ]:
            with self.subTest(cause):
                done = run(program, *arguments)
                self.assertEqual(done.returncode, 2)
                self.assertIn(cause, done.stderr)
        self.assertEqual([path.name for path in occupied.iterdir()], ["precious"])
