"""kill -9, as from the kernel when memory runs out. tests/watch has the same for `watch`."""

import json
import os
import select
import signal
import subprocess
import time

from stressing import GPUVITALS, ON_HOST, SUBJECT, Case


class Kills(Case):
    def start(self, *command):
        """Returns the process, and handles on the job and its worker once those are waiting."""
        process = subprocess.Popen(
            command, cwd=self.folder, env={**os.environ, **self.env}, stdout=subprocess.PIPE
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        pids = self.folder / "pids"
        while not (pids.exists() and pids.read_text().endswith("\n")):
            self.assertIsNone(process.poll())
            time.sleep(0.01)
        job, worker = (os.pidfd_open(int(pid)) for pid in pids.read_text().split())
        self.addCleanup(os.close, job)
        self.addCleanup(os.close, worker)
        return process, job, worker

    def assert_gone(self, *handles):
        for handle in handles:
            self.assertEqual(select.select([handle], [], [], 60)[0], [handle])

    def reason_after_killing(self, whom):
        runner, job, worker = self.start(SUBJECT, *ON_HOST, "--json")
        signal.pidfd_send_signal({"job": job, "worker": worker}[whom], signal.SIGKILL)
        steps, waits = json.loads(runner.communicate()[0])["runs"]
        self.assertEqual(
            (runner.returncode, steps["status"], waits["status"]), (2, "passed", "error")
        )
        self.assert_gone(job, worker)
        self.assertEqual(list(self.temporary.iterdir()), [])
        return waits["reason"]

    def test_of_the_job(self):
        self.assertIn("the job was ended: Killed", self.reason_after_killing("job"))

    def test_of_its_worker(self):
        self.assertIn("child was ended: Killed", self.reason_after_killing("worker"))

    def test_of_the_supervisor(self):
        runner, job, worker = self.start(SUBJECT, *ON_HOST, "--out", "runs")
        runner.kill()
        self.assert_gone(job, worker)
        (partial,) = (self.folder / "runs").iterdir()
        self.assertEqual(partial.suffix, ".partial")
        (finished,) = json.loads(partial.read_text())["runs"]
        self.assertEqual(finished["status"], "passed")
        self.call(SUBJECT, "steps", *ON_HOST, "--out", "runs")
        self.assertEqual(list(partial.parent.glob("*.partial")), [partial])

    def test_of_ab(self):
        ab, job, worker = self.start(GPUVITALS, "ab", SUBJECT, SUBJECT, "--", "waits", *ON_HOST)
        ab.kill()
        self.assert_gone(job, worker)
