"""A disk that is full or read-only is an error that names the place and the cause."""

from stressing import GPUVITALS, ON_HOST, SUBJECT, Case, with_mounts

READ_ONLY = "mount -t tmpfs -o ro none disk"
FULL = "mount -t tmpfs -o size=4k none disk; head -c 4096 /dev/zero >disk/filler"

STEPS = ["steps", *ON_HOST]
AB = [GPUVITALS, "ab", SUBJECT, SUBJECT]
RECORD = [GPUVITALS, "baseline", "--record", "--repeat", "1"]

# Each command writes to `disk`. Beside it is what it must still say if that fails late.
MEASURING = [
    ([SUBJECT, *STEPS, "--out", "disk"], "1 passed"),
    ([SUBJECT, *STEPS, "--junit", "disk/junit.xml"], "1 passed"),
    ([SUBJECT, *STEPS, "--trace", "disk"], "level"),
    ([GPUVITALS, "watch", "--out", "disk", "--", "echo", "trained"], "trained"),
    ([GPUVITALS, "diagnose", "runs", "--out", "disk"], "peak_memory"),
    ([*AB, "--out", "disk", "--", *STEPS], ""),
    ([*AB, "--markdown", "disk/summary.md", "--", *STEPS], "No regression"),
    ([*RECORD, "disk", SUBJECT, "--", *STEPS], ""),
]
READING = [
    ([GPUVITALS, "compare", "runs", "runs", "--junit", "disk/junit.xml"], "No regression"),
    ([GPUVITALS, "report", "runs", "--out", "disk"], ""),
]


class Disks(Case):
    @classmethod
    def setUpClass(cls):
        cls.read_only, cls.full = with_mounts(READ_ONLY), with_mounts(FULL)

    def setUp(self):
        super().setUp()
        (self.folder / "disk").mkdir()
        self.call(SUBJECT, *STEPS, "--out", "runs")

    def test_a_read_only_one_is_refused_before_anything_runs(self):
        self.prefix = self.read_only
        for command, _ in MEASURING:
            with self.subTest(command):
                done = self.call(*command, code=2)
                self.assertIn("cannot write to disk: Read-only file system", done.stderr)
                self.assertEqual(done.stdout, "")

    def test_a_full_one_keeps_no_half_file_and_the_verdict_is_still_shown(self):
        listing = '"$@" || code=$?; find disk -type f >left; exit $code'
        self.prefix = [*self.full, "sh", "-c", listing, "sh"]
        for command, said in MEASURING + READING:
            with self.subTest(command):
                done = self.call(*command, code=2)
                words = " ".join((done.stdout + done.stderr).split())
                self.assertRegex(words, "disk/.*: No space left on device")
                self.assertIn(said, done.stdout)
                self.assertEqual((self.folder / "left").read_text(), "disk/filler\n")

    def test_a_full_standard_output(self):
        self.prefix = [*self.full, "sh", "-c", '"$@" >disk/output', "sh"]
        for command in (
            [SUBJECT, *STEPS],
            [SUBJECT, *STEPS, "--json"],
            [SUBJECT, "--list"],
            [GPUVITALS, "--help"],
            [GPUVITALS, "diagnose", "runs", "--json"],
            [GPUVITALS, "report", "runs"],
        ):
            with self.subTest(command):
                said = self.call(*command, code=2).stderr
                self.assertIn("cannot write to standard output: No space left on device", said)

    def test_a_temporary_folder_without_room_is_not_blamed_on_the_benchmark(self):
        self.env["TMPDIR"] = "disk"
        for mounts, cause in ((self.read_only, "Read-only"), (self.full, "No space left")):
            self.prefix = mounts
            for command in (AB, [*RECORD, "kept", SUBJECT]):
                with self.subTest(command, cause=cause):
                    said = self.call(*command, "--", *STEPS, code=2).stderr
                    self.assertRegex(said, f"disk.*: {cause}")
