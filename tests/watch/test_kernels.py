"""`watch --kernels` on a CUDA program that knows nothing of it, on the stand-in."""

import json
import os
import resource
import shutil
import stat
import subprocess
from pathlib import Path

from programs import BIN, run
from watching import WatchTest, causes, metric, python, wait_until

UNEDITED = os.environ["UNEDITED"]
LIBRARY = BIN.parent / "lib" / "libgpuvitals.so"
MIB = 1 << 20


def line_of(comment):
    lines = Path(__file__).with_name("unedited.cu").read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if line.endswith(f"// {comment}")]
    return number


def counts(result):
    return [metric(result, name)["value"] for name in ("launches", "syncs", "allocations")]


def leak_in(result):
    (found,) = [f for f in result["findings"] if f["cause"] == "memory_leak"]
    return found


class KernelsTest(WatchTest):
    def trace(self, job, *options, machine="", code=0, **more):
        """`job` is a command, or the arguments of the unedited program."""
        command = [UNEDITED, *job.split()] if isinstance(job, str) else job
        line = self.line(command, ["--kernels", *options])
        self.ran = run("with-stand-in", *machine.split(), *line, **more)
        self.assertEqual(self.ran.returncode, code, self.ran.stderr)
        self.said = " ".join(self.ran.stderr.split())
        return self.result()

    def assert_at(self, where, comment):
        self.assertEqual(Path(where["file"]).name, "unedited.cu")
        self.assertEqual(where["line"], line_of(comment))

    def assert_untraced(self, result, why):
        self.assertEqual(counts(result), [None] * 3)
        self.assertIn(why, metric(result, "launches")["reason"])
        self.assertEqual(self.said.count("kernels were not traced"), 1, self.said)
        self.assertNotEqual(metric(result, "utilization").get("source"), "cupti")


