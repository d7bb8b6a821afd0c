"""The fixture on the stand-in, with a CUDA library that Python calls through ctypes."""

from pathlib import Path

from programs import BIN
from pytesting import Session, SuiteTest, line_of, stored_in

SOLVER = Path(__file__).with_name("solver.cu")


class Device(SuiteTest):
    @classmethod
    def setUpClass(cls):
        cls.make_project("device")
        # Kernels that outlast the host's loop, so that a check has to wait for them.
        machine = ["with-stand-in", "--kernel-time", "500"]
        cls.session = Session(cls.project, f"--vitals-out={cls.folder}/out", under=machine)

    def test_counts_are_exact_on_each_device_and_in_each_test(self):
        for test in ("healthy[0]", "healthy[1]", "without_steps", "inside_another", "forks"):
            self.assert_passes(self.session, f"test_{test}")

    def test_a_sync_and_a_leak_have_their_lines(self):
        sync, leak = (f"solver.cu:{line_of(SOLVER, f'// the {what}')}" for what in ("sync", "leak"))
        self.assert_fails(self.session, "test_sync", "cudaMemcpy, 1 a step, in read_back()", sync)
        self.assert_fails(self.session, "test_leak", "memory leak", "1 MiB", leak)
        self.assertNotIn("ffi", self.session.failures["test_sync"])

    def test_the_stand_in_is_not_taken_for_a_gpu(self):
        stored = stored_in(self.folder / "out")
        self.assertEqual({run["device"] for run in stored.values()}, {"stand-in"})

    def test_cupti_is_given_back(self):
        self.assert_passes(self.session, "test_cupti_was_given_back")

    def test_counts_that_were_not_seen_fail(self):
        for test, why in {
            "no_work": "this process gave the GPU no work",
            "beside_a_profiler": "another profiler holds CUPTI",
            "profiler_takes_the_records": "CUPTI gave no records for some launches",
            "without_cupti": "told to leave CUPTI alone",
        }.items():
            self.assert_fails(self.session, f"test_{test}", "is unmeasured", why)

    def test_counts_are_unmeasured_when_cupti_fails(self):
        for trouble, why in {
            "--quirk cupti-fatal": "shut itself down",
            "--quirk dropped-records": "dropped",
            "--fail cuCtxSynchronize": "waiting for the device gave CUDA's error",
        }.items():
            with self.subTest(trouble):
                machine = ["with-stand-in", *trouble.split()]
                session = Session(self.project, "-k", "healthy", under=machine)
                self.assert_fails(session, "test_healthy[0]", why)
                if "--quirk" in trouble:  # after the other, CUDA itself has failed
                    self.assert_fails(session, "test_healthy[1]", why)

    def test_the_fixture_takes_cupti_from_watch(self):
        watch = ["with-stand-in", BIN / "gpuvitals", "watch", "--kernels", "--"]
        (self.project / "early.py").write_text(
            "import ctypes, os\nctypes.CDLL(os.environ['SOLVER']).use_device(0)"
        )
        for cuda_starts_first in ([], ["-p", "early"]):
            session = Session(self.project, "-k", "healthy", *cuda_starts_first, under=watch)
            self.assert_passes(session, "test_healthy[0]")
            self.assert_passes(session, "test_healthy[1]")
            self.assertIn("took CUPTI for a recorder", " ".join(session.said.split()))
