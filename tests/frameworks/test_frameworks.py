"""`gpuvitals watch` on real frameworks, on the CPU. ci/check-frameworks runs this."""

import contextlib
import json
import os
import re
import signal
from pathlib import Path

from programs import run
from test_terminal import Terminal
from watching import WatchTest, causes

HERE = Path(__file__).parent
TORCH, TENSORFLOW = os.environ["TORCH_PYTHON"], os.environ["TENSORFLOW_PYTHON"]
os.environ.update(OMP_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="")


class Keras(WatchTest):
    def fit(self, backend, *arguments):
        job = [TORCH if backend == "torch" else TENSORFLOW, str(HERE / "keras_job.py"), *arguments]
        done = self.watch(job, env={"KERAS_BACKEND": backend})
        self.assertEqual(done.returncode, 0, done.stderr)
        return self.result()

    def test_the_slow_epoch_and_the_memory_growth_are_reported(self):
        for verbose in "12":
            with self.subTest(verbose=verbose):
                findings = self.fit("torch", "faulty", "3", verbose)["findings"]
                (found,) = (one for one in findings if one["cause"] == "epoch_slowdown")
                self.assertIn("slow in epoch 3", found["evidence"])
                self.assertIn("Host memory grew", found["evidence"])

    def test_the_healthy_job_has_no_finding(self):
        result = self.fit("torch", "healthy", "3", "1")
        self.assertEqual((len(result["epochs"]), causes(result)), (3, []))

    def test_nor_do_150_epochs_on_tensorflow(self):
        result = self.fit("tensorflow", "healthy", "150", "2")
        self.assertEqual((len(result["epochs"]), result["findings"]), (150, []))


class PyTorch(WatchTest):
    def job(self, variant):
        return [TORCH, str(HERE / "torch_job.py"), variant]

    def check_workers_are_named(self):
        result = self.result()
        for worker in result["processes"]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker["pid"], signal.SIGKILL)
        (found,) = (f for f in result["findings"] if f["cause"] == "memory_held")
        self.assertRegex(found["evidence"], r"PID \d+ \(pt_data_worker\)")
        self.assertIn("In PyTorch: ", found["fix"])

    def test_workers_left_behind_through_a_pipe(self):
        self.assertEqual(self.start(self.job("killed")).wait(300), -signal.SIGKILL)
        self.check_workers_are_named()

    def test_workers_left_behind_on_a_terminal(self):
        terminal = Terminal(self, ["sh", "-c", '"$@"; cat', "sh", *self.line(self.job("killed"))])
        self.assertTrue(re.search("Epoch 3.*█", terminal.until("Wrote")))
        self.check_workers_are_named()

    def test_the_healthy_job_has_no_finding(self):
        self.assertEqual(self.watch(self.job("healthy")).returncode, 0)
        result = self.result()
        self.assertEqual((len(result["epochs"]), causes(result)), (3, []))

    def test_the_straggler_under_torchrun(self):
        torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
        local = ["--master-addr=127.0.0.1", *self.line(self.job("ranks"))]
        done = run(TORCH, *torchrun, *local, env={"GLOO_SOCKET_IFNAME": "lo"})
        self.assertEqual(done.returncode, 0, done.stderr)
        ranks = json.loads(run("gpuvitals", "diagnose", "--json", self.out).stdout)["runs"]
        named = [r["name"] for r in ranks if any(f["cause"] == "straggler" for f in r["findings"])]
        self.assertEqual([name.split(", ")[-1] for name in named], ["rank 1"])


class Torchrun(WatchTest):
    def findings(self, fault):
        launcher = [TORCH, "-m", "torch.distributed.run", "--nproc-per-node=2"]
        job = [*launcher, "--master-addr=127.0.0.1", str(HERE / "torchrun_job.py"), fault]
        self.said = self.watch(job, env={"GLOO_SOCKET_IFNAME": "lo"}).stderr
        result = self.result()
        self.assertEqual([one["rank"] for one in result["ranks"]], [0, 1])
        return {one["cause"]: one["evidence"] for one in result["findings"]}

    def test_no_rank_of_a_healthy_job_is_blamed(self):
        self.assertFalse({"straggler", "hang"} & set(self.findings("healthy")))

    def test_the_slow_rank_is_named_whether_it_works_or_waits(self):
        for fault in ("slow", "waiting"):
            with self.subTest(fault):
                self.assertRegex(self.findings(fault)["straggler"], "^Rank 1 holds")

    def test_the_stuck_rank_is_named_before_the_collective_times_out(self):
        self.assertRegex(self.findings("stuck")["hang"], r"^Rank 1 \(PID \d+\) never arrived")
        self.assertLess(self.said.index("the job hangs. Rank 1"), self.said.index("Timed out"))

    def test_so_is_one_that_loops_once_it_has(self):
        self.assertRegex(self.findings("looping")["hang"], r"^Rank 1 \(PID \d+\) never arrived")