class Counts(KernelsTest):
    def test_each_round_is_counted_and_the_leak_has_its_line(self):
        result = self.trace("leaks")
        self.assertEqual(counts(result), [5, 1, 1])
        self.assertEqual(metric(result, "launches")["unit"], "1/step")
        self.assertEqual(metric(result, "download_bytes")["value"], 4)
        self.assertEqual(metric(result, "leaked_memory")["value"], 200 * MIB)
        self.assertIn("memory_leak", causes(result))
        self.assertEqual(leak_in(result)["where"][0]["name"], "cudaMalloc")
        self.assert_at(leak_in(result)["where"][0], "the leak")

    def test_a_leak_of_a_few_bytes_is_found(self):
        self.assert_at(leak_in(self.trace("leaks-little 20"))["where"][0], "the leak")

    def test_a_leak_of_pinned_memory_has_its_rate_and_its_line(self):
        result = self.trace("leaks-pinned 50", "--expect", "host_memory_growth<=64KiB", code=1)
        self.assertEqual(metric(result, "host_memory_growth")["value"], MIB)
        (found,) = [f for f in result["findings"] if f["cause"] == "host_memory_leak"]
        self.assertIn("pinned memory", found["evidence"])
        self.assert_at(found["where"][0], "the pinned leak")

    def test_healthy_loops_of_other_shapes(self):
        for job in ("healthy", "one-kernel", "graph", "resets", "does-not-wait"):
            with self.subTest(job):
                result = self.trace(job)
                self.assertEqual(counts(result), [5, 1, 0])
                self.assertNotIn("memory_leak", causes(result))

    def test_a_broken_limit_says_where(self):
        result = self.trace("healthy", "--expect", "syncs<=0", "--expect", "launches<=5", code=1)
        syncs, launches = result["checks"]
        self.assert_at(syncs["where"][0], "the sync")
        self.assertTrue(launches["passed"])

    def test_a_second_loop_cannot_hide_from_a_limit(self):
        for job in ("two-loops 20", "two-like-loops 20", "two-like-loops 150"):
            with self.subTest(job):
                (check,) = self.trace(job, "--expect", "allocations<=0", code=1)["checks"]
                self.assert_at(check["where"][0], "the churn")

    def test_memory_that_is_never_freed_is_mentioned_though_it_does_not_grow(self):
        self.assertNotIn("memory_leak", causes(self.trace("leaks-first")))
        self.assertIn("1 MiB of device memory was never freed", self.said)
        limited = self.trace("leaks-first", "--expect", "leaked_memory<=0B", code=1)
        self.assert_at(leak_in(limited)["where"][0], "the leak")
        self.assertNotIn("did not grow", self.said)

    def test_a_finding_fails_the_run_only_if_asked(self):
        self.assertEqual(self.trace("leaks")["status"], "passed")
        self.assertEqual(self.trace("leaks", "--fail-on-finding", code=1)["status"], "failed")
        guessed = self.trace("leaks-once", "--fail-on-finding")
        self.assertEqual(leak_in(guessed)["certainty"], "possible")

    def test_without_steps_there_are_totals_and_leaks(self):
        result = self.trace("once", "--expect", "leaked_memory<=0B")
        self.assertEqual(counts(result), [5, 1, 1])
        self.assertEqual(metric(result, "launches")["unit"], "1/run")
        self.assertRegex(self.said, r"Checked: [^.]*device memory never freed")
        self.assertRegex(self.said, r"Not checked: [^.]*a slowdown")

        result = self.trace("leaks-once", "--expect", "leaked_memory<=0B", code=1)
        self.assertEqual(leak_in(result)["certainty"], "certain")
        self.assert_at(leak_in(result)["where"][0], "the leak")

        result = self.trace("only-leaks 1000")
        self.assertEqual(counts(result), [0, 0, 1001])
        self.assert_at(leak_in(result)["where"][0], "the leak")

    def test_a_free_in_a_late_exit_handler_is_heard(self):
        self.assertEqual(metric(self.trace("frees-last"), "leaked_memory")["value"], 0)

    def test_totals_are_unmeasured_if_work_was_left_running(self):
        result = self.trace("does-not-wait 1")
        self.assertIn("without waiting", metric(result, "launches")["reason"])

    def test_printed_lines_are_the_steps(self):
        pattern = ("--step", r"sweep #\d+")
        for job in ("prints", "prints-late 100"):
            with self.subTest(job):
                self.assertEqual(counts(self.trace(job, *pattern)), [5, 1, 0])
        # Each line has forty rounds, and comes a little after them.
        seldom = self.trace("prints-seldom 30", *pattern)
        self.assertAlmostEqual(counts(seldom)[0], 200, delta=50)
        unmatched = self.trace("prints", "--step", "^epoch")
        self.assertEqual(counts(unmatched), [1000, 200, 1])

    def test_counters_that_come_from_a_buffer_do_not_spoil_the_counts(self):
        script = '"$0" prints-late | sed -u "s/.*#/step /; s/ is.*//"'
        self.assertEqual(counts(self.trace(["sh", "-c", script, UNEDITED])), [5, 1, 0])
        self.assertEqual(counts(self.trace("counts-in-lumps 2000")), [5, 1, 0])

    def test_a_long_job_is_traced_in_windows_whose_gaps_are_not_idle_time(self):
        ran = self.watch([os.environ["FLOOD"], "150"], "--kernels")
        self.assertEqual(ran.returncode, 0, ran.stderr)
        result = self.result()
        self.assertEqual(counts(result), [100, 1, 0])
        self.assertAlmostEqual(metric(result, "utilization")["value"], 90, delta=0.1)
        self.assertAlmostEqual(metric(result, "step_time_p99")["value"], 0.001, delta=1e-5)
        self.assertRegex(" ".join(result["remarks"]), r"traced in [2-4] windows")
        self.assertLess(int(dict(map(str.split, ran.stdout.splitlines()))["traced"]), 2_000_000)

    def test_marks_through_the_c_interface_come_before_all_other_steps(self):
        result = self.trace(
            python(f"""
import ctypes, time
inside = ctypes.CDLL({str(LIBRARY)!r})
inside.gpuvitals_now.restype = ctypes.c_int64
mark = inside.gpuvitals_mark
mark.argtypes = ctypes.c_int, ctypes.c_int64, ctypes.c_int64
assert inside.gpuvitals_version() == 1 and inside.gpuvitals_recording() == 1
for epoch in range(3):
    inside.gpuvitals_begin_epoch()
    for step in range(10):
        begin = inside.gpuvitals_now()
        time.sleep(0.005)
        mark(2, begin, 0)
        mark(99, begin, 0)
        mark(1, begin, 32)
inside.gpuvitals_finish()
import os; os._exit(0)
""")
        )
        self.assertEqual(len(result["epochs"]), 3)
        self.assertGreater(metric(result, "input_wait")["value"], 50)
        self.assertGreater(metric(result, "throughput")["value"], 0)


