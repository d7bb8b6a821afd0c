"""A leak is named by what holds it, or else by the line that allocates it."""

import textwrap

from hooked import HookTest
from programs import BIN

STEPS = """
    def train(keep):
        for step in range({steps}):
            time.sleep(0.015)
            keep(step)
            optimizer.step()
    def block():
        return b"s3cret" * 200_000  # allocates
    """

SWINGS = """
import random
kept, generator = [], random.Random(1)
def keep(step):
    temporary = b"x" * generator.randrange(33 << 20, 64 << 20)
    time.sleep(0.002)
    kept.append(temporary[:SIZE])  # keeps
train(keep)
"""


class Memory(HookTest):
    def leak(self, source, steps=150):
        result = self.result_of(STEPS.format(steps=steps) + source.replace("\n" + " " * 8, "\n"))
        self.assertNotIn("s3cret", self.stored + self.done.stderr)
        return self.finding(result, "host_memory_leak")

    def test_a_local_variable_beside_one_that_grows_harmlessly(self):
        found = self.leak("""
            def main():
                losses, outputs = [], []
                def keep(step):
                    losses.append(0.5)
                    outputs.append({"rows": [block()]})  # keeps
                train(keep)
            main()
            """)
        self.assert_points_to(found, "variable", "outputs", "keeps")
        self.assertEqual(len(found["where"]), 1)

    def test_one_functions_variables_in_several_calls_are_not_growth(self):
        found = self.leak("""
            import threading
            kept = []
            def nested(depth, innermost):
                buffers = [block() for _ in range(1 + 20 * depth)]
                nested(depth - 1, innermost) if depth else innermost()
            threading.Thread(target=nested, args=(1, threading.Event().wait), daemon=True).start()
            nested(2, lambda: train(lambda _: kept.append(block())))  # keeps
            """)
        self.assertEqual([place["name"] for place in found["where"]], ["kept"])

    def test_an_array_in_a_function_that_the_step_calls_holds_no_leak(self):
        found = self.leak("""
            class ndarray:
                __module__, base = "numpy", None
            kept = []
            def forward(step):
                activations = ndarray()
                activations.nbytes = step << 20
                time.sleep(0.015)
            train(lambda step: (kept.append(block()), forward(step)))
            """)
        self.assertEqual([place["name"] for place in found["where"]], ["kept"])

    def test_a_small_leak_is_possible_if_a_variable_holds_it(self):
        found = self.leak("""
            def evaluate():
                losses = []
                losses.append(0.5)
            losses = []
            train(lambda _: losses.append(block()[:150_000]))  # keeps
            """)
        self.assertEqual(found["certainty"], "possible")
        self.assert_points_to(found, "variable", "losses", "keeps")

    def test_a_leak_far_below_the_swings_breaks_its_limit_and_is_named(self):
        source = STEPS.format(steps=150) + textwrap.indent(SWINGS, "    ")
        limit = ("--expect", "host_memory_growth<=1KiB")
        self.assertEqual(self.result_of(source.replace("SIZE", "0"), *limit)["status"], "passed")
        result = self.watch(self.write(source.replace("SIZE", "8000")), *limit)
        self.assertEqual(result["status"], "failed")
        self.assert_points_to(self.finding(result, "host_memory_leak"), "variable", "kept", "keeps")

    def test_an_attribute_whose_keys_are_the_jobs_data(self):
        found = self.leak("""
            class Monitor:
                __slots__ = ("history",)
                def keep(self, step):
                    self.history["s3cret"].append(block())  # keeps
            monitor = Monitor()
            monitor.history = {"s3cret": []}
            train(monitor.keep)
            """)
        self.assert_points_to(found, "variable", "Monitor.history", "keeps")

    def test_a_cache_without_a_bound(self):
        found = self.leak("""
            import functools
            @functools.cache
            def features(step):
                return block()
            train(features)
            """)
        self.assert_points_to(found, "variable", "features", "def features")

    def test_what_no_variable_holds_has_its_line(self):
        found = self.leak(
            """
            import ctypes, tracemalloc
            def leak_until(tracing):
                while tracemalloc.is_tracing() != tracing and time.monotonic() < end:
                    train(lambda _: ctypes.pythonapi.Py_IncRef(ctypes.py_object(block())))
            end = time.monotonic() + 60
            leak_until(True)
            leak_until(False)
            """,
            steps=5,
        )
        self.assert_points_to(found, "allocation", "allocation", "allocates")

    def test_a_leak_is_told_once_while_the_job_runs(self):
        said = self.folder / "errors.txt"
        job = self.write("""
            kept, end = [], time.monotonic() + 60
            while time.monotonic() < end:
                kept.append(b"x" * (1 << 20))
                time.sleep(0.02)
                optimizer.step()
                if os.path.getsize(sys.argv[1]) > 0:
                    end = min(end, time.monotonic() + 3)
            """)
        self.alone(
            ["/bin/sh", "-c", '"$@" 2>"$0"', said, BIN / "gpuvitals", "watch", "--", *job, said]
        )
        first, *rest = said.read_text().splitlines()
        self.assertRegex(
            first, r"^gpuvitals: host memory leak \(certain\).* Where: kept, .*job.py:"
        )
        self.assertNotIn("gpuvitals: ", "".join(rest))

    def test_the_allocators_books_show_a_leak_on_the_device(self):
        result = self.result_of("""
            for step in range(60):
                torch.books["used"] += 1 << 20
                time.sleep(0.025)
                optimizer.step()
            """)
        self.assertAlmostEqual(result["metrics"]["memory_growth"]["value"], 1 << 20, delta=1 << 16)
        self.finding(result, "memory_leak")
