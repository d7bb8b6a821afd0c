"""What watch finds in real processes."""

import os
import subprocess
import unittest

from programs import run
from watching import TRAINER, WatchTest, causes, python, state_of


class OnTheHost(WatchTest):
    def test_a_healthy_job_has_epochs_and_no_cause(self):
        done = self.watch([*TRAINER, "healthy"], "--expect", "step_time<=10s")
        result = self.result()
        self.assertEqual((done.returncode, len(result["epochs"])), (0, 5))
        self.assertEqual(set(causes(result)) - {"host_fallback"}, set())  # true, beside a GPU
        self.assertEqual(list(self.out.iterdir()), [])

    def test_a_slowdown_comes_with_its_epoch_and_what_changed(self):
        done = self.watch([*TRAINER, "crowded"], "--expect", "epoch_slowdown<=2x")
        self.assertEqual(done.returncode, 1)
        found = self.result()["findings"][0]
        self.assertEqual(found["cause"], "epoch_slowdown", done.stderr)
        for words in ("slow in epoch 4", "Host memory grew", "Reads went from"):
            self.assertIn(words, found["evidence"])
        self.assertIn("In Keras: ", found["fix"])
        self.assertGreater(found["cured_step_time"], 0)

    def test_a_limit_on_what_was_not_measured_fails(self):
        self.assertEqual(self.watch(["true"], "--expect", "step_time<=1s").returncode, 1)
        self.assertIn("no progress bar", self.result()["checks"][0]["reason"])

    def test_a_job_without_bars_is_not_cleared(self):
        report = self.watch(["true"]).stderr
        self.assertNotIn("nothing wrong", report)
        self.assertIn("no epochs or steps were seen", report)

    def test_an_orphan_in_a_session_of_its_own_is_named_and_left_alive(self):
        job = ["sh", "-c", "(setsid sleep 60 & echo $!)"]
        process = self.start(job, "--grace", "0.5", "--expect", "memory_after_exit<=0B")
        pid = int(process.stdout.readline())
        self.addCleanup(os.kill, pid, 9)
        process.wait(60)
        result = self.result()
        self.assertEqual(result["findings"][0]["cause"], "memory_held")
        self.assertIn(
            {"gpu": None, "pid": pid, "name": "sleep", "memory": None}, result["processes"]
        )
        self.assertEqual(state_of(pid), "S")

    def test_a_worker_that_leaves_within_the_grace_is_not(self):
        done = self.watch(["sh", "-c", "sleep 0.3 &"], "--expect", "memory_after_exit<=0B")
        self.assertEqual((done.returncode, self.result()["findings"]), (0, []))

    def test_a_childs_reads_count_once(self):
        child = "import time; open('/dev/zero', 'rb').read(100 << 20); time.sleep(0.4)"
        self.watch(["sh", "-c", 'sleep 0.2; "$@"; sleep 0.4', "sh", *python(child)])
        self.assertAlmostEqual(
            self.result()["metrics"]["bytes_read"]["value"] / 2**20, 100, delta=20
        )

    def test_a_child_that_lives_between_two_seconds_is_seen(self):
        child = python("import os, time; kept = b'x' * (64 << 20); time.sleep(0.5); os._exit(0)")
        self.watch(["sh", "-c", 'sleep 1.15; "$@"; true', "sh", *child])
        self.assertGreater(self.result()["metrics"]["peak_host_memory"]["value"], 64 << 20)

    def test_attaching_reads_a_log_file_and_leaves_the_process_running(self):
        with (self.folder / "log").open("w") as log:
            loop = 'while "$@"; do :; done'
            server = subprocess.Popen(
                ["sh", "-c", loop, "sh", *TRAINER, "healthy"], stdout=log, start_new_session=True
            )
        self.addCleanup(server.wait)
        self.addCleanup(os.killpg, server.pid, 9)
        done = run("gpuvitals", "watch", "--pid", server.pid, "--for", "3s")
        self.assertEqual((done.returncode, server.poll()), (0, None))
        self.assertIn("step_time", done.stderr)

    def test_attaching_to_no_process(self):
        done = run("gpuvitals", "watch", "--pid", 2**30)
        self.assertEqual(done.returncode, 2)
        self.assertIn("there is no process", done.stderr)


@unittest.skipUnless(os.environ.get("HAS_CUDA") == "1", "built without the CUDA toolkit")
class OnTheStandIn(WatchTest):
    OPENS_GPU = "import ctypes, os, time; ctypes.CDLL(None).cudaFree(None)\n"

    def watch_with(self, options, command, *own):
        return run("with-stand-in", "--quirk", "leaks-allowed", *options, *self.line(command, own))

    def test_a_gpu_that_vanishes_is_reported_and_the_job_goes_on(self):
        job = python(self.OPENS_GPU + "time.sleep(1); print('done')")
        done = self.watch_with(["--fail", "nvmlDeviceGetUtilizationRates:9+:15"], job)
        self.assertEqual((done.returncode, done.stdout), (0, "done\n"))
        self.assertIn("GPU is lost", done.stderr)
        self.assertEqual(causes(self.result()), ["driver_fault"])

    def test_a_job_that_opens_no_gpu_gets_no_tenants_figures(self):
        self.watch_with(["--tenant", "0"], [*TRAINER, "uneven"], "--expect", "utilization>=0%")
        result = self.result()
        self.assertEqual(result["checks"][0]["reason"], "the job did not open a GPU")
        self.assertEqual(len(result["gpus"]), 2)

    def test_a_busy_worker_beside_an_idle_gpu_is_starved_input(self):
        self.watch_with([], [*TRAINER, "starved"])
        result = self.result()
        self.assertEqual((result["device"], causes(result)), ("stand-in", ["starved_input"]))

    def test_a_short_lived_childs_memory_counts(self):
        child = python(self.OPENS_GPU + "time.sleep(0.5); os._exit(0)")
        self.watch_with([], ["sh", "-c", 'sleep 1.15; "$@"; true', "sh", *child])
        self.assertGreaterEqual(self.result()["metrics"]["peak_memory"]["value"], 500 * 2**20)

    def test_a_forked_worker_that_keeps_the_context_is_named(self):
        job = self.OPENS_GPU + (
            "time.sleep(0.3)\n"
            "if pid := os.fork(): print(pid)\n"
            "else: os.close(1); os.close(2); time.sleep(2)"
        )
        done = self.watch_with([], python(job), "--grace", "0.2")
        result = self.result()
        self.assertIn(f"PID {int(done.stdout)} ", result["findings"][0]["evidence"])
        self.assertGreaterEqual(result["metrics"]["memory_after_exit"]["value"], 500 * 2**20)