class Processes(KernelsTest):
    def script(self, script, *options, **more):
        return self.trace(["sh", "-c", script, UNEDITED], *options, **more)

    def test_a_leak_is_found_on_its_own_card_whichever_process_ends_first(self):
        leaks, healthy = 'CUDA_VISIBLE_DEVICES=1 "$0" leaks', '"$0" healthy'
        for script in (
            f"{healthy} & {leaks}; wait",
            f"{leaks} & {healthy} 2000; wait",
            f"{leaks}; {healthy} 2000",
            f"{healthy}; {leaks}",
        ):
            with self.subTest(script):
                result = self.script(script, "--expect", "memory_growth<=1KiB", code=1)
                self.assertEqual(counts(result), [5, 1, 1])
                self.assertEqual(metric(result, "leaked_memory")["value"], 200 * MIB)
                self.assertIn("on device 1", leak_in(result)["evidence"])
                self.assert_at(leak_in(result)["where"][0], "the leak")

    def test_a_program_without_steps_leaves_totals_and_hides_no_growth(self):
        script = '"$0" leaks 20; "$0" once'
        result = self.script(script, "--expect", "memory_growth<=1KiB", code=1)
        self.assertEqual(counts(result), [105, 21, 22])
        self.assertEqual(metric(result, "memory_growth")["value"], MIB)
        self.assertIn("That was in unedited (PID", leak_in(result)["evidence"])

    def test_a_host_leak_is_not_shared_out_among_the_steps_of_others(self):
        result = self.script('"$0" leaks-on-host & "$0" timed 600; wait')
        self.assertGreater(metric(result, "host_memory_growth")["value"], 0.6 * MIB)
        self.assertIn("host_memory_leak", causes(result))

    def test_a_short_process_cannot_hide_from_a_limit(self):
        script = '"$0" leaks 50; "$0" healthy 2000'
        (check,) = self.script(script, "--expect", "allocations<=0", code=1)["checks"]
        self.assertEqual(check["value"], 1)
        self.assert_at(check["where"][0], "the leak")

    def test_what_each_sets_up_and_leaves_behind_is_no_part_of_a_step(self):
        script = 'for i in $(seq 12); do "$0" leaks-first 50; done'
        result = self.script(script, "--expect", "allocations<=0", "--expect", "memory_growth<=0B")
        self.assertEqual(metric(result, "leaked_memory")["value"], 12 * MIB)
        self.assertNotIn("memory_leak", causes(result))

    def test_a_slower_program_after_a_faster_one_is_no_slowdown(self):
        # None has steps enough for a slowdown of its own, which a busy machine could cause.
        script = 'for job in healthy timed; do for i in $(seq 6); do "$0" $job 9; done; done'
        result = self.script(script)
        self.assertEqual(counts(result), [100, 1, 0])
        self.assertIn("too short", metric(result, "epoch_slowdown")["reason"])
        self.assertNotIn("epoch_slowdown", causes(result))

    def test_the_report_says_when_there_are_too_many_to_judge_each(self):
        self.script('for i in $(seq 65); do "$0" healthy 10; done')
        self.assertIn("only the first 64 processes", self.said)


