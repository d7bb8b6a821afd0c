"""The Python hook in real frameworks, and whether our advice is worth what we say."""

import json
import os
import re
from pathlib import Path

from watching import WatchTest, causes

JOBS = Path(__file__).with_name("jobs")
ONE_THREAD = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"


class Jobs(WatchTest):
    def runs(self, job, backend="torch", options=(), code=0):
        python = os.environ["TENSORFLOW_PYTHON" if backend == "tensorflow" else "TORCH_PYTHON"]
        script, *arguments = job.split()
        variables = {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "", "XLA_FLAGS": ONE_THREAD}
        done = self.watch(
            [python, str(JOBS / script), *arguments],
            *options,
            env={**variables, "KERAS_BACKEND": backend},
            cwd=self.folder,
        )
        self.assertEqual(done.returncode, code, done.stderr)
        self.assertNotIn("Python hook", done.stderr)
        (path,) = self.out.glob("*.json")
        runs = json.loads(path.read_text())["runs"]
        path.unlink()
        return runs

    def finding(self, job, cause, name, backend="torch"):
        (result,) = self.runs(job, backend)
        self.assertIn(cause, causes(result))
        (found,) = (one for one in result["findings"] if one["cause"] == cause)
        self.assertEqual([place["name"] for place in found["where"][:1]], [name] if name else [])
        return result, found


class Healthy(Jobs):
    def check(self, job, epochs, fits=1, backend="torch"):
        with self.subTest(job, backend=backend):
            runs = self.runs(job, backend)
            self.assertEqual(
                [(len(run["epochs"]), causes(run)) for run in runs], [(epochs, [])] * fits
            )
            self.assertIn(runs[0]["metrics"]["step_time"]["source"], ("hook", "calls"))

    def test_plain_loops(self):
        for shape in ("accumulation", "two_optimizers", "evaluation", "own_evaluation"):
            self.check(f"plain.py healthy {shape}", 5)
        self.check("plain.py healthy twice", 5, fits=2)
        self.check("plain.py healthy generator", 0)

    def test_trainers(self):
        for trainer in ("lightning", "transformers"):
            self.check(f"trainers.py healthy {trainer}", 4)
        for backend in ("torch", "jax", "tensorflow"):
            self.check("trainers.py healthy keras", 4, backend=backend)

    def test_compiled_steps(self):
        for framework in ("jax", "torch"):
            self.check(f"compiled.py healthy {framework}", 0)


class Places(Jobs):
    def test_what_holds_a_leak(self):
        for job, name in {
            "plain.py leak": "History.by_name",
            "plain.py summed_graphs": "total",
            "trainers.py leak transformers": "Callback.samples",
            "trainers.py leak keras": "Monitor.samples",
            "compiled.py leak jax": "kept",
        }.items():
            with self.subTest(job):
                self.finding(job, "host_memory_leak", name)

    def test_a_sum_of_losses_breaks_a_limit_that_the_healthy_loop_keeps(self):
        limit = ("--expect", "host_memory_growth<=1KiB")
        self.runs("plain.py healthy", options=limit)
        (result,) = self.runs("plain.py summed_losses", options=limit, code=1)
        self.assertEqual(result["findings"][0]["where"][0]["name"], "total")

    def test_the_function_that_grew(self):
        for job in ("plain.py slowdown", "trainers.py slowdown transformers"):
            with self.subTest(job):
                self.finding(job, "epoch_slowdown", "extra_work")

    def test_the_function_that_loads_slowly(self):
        for job in ("plain.py slow_input workers", "plain.py slow_input generator"):
            with self.subTest(job):
                self.finding(job, "starved_input", "decode_slowly")
        self.finding("trainers.py slow_input keras", "starved_input", "decode_slowly", "jax")


class Advice(Jobs):
    """Each job runs as it is, and again with the words of its finding applied."""

    def check(self, job, cause, name, words, copies=False):
        """A save in the background still `copies` the state, and may leave a shorter stall."""

        def pace(result):
            epochs = result["epochs"][1:]
            return sum(epochs) / len(epochs) if epochs else result["metrics"]["step_time"]["value"]

        before, found = self.finding(job, cause, name)
        self.assertIn(words, found["fix"])
        script, fault, *rest = job.split()
        (after,) = self.runs(" ".join([script, f"{fault}+cured", *rest]))
        if saving := re.search(r"save up to ([\d.]+) %", found["fix"]):
            said = float(saving[1])
        else:
            said = 100 * (1 - found["cured_step_time"] / before["metrics"]["step_time"]["value"])
        gained = 100 * (1 - pace(after) / pace(before))
        print(f"\n{job}, {words}: said {said:.0f} %, gained {gained:.0f} %", flush=True)
        if copies:
            # Two processes' paces differ by as much as this gains, so the stalls are compared.
            left = [one["time_lost"] for one in after["findings"] if one["cause"] == cause]
            self.assertLess(sum(left), found["time_lost"] * 2 / 3)
        else:
            self.assertAlmostEqual(gained, said, delta=15)
            self.assertNotIn(cause, causes(after))

    def test_workers_in_pytorch(self):
        self.check("plain.py slow_input", "starved_input", "decode_slowly", "num_workers")

    def test_workers_in_transformers(self):
        job = "trainers.py slow_input transformers"
        self.check(job, "starved_input", "decode_slowly", "dataloader_num_workers")

    def test_workers_in_keras(self):
        self.check("trainers.py slow_input keras", "starved_input", "decode_slowly", "workers=4")

    def test_persistent_workers(self):
        self.check("plain.py restart", "worker_restart", None, "persistent_workers=True")

    def test_freezing_the_set_up(self):
        self.check("plain.py gc_pause", "gc_pause", "train", "gc.freeze()")

    def test_moving_periodic_work(self):
        self.check("plain.py stalls", "uneven_pace", "extra_work", "move it off the loop")

    def test_saving_in_the_background_in_pytorch(self):
        self.check("plain.py checkpoint", "checkpoint_stall", "save", "async_save", copies=True)

    def test_saving_less_often(self):
        settings = {
            "lightning": "every_n_train_steps",
            "transformers": "save_steps",
            "keras": "save_freq",
        }
        for trainer, words in settings.items():
            with self.subTest(trainer):
                job = f"trainers.py checkpoint {trainer}"
                self.check(job, "checkpoint_stall", trainer, words)

    def test_padding_in_jax(self):
        self.check("compiled.py shapes jax", "recompilation", "with_jax", "pad")

    def test_dynamic_shapes_in_pytorch(self):
        self.check("compiled.py shapes torch", "recompilation", "with_torch", "dynamic=True")
