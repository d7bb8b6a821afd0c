"""Through pipes and files, a watched job behaves as it does alone."""

import json
import os
import random
import signal
import subprocess
from pathlib import Path

from programs import run
from watching import WatchTest, python, state_of, wait_until

COUNTS_SIGNALS = """
import signal, sys
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (got := signal.sigwait(wanted)) != signal.SIGUSR2:
    print(got.name, flush=True)
print("pending:", len(signal.sigpending()))
"""


class Streams(WatchTest):
    def test_binary_input_and_output_pass_unchanged(self):
        data = random.Random(1).randbytes(3 << 20)
        process = self.start(["tee", "/dev/stderr"], "--json")
        self.assertEqual(process.communicate(data), (data, data))
        self.assertEqual((process.returncode, self.result()["epochs"]), (0, []))

    def test_streams_that_share_a_file_keep_their_order(self):
        script = "for i in $(seq 500); do echo o$i; echo e$i >&2; done"
        process = self.start(["sh", "-c", script], "--json", stderr=subprocess.STDOUT)
        wanted = "".join(f"o{i}\ne{i}\n" for i in range(1, 501))
        self.assertEqual(process.communicate()[0].decode(), wanted)

    def test_the_job_gets_our_environment_files_and_signal_mask_and_no_more(self):
        job = ["sh", "-c", "env; ls /proc/self/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status"]
        alone = run("/bin/sh", *job[1:]).stdout
        self.assertEqual(self.watch(job, "--outside").stdout, alone)

        def without_the_hooks(text):
            names = ("GPUVITALS_DETAIL_REPORTS=", "PYTHONPATH=")
            return sorted(line for line in text.splitlines() if not line.startswith(names))

        self.assertEqual(without_the_hooks(self.watch(job).stdout), without_the_hooks(alone))

    def test_a_reader_that_leaves_ends_the_job_as_usual(self):
        process = self.start(["yes"])
        process.stdout.read(10)
        process.stdout.close()
        self.assertEqual(process.wait(60), -signal.SIGPIPE)

    def test_a_closed_standard_output_is_no_obstacle(self):
        done = run("/bin/sh", "-c", '"$@" <&- >&-', "sh", *self.line(["sh", "-c", "exit 5"]))
        self.assertEqual(done.returncode, 5)

    def test_output_flows_while_watch_is_stopped(self):
        process = self.start(["sh", "-c", "echo; read x; head -c 20000000 /dev/zero; read x"])
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        os.write(process.stdin.fileno(), b"\n")
        self.assertEqual(len(process.stdout.read(20_000_000)), 20_000_000)


class Endings(WatchTest):
    def test_the_exit_code_is_the_jobs_even_over_a_failed_limit(self):
        done = self.watch(["sh", "-c", "exit 7"], "--expect", "utilization>=80%")
        self.assertEqual(done.returncode, 7)
        self.assertEqual(self.result()["reason"], "the job exited with code 7")

    def test_a_death_by_signal_is_passed_on(self):
        self.assertEqual(self.watch(["sh", "-c", "kill -9 $$"]).returncode, -signal.SIGKILL)

    def test_each_signal_arrives_once_whether_sent_to_watch_or_its_group(self):
        process = self.start(python(COUNTS_SIGNALS))
        process.stdout.readline()
        status = Path(f"/proc/{process.pid}/status")
        for send in (os.killpg, os.kill):
            for sent in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
                send(process.pid, sent)
                self.assertEqual(process.stdout.readline().decode().strip(), sent.name)
                # Two of a kind that are both pending would count as one.
                wait_until(lambda: "ShdPnd:\t0000000000000000" in status.read_text())
        process.send_signal(signal.SIGUSR2)
        self.assertEqual(process.communicate()[0], b"pending: 0\n")

    def test_after_kill_9_the_job_runs_on_and_a_partial_result_is_left(self):
        process = self.start(["sh", "-c", "read x; seq 200000"])
        (partial,) = wait_until(lambda: list(self.out.glob("*.partial")))
        # A kill by name or command line must find only watch itself.
        for child in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
            self.assertNotIn(b"gpuvitals", Path(f"/proc/{child}/cmdline").read_bytes())
        process.kill()
        wait_until(lambda: state_of(process.pid) == "Z")
        self.assertEqual(len(process.communicate(b"\n")[0].split()), 200000)
        (stored,) = json.loads(run("gpuvitals", "diagnose", "--json", partial).stdout)["runs"]
        self.assertIn("partial", stored["reason"])
        self.assertGreater(stored["metrics"]["peak_host_memory"]["value"], 0)

    def test_a_result_that_cannot_be_stored_does_not_harm_the_job(self):
        script = 'rm -r "$0"; touch "$0"; sleep 1.2; echo done'
        done = self.watch(["sh", "-c", script, str(self.out)])
        self.assertEqual((done.returncode, done.stdout), (2, "done\n"))
        self.assertIn(str(self.out), done.stderr)


class Refusals(WatchTest):
    def test_a_missing_command_is_named(self):
        done = self.watch(["no-such-program", "secret"])
        self.assertEqual(done.returncode, 2)
        self.assertIn("cannot run no-such-program: No such file", done.stderr)
        self.assertEqual(list(self.out.iterdir()), [])

    def test_bad_options_are_refused_before_the_job_starts(self):
        for options, words in [
            (["--expect", "utilization>80"], "is not a limit"),
            (["--expect", "speed>=1"], "names no metric"),
            (["--expect", "cpu_wait<=101%"], "impossible"),
            (["--expect", "run_time<=1s", "--expect", "run_time>=2s"], "impossible"),
            (["--grace", "soon"], "needs a time"),
            (["--for", "1s"], "--pid"),
            (["--pid", "1"], "either"),
        ]:
            with self.subTest(options):
                done = self.watch(["echo", "started"], *options)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn(words, done.stderr)

    def test_a_result_holds_only_the_programs_name(self):
        job = ["/bin/sh", "-c", "echo hunter2; echo hunter2 >&2", "hunter2"]
        self.watch(job, env={"TOKEN": "hunter2"})
        (path,) = self.out.iterdir()
        self.assertNotIn("hunter2", path.read_text())
        self.assertEqual(self.result()["name"], "sh")