class NoHarm(KernelsTest):
    def test_the_library_exports_only_its_interface_and_links_no_cuda(self):
        def output(*command):
            return subprocess.check_output([*command, LIBRARY], text=True)

        names = output("nm", "-D", "--defined-only", "--format=just-symbols").split()
        self.assertEqual(
            [n for n in names if not n.startswith("gpuvitals_")], ["InitializeInjection"]
        )
        self.assertNotRegex(output("readelf", "-d"), "libcu")

    def test_outside_watch_it_does_nothing(self):
        variables = {"CUDA_INJECTION64_PATH": str(LIBRARY)}
        ran = run("with-stand-in", "--fail", "cuptiSubscribe", UNEDITED, "once", env=variables)
        self.assertEqual((ran.returncode, ran.stderr), (0, ""))

    def test_what_came_before_a_sudden_end_is_kept(self):
        for job, code in (("killed", 128 + 9), ("_exit", 0), ("exec", 0)):
            with self.subTest(job):
                result = self.trace(f"{job} 1000", code=code)
                self.assertEqual(counts(result)[:2], [5, 1])
                self.assertIn("no last report", metric(result, "leaked_memory")["reason"])
                if job != "exec":
                    self.assert_at(leak_in(result)["where"][0], "the leak")

    def test_forks_and_closed_descriptors(self):
        for job in ("forks", "closes-all"):
            with self.subTest(job):
                self.assertEqual(counts(self.trace(job)), [5, 1, 0])

    def test_every_threads_calls_are_heard(self):
        result = self.trace("threads 100", "--step", "^never")
        self.assertEqual(counts(result), [2000, 400, 401])
        self.assertEqual(metric(result, "leaked_memory")["value"], 400 * MIB)

    def test_an_exit_from_a_signal_handler_does_not_hang(self):
        self.assertEqual(self.trace("exits-in-handler", timeout=60)["status"], "passed")

    def test_a_profiler_that_came_first_keeps_cupti(self):
        self.assert_untraced(self.trace("subscribes-first"), "another profiler holds CUPTI")

    def test_launches_whose_records_another_profiler_took_are_unmeasured(self):
        result = self.trace("takes-records")
        self.assert_untraced(result, "no records for some launches")
        self.assertEqual(metric(result, "leaked_memory")["value"], 0)

    def test_a_recorder_that_is_compiled_in_gets_cupti(self):
        result = self.trace([os.environ["EXERCISE"], "cupti"])
        self.assert_untraced(result, "the job took CUPTI")
        self.assertIn('"cupti"', self.ran.stdout)

    def test_each_cupti_call_may_fail(self):
        listed = self.folder / "calls"
        run("with-stand-in", "--list-calls", listed, *self.line([UNEDITED], ["--kernels"]))
        self.result()
        calls = {tuple(line.split()) for line in listed.read_text().splitlines()}
        plans = {
            f"{call}:{nth}{onwards}:{code}"
            for call, nth, *codes in calls
            for code in codes
            for onwards in ("", "+")
            if call.startswith("cupti")
        }
        self.assertGreater(len(plans), 30)
        for plan in sorted(plans):
            with self.subTest(plan):
                result = self.trace("leaks 40", machine=f"--fail {plan}")
                self.assertIn(counts(result), ([5, 1, 1], [None] * 3))
                self.assertIn(metric(result, "leaked_memory")["value"], (40 * MIB, None))
                self.assertEqual(counts(result)[0] is None, "were not traced" in self.said)

    def test_cuptis_troubles_are_named(self):
        for quirk, why in (
            ("dropped-records", "dropped records"),
            ("untimed-records", "no times"),
            ("cupti-fatal", "CUPTI"),
        ):
            with self.subTest(quirk):
                self.assert_untraced(self.trace("healthy", machine=f"--quirk {quirk}"), why)

    def test_the_channel_is_private_and_the_job_outlives_it(self):
        script = 'echo $PPID "$GPUVITALS_DETAIL_REPORTS"; exec "$0" outlives'
        # with-stand-in clears its machine away once its own command has ended.
        line = [
            "sh",
            "-c",
            '"$@" | cat',
            "sh",
            *self.line(["sh", "-c", script, UNEDITED], ["--kernels"]),
        ]
        temporary = self.folder / "tmp"
        temporary.mkdir()
        with subprocess.Popen(
            [BIN / "with-stand-in", *line],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env={**os.environ, "TMPDIR": str(temporary)},
        ) as process:
            watcher, _, path = process.stdout.readline().split()
            self.assertEqual(process.stdout.readline(), "started\n")
            self.assertEqual(stat.S_IMODE(Path(path).stat().st_mode), 0o600)
            os.kill(int(watcher), 9)
            wait_until(lambda: not Path(path).exists())
            self.assertEqual(process.communicate("\n", timeout=60)[0], "done\n")
        self.assertEqual(list(temporary.iterdir()), [])


class BadInput(KernelsTest):
    def test_no_driver(self):
        result = self.trace(["true"], machine="--fail nvmlInit_v2")
        self.assert_untraced(result, "driver")

    def test_no_libcupti(self):
        result = self.trace("healthy", env={"GPUVITALS_CUPTI": str(self.folder / "none.so")})
        self.assert_untraced(result, "no libcupti")

    def test_a_program_that_never_touches_cuda(self):
        result = self.trace(["sh", "-c", "echo hello; exit 3"], code=3)
        self.assertEqual(self.ran.stdout, "hello\n")
        self.assert_untraced(result, "did not use CUDA")
        self.assertIsNone(metric(result, "leaked_memory")["value"])

    def test_another_profilers_variable_is_left_alone(self):
        variables = {"CUDA_INJECTION64_PATH": "/theirs/libtool.so"}
        result = self.trace(["printenv", "CUDA_INJECTION64_PATH"], env=variables)
        self.assertEqual(self.ran.stdout, "/theirs/libtool.so\n")
        self.assert_untraced(result, "another profiler has set CUDA_INJECTION64_PATH")

    def test_a_missing_library(self):
        alone = self.folder / "bin" / "gpuvitals"
        alone.parent.mkdir()
        shutil.copy(BIN / "gpuvitals", alone)
        ran = run("with-stand-in", alone, "watch", "--kernels", "--", UNEDITED, "once")
        self.assertEqual(ran.returncode, 0)
        self.assertIn("libgpuvitals.so is not in", " ".join(ran.stderr.split()))

    def test_no_room_for_files_does_not_end_the_job(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        library = f"import ctypes; print(ctypes.CDLL({str(LIBRARY)!r}).InitializeInjection())"
        ran = self.watch(python(library), "--kernels", preexec_fn=limit)
        self.assertEqual(ran.stdout, "1\n")
        self.assertEqual(ran.stderr.count("File too large"), 1, ran.stderr)
        self.assertEqual([json.loads(p.read_text()) for p in self.out.glob("*.json")], [])

    def test_a_running_process_cannot_be_entered(self):
        ran = run("gpuvitals", "watch", "--kernels", "--pid", os.getpid())
        self.assertEqual(ran.returncode, 2)
        self.assertIn("--kernels needs a command", ran.stderr)
