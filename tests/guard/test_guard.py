"""`gpuvitals guard` around one test."""

import json
import signal

from guarding import SOLVER, Case, flowing, place_of

NO_DRIVER = "--fail nvmlInit_v2::9 --fail cudaMalloc"


class Guard(Case):
    def guard(self, *habits, flags=(), **more):
        return flowing(self.gpuvitals("guard", *flags, "--", SOLVER, *habits, **more).stderr)

    def check(self, *habits, flags=(), **more):
        return self.guard(*habits, flags=["--baseline", "kept", *flags], **more)

    def record(self, *habits, flags=(), **more):
        self.check(*habits, flags=["--record", *flags], **more)
        (file,) = (self.folder / "kept").iterdir()
        return file

    def test_a_leak_fails_by_default_and_says_where(self):
        self.assertIn("launches 20", self.guard())
        said = self.guard("leak", code=1)
        self.assertTrue(said.startswith("FAILED: gpuvitals guard on guard-solver"), said)
        self.assertIn("100 B", said)
        self.assertIn(place_of("the leak"), said)

    def test_a_limit_is_on_the_whole_test(self):
        self.guard("talk", flags=["--expect", "syncs<=1"])
        said = self.guard("wait", flags=["--expect", "syncs<=1"], code=1)
        self.assertIn(place_of("the wait in each step"), said)

    def test_more_work_than_the_baseline_fails_and_less_does_not(self):
        self.record()
        self.check()
        self.assertIn(place_of("the single wait"), self.check("wait-once", code=1))
        self.assertIn("relax(float*) is more frequent", self.check("relaunch", code=1))
        self.record("wait", "relaunch")
        self.check()

    def test_more_calls_through_a_helper_name_the_caller_that_added_them(self):
        self.record("helper")
        said = self.check("helper", "helper-again", code=1)
        place = place_of("the second caller")
        self.assertRegex(said, rf"in wait_for_device\(\) at \S+, from main\(\) at \S*{place} ")

    def test_managed_memory_serves_as_either_side_of_a_copy(self):
        self.assertIn("allocations 2", self.guard("managed"))

    def test_a_baseline_is_small_and_the_same_on_any_machine(self):
        text = self.record().read_text()
        self.assertLess(len(text), 1200)
        self.assertEqual(json.loads(text)["runs"][0]["metrics"]["launches"]["value"], 20)
        self.record().unlink()
        other = "--cards 1 --kernel-time 300 --quirk wide"
        self.assertEqual(self.record(machine=other).read_text(), text)

    def test_lines_that_only_moved_do_not_change_the_file(self):
        file = self.record()
        moved = file.read_text().replace('"line":', '"line":10')
        file.write_text("\ufeff" + moved, newline="\r\n")
        saved = file.read_bytes()
        self.check()
        self.assertEqual(self.record().read_bytes(), saved)

    def test_an_allowance_for_a_cache_does_not_hide_a_new_leak(self):
        allowed = ["--expect", "leaked_memory<=1MiB"]
        self.record(flags=allowed)
        self.assertIn(place_of("the leak"), self.check("leak", flags=allowed, code=1))
        self.record("leak", flags=allowed)
        self.check("leak", flags=allowed)

    def test_settings_can_accept_a_rise(self):
        self.record()
        rule = '[[tolerance]]\nname = "guard-*"\nmetric = "syncs"\nat_least = "5"\n'
        (self.folder / "gpuvitals.toml").write_text(rule)
        self.check("wait-once")
        self.check("wait", code=1)

    def test_a_test_that_does_not_pass_keeps_its_ending_and_its_baseline(self):
        file = self.record()
        text = file.read_text()
        self.assertEqual(self.check("fail", "leak", flags=["--record"], code=5), "")
        self.check("abort", flags=["--record"], code=128 + signal.SIGABRT)
        self.check("wait", "leak", flags=["--record"], code=1)
        self.check(machine=NO_DRIVER, flags=["--record"], code=77)
        self.assertEqual(file.read_text(), text)

    def test_what_was_not_seen_is_undecided(self):
        self.assertIn("has no baseline", self.check(code=3))
        self.record()
        said = self.check(machine="--fail cuptiSubscribe", code=3)
        self.assertTrue(said.startswith("UNDECIDED"), said)
        taken = {"CUDA_INJECTION64_PATH": "/opt/profiler.so"}
        self.assertIn("another profiler", self.guard(env=taken, code=3))
        idle = ["guard", "--baseline", "kept", "--name", "guard-solver", "--", "true"]
        self.assertIn("has a baseline", flowing(self.gpuvitals(*idle, code=3).stderr))

    def test_a_test_without_cuda_needs_no_baseline(self):
        for more in ([], ["--record"]):
            done = self.gpuvitals("guard", "--baseline", "kept", *more, "--", "echo", "step 1")
            self.assertEqual((done.stdout, done.stderr), ("step 1\n", ""))
        self.assertFalse((self.folder / "kept").exists())

    def test_without_a_gpu_it_says_so_and_fails_only_if_one_is_needed(self):
        self.record()
        self.assertIn("not guarded", self.check("optional", machine=NO_DRIVER))
        self.check("optional", machine=NO_DRIVER, env={"GPUVITALS_REQUIRE_GPU": "1"}, code=2)
        self.check("optional", machine=NO_DRIVER, flags=["--record"], code=2)

    def test_bad_input_is_named(self):
        file = self.record()
        for broken in ("", "<<<<<<< HEAD\n" + file.read_text(), file.read_text()[:200], "{}"):
            file.write_text(broken)
            self.assertIn(file.name, self.check(code=2))
        self.record()
        self.check()
        self.assertIn("names no metric", self.guard(flags=["--expect", "leeks<=0"], code=2))
        self.assertIn("GPUVITALS_GUARD", self.guard(env={"GPUVITALS_GUARD": "of"}, code=2))
        self.assertEqual(self.guard("leak", env={"GPUVITALS_GUARD": "off"}), "")
