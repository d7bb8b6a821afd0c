"""The runner's verdicts, choices and page. Nothing is timed here."""

import contextlib
import io
import tempfile
import types
import unittest
from pathlib import Path
from unittest import mock

import run
from figures import Figure


class Runner(unittest.TestCase):
    def outcome(self, measure, *arguments):
        """The exit code, output and page, with `measure` as the only benchmark."""
        page = Path(self.enterContext(tempfile.TemporaryDirectory())) / "page.md"
        page.write_text("before\n<!-- toy -->\nold\n<!-- /toy -->\nafter\n")
        with (
            mock.patch.multiple(run, PAGE=page, BENCHMARKS=[run.Benchmark("toy", "a toy", "toy")]),
            mock.patch.dict("sys.modules", toy=types.SimpleNamespace(measure=measure)),
            mock.patch("sys.argv", ["run.py", *arguments]),
            mock.patch("processes.idle_cores", return_value=0),
            contextlib.redirect_stdout(io.StringIO()) as out,
            contextlib.redirect_stderr(io.StringIO()),
        ):
            return run.main(), out.getvalue(), page.read_text()

    def test_a_near_miss_fails_and_does_not_read_as_the_target(self):
        figures = [Figure("a", 0.89996, "x", at_least=0.9), Figure("b", 0, at_most=0)]
        code, out, page = self.outcome(lambda _: figures)
        self.assertEqual(code, 1)
        self.assertRegex(out, r"0\.89996x +\| >= 0\.9x \| missed")
        self.assertIn("1 met, 1 missed, 0 unmeasured", out)
        self.assertIn("old", page)

    def test_a_missing_peer_is_unmeasured_and_leaves_the_page(self):
        code, out, page = self.outcome(lambda _: __import__("absent_peer"), "--update-docs")
        self.assertEqual(code, 0)
        self.assertIn("unmeasured | absent_peer is not installed", out)
        self.assertIn("old", page)

    def test_an_error_keeps_the_figures_before_it(self):
        def measure(_):
            yield Figure("first", 1, at_most=2)
            raise RuntimeError("it broke")

        code, out, page = self.outcome(measure, "--update-docs")
        self.assertEqual(code, 2)
        self.assertRegex(out, r"(?s)first.*met.*error: it broke")
        self.assertIn("old", page)

    def test_only_the_marked_part_of_the_page_is_rewritten(self):
        _, _, page = self.outcome(lambda _: [Figure("a", 12345, "MiB")], "--update-docs")
        self.assertRegex(page, r"^before\n<!-- toy -->\n`ci/run-benchmarks toy` on .*other work:\n")
        self.assertTrue(page.endswith("| a | 12,300 MiB |  |  |  |\n\n<!-- /toy -->\nafter\n"))

    def test_an_unknown_name_is_refused(self):
        with self.assertRaises(SystemExit) as refused:
            self.outcome(lambda _: [], "tyo")
        self.assertEqual(refused.exception.code, 2)

    def test_the_docs_have_a_place_for_each_short_benchmark(self):
        page = run.PAGE.read_text("utf-8")
        for each in run.BENCHMARKS:
            self.assertEqual(f"<!-- /{each.name} -->" in page, not each.long, each.name)
