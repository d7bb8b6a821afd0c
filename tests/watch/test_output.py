"""Wherever its output goes, a watched job can do with it what it could alone."""

import json
import os
import signal
import socket
import subprocess

from watching import TRAINER, WatchTest, python, wait_until


class ToAFile(WatchTest):
    def into(self, path, mode, command, *options):
        with open(path, mode) as log:
            return self.start(command, "--json", *options, stdout=log, stderr=log).wait(60)

    def test_the_job_can_sync_seek_truncate_and_lock(self):
        job = python(
            "import fcntl, os; os.write(1, b'0123456789'); os.fsync(1); os.lseek(2, 2, 0);"
            "fcntl.lockf(1, fcntl.LOCK_EX | fcntl.LOCK_NB); os.write(1, b'x'); os.ftruncate(1, 5)"
        )
        self.assertEqual(self.into(self.folder / "log", "w", job), 0)
        self.assertEqual((self.folder / "log").read_text(), "01x34")

    def test_only_this_jobs_epochs_are_read_from_a_log_that_goes_on(self):
        for _ in range(2):
            self.into(self.folder / "log", "a", [*TRAINER, "healthy"])
            self.assertEqual(len(self.result()["epochs"]), 5)

    def test_a_log_that_is_rotated_is_read_on(self):
        log = self.folder / "log"
        log.write_text("earlier\n" * 100_000)
        self.into(log, "a", ["sh", "-c", ': >"$0"; "$@"', str(log), *TRAINER, "healthy"])
        self.assertEqual(len(self.result()["epochs"]), 5)

    def test_another_jobs_epochs_in_the_same_log_are_not_taken_for_ours(self):
        log = self.folder / "log"
        with log.open("a") as file:
            quiet = self.start(["sh", "-c", "echo up; read x"], "--json", stdout=file)
        wait_until(log.read_text)
        self.into(log, "a", [*TRAINER, "healthy"])
        self.assertIn("same file", self.result()["metrics"]["step_time"]["reason"])
        quiet.communicate(b"\n")
        self.assertEqual(self.result()["epochs"], [])

    def test_the_job_learns_of_a_full_disk(self):
        job = python("import os\ntry: os.write(1, b'x')\nexcept OSError as e: os._exit(e.errno)")
        self.assertEqual(self.into("/dev/full", "w", job), 28)

    def test_the_job_learns_of_a_limit_on_its_files_size(self):
        job = ["sh", "-c", "ulimit -c 0; ulimit -f 1; exec seq 9999"]
        self.assertEqual(self.into(self.folder / "log", "w", job), -signal.SIGXFSZ)

    def test_output_that_is_thrown_away_is_still_read(self):
        self.into("/dev/null", "w", [*TRAINER, "healthy"])
        self.assertEqual(len(self.result()["epochs"]), 5)


class ToAPipe(WatchTest):
    def test_jobs_that_share_a_pipe_or_a_socket_keep_their_lines_whole(self):
        job = (
            "import os, sys\n"
            "for n in range(9000): os.write(1, (sys.argv[1] * (1 + n % 900) + '\\n').encode())"
        )
        wanted = sorted(letter * (1 + n % 900) for letter in "abc" for n in range(9000))
        for reading, writing in (os.pipe(), [end.detach() for end in socket.socketpair()]):
            for letter in "abc":
                self.start([*python(job), letter], stdout=writing)
            os.close(writing)
            with os.fdopen(reading) as pipe:
                self.assertTrue(sorted(pipe.read().splitlines()) == wanted)

    def test_floods_that_share_a_slow_pipe_keep_their_lines_whole_and_in_order(self):
        job = (
            "import os, sys\n"
            "for n in range(3000): os.write(1, f'{sys.argv[1] * (1 + n * 37 % 4000)}\\n'.encode())"
        )
        reading, writing = os.pipe()
        for letter in "abc":
            self.start([*python(job), letter], stdout=writing)
        os.close(writing)
        with os.fdopen(reading, "rb", buffering=0) as pipe:
            lines = b"".join(iter(lambda: pipe.read(1000), b"")).decode().splitlines()
        for letter in "abc":
            wanted = [letter * (1 + n * 37 % 4000) for n in range(3000)]
            self.assertTrue([line for line in lines if line[0] == letter] == wanted)

    def test_a_pipe_that_is_read_only_at_the_end_holds_many_lines(self):
        job = python(
            "import os, time\nfor _ in range(100): os.write(1, b'x\\n'); time.sleep(0.002)"
        )
        process = self.start(job)
        self.assertEqual((process.wait(60), process.stdout.read()), (0, b"x\n" * 100))

    def test_a_flood_that_is_skipped_to_its_end_is_told_of(self):
        process = self.start(["sh", "-c", "echo; read x; yes | head -c 5000000"])
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        os.write(process.stdin.fileno(), b"\n")
        self.assertEqual(len(process.stdout.read(5_000_000)), 5_000_000)
        process.send_signal(signal.SIGCONT)
        self.assertIn(b"printed faster than it could be read", process.communicate()[1])

    def test_epochs_after_a_flood_are_read(self):
        script = 'yes "nothing of interest" | head -c 20000000; "$@"'
        self.start(["sh", "-c", script, "sh", *TRAINER, "healthy"], "--json").communicate()
        self.assertEqual(len(self.result()["epochs"]), 5)

    def test_a_line_without_its_end_is_not_held_back(self):
        process = self.start(["sh", "-c", "printf 'a\\nname? '; read x"])
        self.assertEqual(process.stdout.read(8), b"a\nname? ")

    def test_a_reader_that_has_left_ends_the_job_at_its_first_write(self):
        reading, writing = os.pipe()
        os.close(reading)
        process = self.start(["echo", "lost"], stdout=writing)
        os.close(writing)
        self.assertEqual(process.wait(60), -signal.SIGPIPE)

    def test_the_reader_learns_when_the_job_closes_its_output(self):
        process = self.start(["sh", "-c", "echo all; exec >&-; read x"])
        self.assertEqual((process.stdout.read(), process.poll()), (b"all\n", None))

    def test_a_closed_output_stays_closed(self):
        line = self.line(["sh", "-c", "test -e /proc/$$/fd/1"], ["--json"])
        self.assertEqual(subprocess.call(["sh", "-c", '"$@" >&-', "sh", *line]), 1)
        (path,) = self.out.glob("*.json")
        self.assertEqual(json.loads(path.read_text())["runs"][0]["status"], "error")
