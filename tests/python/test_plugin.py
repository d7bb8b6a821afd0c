"""The fixture `vitals` and `--vitals-out`, with no GPU."""

import json

from programs import run
from pytesting import PYTEST, SUITES, VARIABLES, Session, SuiteTest, line_of, stored_in

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


class Limits(SuiteTest):
    @classmethod
    def setUpClass(cls):
        cls.make_project("loops")
        cls.session = Session(cls.project, env=NO_GPU)

    def test_a_test_that_does_not_ask_loads_nothing(self):
        self.assert_passes(self.session, "test_that_does_not_ask")

    def test_a_healthy_loop_passes_after_faulty_ones(self):
        self.assert_passes(self.session, "test_healthy")

    def test_a_slow_input_names_its_function(self):
        place = f"tests/test_loops.py:{line_of(SUITES / 'loops.py', '# the slow line')}"
        for test in ("test_slow_input", "test_slow_worker"):
            self.assert_fails(self.session, test, "starved input", "Where: decode", place)

    def test_a_leak_names_its_variable(self):
        self.assert_fails(self.session, "test_leak", "host memory leak", ".history")
        self.assertEqual(self.session.failures["test_leak"].count("Where:"), 1)

    def test_what_is_unmeasured_fails_in_pythons_words(self):
        for metric, advice in {
            "step_time": "with vitals.step():",
            "input_wait": "with vitals.input_wait():",
            "throughput": "vitals.step(batch_size)",
            "syncs": "no GPU was found",
        }.items():
            self.assert_fails(self.session, f"test_blind[{metric}]", "is unmeasured", advice)

    def test_a_bad_limit_is_an_error(self):
        self.assert_fails(self.session, "test_bad_limit", "ValueError", "needs a number in s")

    def test_failures_are_shown_at_the_tests_own_line(self):
        self.assertNotIn("_recorder.py", self.session.said)

    def test_under_watch_both_see_the_steps(self):
        watch = ["gpuvitals", "watch", "--out", self.folder / "watched", "--"]
        session = Session(self.project, "-k", "slow_input or healthy", under=watch)
        self.assert_fails(session, "test_slow_input", "starved input", "decode")
        self.assert_passes(session, "test_healthy")
        slow, healthy = stored_in(self.folder / "watched").values()
        self.assertGreaterEqual(slow["metrics"]["step_time"]["value"], 0.03)
        self.assertGreaterEqual(healthy["metrics"]["step_time"]["value"], 0.01)


class Storing(SuiteTest):
    FILE = "tests/test_endings.py::"
    STATUSES = {
        f"{FILE}test_sizes[1]": "passed",
        f"{FILE}test_sizes[a/b@c]": "passed",
        f"{FILE}test_sizes[\\xe9]": "passed",
        f"{FILE}TestModel::test_twice": "passed",
        f"{FILE}TestModel::test_twice (2)": "passed",
        f"{FILE}test_only_records": "passed",
        f"{FILE}test_moves_away": "passed",
        "by hand": "passed",
        f"{FILE}test_breaks_a_limit": "failed",
        f"{FILE}test_raises": "failed",
        f"{FILE}test_skips": "skipped",
    }

    @classmethod
    def setUpClass(cls):
        cls.make_project("endings")
        cls.out = cls.folder / "out"
        cls.session = Session(cls.project, "--vitals-out", "../out")

    def assert_stored(self, folder, session):
        stored = stored_in(folder)
        statuses = {name: one["status"] for name, one in stored.items()}
        self.assertEqual(statuses, self.STATUSES, session.said)
        self.assertEqual({one["commit"] for one in stored.values()}, {self.commit})

    def test_each_check_and_each_ending_is_stored(self):
        self.assert_stored(self.out, self.session)
        self.assert_passes(self.session, "test_moves_away")
        stored = stored_in(self.out)
        self.assertGreater(
            stored[f"{self.FILE}test_only_records"]["metrics"]["step_time"]["value"], 0
        )
        self.assertEqual(
            stored[f"{self.FILE}test_raises"]["reason"], "the test failed with KeyError"
        )
        self.assertNotIn("patient", json.dumps(stored))

    def test_names_stay_under_xdist_and_another_root(self):
        out = self.folder / "parallel"
        xdist = ["-p", "xdist.plugin", "-n", "2", "--dist", "loadgroup", "--rootdir=tests"]
        self.assert_stored(out, Session(self.project, *xdist, env={"GPUVITALS_OUT": str(out)}))

    def test_compare_and_report_read_them(self):
        compared = run("gpuvitals", "compare", self.out, self.out)
        self.assertEqual(compared.returncode, 1, compared.stderr)
        self.assertIn("test_raises", compared.stdout)
        site = self.folder / "site"
        reported = run("gpuvitals", "report", self.out, "--out", site)
        self.assertEqual(reported.returncode, 0, reported.stderr)
        self.assertIn("test_sizes[a/b@c]", (site / "index.html").read_text())

    def test_nightly_gets_them(self):
        history = self.folder / "history"
        nightly = ["gpuvitals", "nightly", "--history", history, "--start", "--"]
        ran = run(*nightly, *PYTEST, "-k", "only_records", cwd=self.project, env=VARIABLES)
        self.assertEqual(ran.returncode, 0, ran.stderr)
        stored = "".join(path.read_text() for path in history.rglob("*.json"))
        self.assertIn(f"{self.FILE}test_only_records", stored)
        self.assertIn("step_time", stored)

    def test_a_folder_that_cannot_be_made_stops_pytest_at_once(self):
        session = Session(self.project, "--vitals-out=tests/test_endings.py/out")
        self.assertEqual(session.ran.returncode, 4)
        self.assertIn("--vitals-out: cannot make", session.said)
