"""`watch --step`, and what a run with no finding says that it checked."""

from watching import WatchTest, causes, metric, python

LOOP = """
import time
kept = []
for sweep in range(60):
    time.sleep(0.02)
    {body}
    print("warming", flush=True)
    print("\\x1b[1mresidual\\x1b[0m is 0.5, and falling", flush=True)
"""


class Steps(WatchTest):
    def test_matching_lines_are_steps_and_show_a_leak(self):
        job = python(LOOP.format(body="kept.append(b'x' * (2 << 20))"))
        ran = self.watch(job, "--step", r"^residual is [\d.]+,", "--fail-on-finding")
        self.assertEqual(ran.returncode, 1, ran.stderr)
        result = self.result()
        self.assertGreater(metric(result, "step_time")["value"], 0.015)
        self.assertAlmostEqual(metric(result, "host_memory_growth")["value"] / 2**20, 2, delta=0.5)
        self.assertIn("host_memory_leak", causes(result))

    def test_lines_that_give_no_steps_say_why(self):
        for code, why in (
            ("print('done')", "no line"),
            ("print('sweep')", "only one line"),
            ("import os; os.write(1, b'sweep\\n' * 200)", "all at once"),
        ):
            with self.subTest(why):
                self.assertEqual(self.watch(python(code), "--step", "sweep").returncode, 0)
                self.assertIn(why, metric(self.result(), "step_time")["reason"])

    def test_a_bad_pattern_is_named_and_the_job_runs(self):
        ran = self.watch(["echo", "hello"], "--step", "step (")
        self.assertEqual((ran.returncode, ran.stdout), (0, "hello\n"))
        self.assertEqual(ran.stderr.count("--step 'step (' is no regular expression"), 1)

    def test_nothing_wrong_says_what_was_not_checked(self):
        said = " ".join(self.watch(["true"]).stderr.split())
        self.assertRegex(said, r"Not checked: [^.]*never freed\.\s+Reason:[^.]*--kernels")
        self.assertNotRegex(said, r"Checked: [^.]*(slowdown|idle)")
