"""`gpuvitals.recorder()`, outside pytest."""

import copy
import gc
import os
import sys
import threading
import time
import unittest

from programs import run, scratch
from pytesting import VARIABLES, stored_in

sys.path.insert(0, os.environ["PACKAGES"])
os.environ.pop("GPUVITALS_OUT", None)
import gpuvitals  # noqa: E402


def train(vitals, steps=20, samples=0, seconds=0.0):
    for _ in range(steps):
        with vitals.step(samples):
            time.sleep(seconds)


def threads():
    return len(os.listdir("/proc/self/task"))


class Recording(unittest.TestCase):
    def test_a_result_has_the_figures_and_the_message(self):
        with gpuvitals.recorder() as vitals:
            for _ in range(3):
                with vitals.epoch():
                    for _ in range(4):
                        with vitals.step(10), vitals.input_wait():
                            time.sleep(0.005)
        self.assertIsInstance(vitals, gpuvitals.Recorder)
        result = vitals.judge("input_wait <= 10%", "step_time >= 5 ms")
        self.assertIsInstance(result, gpuvitals.Result)
        self.assertFalse(result)
        self.assertEqual(result.status, "failed")
        self.assertGreater(result.metrics["input_wait"], 50)
        self.assertIsNotNone(result.metrics["epoch_slowdown"])
        self.assertIsNone(result.metrics["memory_after_exit"])
        self.assertIn("starved_input", [found.cause for found in result.findings])
        self.assertRegex(str(result), r"(?m)^! input_wait .* needs <= 10 %")
        with self.assertRaises(AssertionError) as failed:
            vitals.check("input_wait <= 10%", "step_time >= 5 ms")
        self.assertIn(str(result).rstrip(), str(failed.exception))
        self.assertTrue(vitals.check("step_time >= 5 ms"))

    def test_a_closed_recorder_hears_no_more(self):
        with gpuvitals.recorder() as outer:
            with gpuvitals.recorder() as inner:
                train(inner)
            train(outer, samples=1)
        self.assertIsNone(inner.judge().metrics["throughput"])
        self.assertIsNotNone(outer.judge().metrics["throughput"])
        with self.assertRaisesRegex(gpuvitals.Error, "closed"):
            inner.step()

    def test_the_limits_hold_for_each_of_several_loops(self):
        with gpuvitals.recorder() as vitals:
            for steps, seconds in ((3, 0), (12, 0.005), (12, 0), (12, 0.005)):
                gpuvitals.recorder().close()  # the hook forgets its loop, and finds a new one
                train(vitals, steps, seconds=seconds, samples=int(seconds > 0))
        self.assertRegex(str(vitals.judge("throughput <= 200")), "^FAILED +loop 2 of 3")
        self.assertTrue(vitals.judge("step_time <= 60 s"))

    def test_a_loop_is_judged_whole_after_its_steps_were_folded(self):
        with gpuvitals.recorder() as vitals:
            for step in range(50_000):
                with vitals.step(int(step < 10_000)):
                    pass
        self.assertTrue(vitals.judge("throughput >= 1"))

    def test_a_recorder_that_is_dropped_leaves_no_thread_and_no_hook(self):
        before = threads(), len(gc.callbacks)
        for _ in range(20):
            train(gpuvitals.recorder())
        deadline = time.monotonic() + 60
        while threads() > before[0] and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertLessEqual(threads(), before[0])
        self.assertEqual(len(gc.callbacks), before[1])

    def test_recorders_come_and_go_while_other_threads_mark(self):
        with gpuvitals.recorder() as vitals:
            workers = [threading.Thread(target=train, args=(vitals, 2000, 1)) for _ in range(3)]
            for worker in workers:
                worker.start()
            while any(worker.is_alive() for worker in workers):
                with gpuvitals.recorder() as passing:
                    passing.judge()
        self.assertTrue(vitals.check("throughput >= 1"))

    def test_an_exception_passes_through_a_step(self):
        with gpuvitals.recorder() as vitals:
            with self.assertRaises(KeyError), vitals.step():
                raise KeyError
            train(vitals)
        self.assertTrue(vitals.check("step_time <= 60 s"))

    def test_a_forked_child_needs_a_recorder_of_its_own(self):
        with gpuvitals.recorder() as vitals:
            if (child := os.fork()) == 0:
                code = 1
                try:
                    self.assertRaisesRegex(gpuvitals.Error, "fork", vitals.check)
                    with gpuvitals.recorder() as own:
                        train(own, samples=1)
                    code = int(not own.judge("throughput >= 1"))
                finally:
                    os._exit(code)
            self.assertEqual(os.waitpid(child, 0)[1], 0)
        self.assertIsNone(vitals.judge().metrics["step_time"])


class BadInput(unittest.TestCase):
    def test_bad_limits_say_what_is_wrong(self):
        with gpuvitals.recorder() as vitals:
            for limit, why in {
                "": "write one like",
                "step_time < 5 ms": "write one like",
                "steptime <= 5 ms": "names no metric; there are utilization",
                "step_time <= fast": "needs a number in s",
                "step_time <= 5 ms\0 or so": "needs a number in s",
                "input_wait <= 110%": "impossible",
            }.items():
                self.assertRaisesRegex(ValueError, why, vitals.check, limit)
            self.assertRaisesRegex(TypeError, "not list", vitals.check, ["syncs <= 0"])
            self.assertRaisesRegex(ValueError, "-1 samples", vitals.step, -1)
            self.assertRaisesRegex(TypeError, "cannot be copied", copy.copy, vitals)
            self.assertEqual(vitals.judge("syncs <= 1", "syncs >= 2").status, "error")

    def test_a_result_that_cannot_be_stored_is_an_error(self):
        with gpuvitals.recorder(out=f"{__file__}/results") as vitals:
            self.assertRaisesRegex(gpuvitals.Error, "not stored", vitals.check)


class Scripts(unittest.TestCase):
    def test_a_script_stores_under_its_name_and_may_exit_while_recording(self):
        folder = scratch(self)
        script = folder / "train.py"
        script.write_text("import gpuvitals\nvitals = gpuvitals.recorder()\nvitals.check()\n")
        ran = run(sys.executable, "-B", script, env={**VARIABLES, "GPUVITALS_OUT": str(folder)})
        self.assertEqual((ran.returncode, ran.stderr), (0, ""))
        self.assertEqual(list(stored_in(folder)), ["train.py"])
