"""The stored format, and that nothing damages a stored result."""

import json
import os
import resource
import signal
import subprocess

import jsonschema
from made_up import Case, build_loader
from programs import SOURCE, run

SCHEMA = json.loads((SOURCE / "results/schema.json").read_text())


class Format(Case):
    def test_every_version_has_a_sample_that_still_opens(self):
        for version in range(1, SCHEMA["properties"]["version"]["const"] + 1):
            sample = SOURCE / f"results/samples/version-{version}.json"
            rows = self.answer("compare", sample, sample)["comparisons"]
            stored = {
                (each["name"], name): metric["value"]
                for each in json.loads(sample.read_text())["runs"]
                for name, metric in each["metrics"].items()
                if metric["value"] is not None
            }
            self.assertEqual({(row["name"], row["metric"]) for row in rows}, set(stored))
            for row in rows:
                value = stored[row["name"], row["metric"]]
                self.assertAlmostEqual(row["candidate"], value, delta=1e-6 * (1 + abs(value)))

    def test_the_reference_runs_keep_to_the_schema_and_name_their_device(self):
        paths = list((SOURCE / "results/reference").glob("*.json"))
        self.assertTrue(paths)
        failed = set()
        for path in paths:
            content = json.loads(path.read_text())
            jsonschema.validate(content, SCHEMA)
            self.assertEqual(
                {each["device"].split(":")[0] for each in content["runs"]},
                {path.name.split("-")[0]},
            )
            failed |= {each["name"] for each in content["runs"] if each["status"] == "failed"}
        reported = self.answer("report", SOURCE / "results/reference")["failed"]
        self.assertEqual({each["name"] for each in reported}, failed)


class Writers(Case):
    def setUp(self):
        super().setUp()
        self.command = (
            os.environ["PIPELINE"],
            "train",
            "--device",
            "host",
            "--set",
            "rounds=10",
            "--data",
            build_loader(self.folder),
            "--out",
            self.folder / "runs",
        )

    def assert_stored(self, count):
        answer = self.answer("report", "runs")
        self.assertEqual((answer["files"], answer["left_out"]), (count, []))

    def test_twenty_at_once_all_keep_to_the_schema(self):
        writers = [subprocess.Popen(self.command, stdout=subprocess.DEVNULL) for _ in range(20)]
        self.assertEqual([writer.wait() for writer in writers], [0] * 20)
        self.assert_stored(20)
        jsonschema.validate(json.loads(next(self.folder.glob("runs/*.json")).read_text()), SCHEMA)

    def test_a_writer_that_is_killed_or_out_of_room_leaves_the_pages_whole(self):
        self.assertEqual(run(*self.command).returncode, 0)
        self.gpuvitals("report", "runs", "--out", "runs/site")

        def pages():
            return {path: path.read_bytes() for path in self.folder.glob("runs/site/**/*.html")}

        # At the limit on a file's size, a write either kills the writer or fails as on a full disk.
        for action, code in ((signal.SIG_DFL, -signal.SIGXFSZ), (signal.SIG_IGN, 2)):

            def limit(action=action):
                signal.signal(signal.SIGXFSZ, action)
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

            before = pages()
            self.gpuvitals("report", "runs", "--out", "runs/site", code=code, preexec_fn=limit)
            self.assertEqual(pages(), before)
            self.assert_stored(1)
