"""A call that fails while the net trains is reported under its own name, and nothing leaks."""

import os
import unittest

from programs import run

CALLS = {
    "cudaMalloc": [1],
    "cudaMallocHost": [1, 2],
    "cudaMemcpyAsync": [1, 4, 6],  # the weights, a batch, a loss
    "cudaLaunchKernel": [1, 20],
    "cudaEventCreateWithFlags": [1, 2],
    "cudaEventRecord": [1, 2],
    "cudaEventSynchronize": [1],
    "cudaStreamWaitEvent": [1, 3],
    "cudaDeviceSynchronize": [1, 2],
    "cudnnCreate": [1],
    "cudnnSetStream": [1],
    "cudnnBackendCreateDescriptor": [1, 9],
    "cudnnBackendSetAttribute": [1, 30],
    "cudnnBackendGetAttribute": [1, 2, 3, 4, 5],
    "cudnnBackendFinalize": [1, 5, 6],
    "cudnnBackendExecute": [1, 8],
}


# The first step takes 14 launches and 5 convolutions. The next two are captured.
TUNED = "a tuned net*"
TUNED_CALLS = {
    "cudaStreamBeginCapture": [1, 2],
    "cudaLaunchKernel": [20],
    "cudnnBackendExecute": [8],
    "cudaGraphInstantiate": [1, 2],
    "cudaGraphLaunch": [1, 4],
}


def train(failure, test="a few steps*", **options):
    program = os.environ["PROGRAM"], f"--test-case={test}"
    done = run("with-stand-in", "--fail", failure, *program, **options)
    return done.returncode, done.stdout + done.stderr


class Errors(unittest.TestCase):
    def check_failures(self, calls, test):
        for failure in (f"{call}:{nth}" for call, turns in calls.items() for nth in turns):
            with self.subTest(failure):
                code, said = train(failure, test)
                # The pool turns the first into its own, more telling error.
                call = failure.split(":")[0]
                cause = "out of memory" if call == "cudaMalloc" else rf"{call}( of \w+)? failed"
                self.assertRegex(said, f"THREW exception: .*{cause}")
                self.assertEqual(code, 1, said)

    def test_each_failure_names_its_call(self):
        self.check_failures(CALLS, "a few steps*")

    def test_a_failure_in_or_around_a_capture_names_its_call(self):
        self.check_failures(TUNED_CALLS, TUNED)

    def test_steps_after_the_captures_launch_nothing_but_their_graph(self):
        code, said = train("cudaLaunchKernel:43+,cudnnBackendExecute:16+", TUNED)
        self.assertEqual(code, 0, said)

    def test_tuning_that_cudnn_cannot_plan_is_left_out(self):
        for quirk in ("no-fusion", "no-nhwc"):
            with self.subTest(quirk):
                program = os.environ["PROGRAM"], f"--test-case={TUNED}"
                done = run("with-stand-in", "--quirk", quirk, *program)
                self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
                self.assertIn(" 1 passed", done.stdout)

    def test_another_algorithm_serves_when_the_heuristics_or_a_plan_fail(self):
        # cuDNN unloads a library on this path, whose one leak then has no name to suppress it by.
        unchecked = {"LSAN_OPTIONS": "detect_leaks=0"}
        for nth in (7, 8):
            with self.subTest(nth):
                code, said = train(f"cudnnBackendFinalize:{nth}", "a second-choice*", env=unchecked)
                self.assertEqual(code, 0, said)

    def test_a_card_without_code_says_what_to_build(self):
        code, said = train("cudaLaunchKernel::222")
        self.assertRegex(said, "UnsupportedPtxVersion.*CMAKE_CUDA_ARCHITECTURES")
        self.assertEqual(code, 1, said)

    def test_no_algorithm_at_all_is_an_error(self):
        code, said = train("cudnnBackendFinalize:8+")
        self.assertRegex(
            said, "has no algorithm on this GPU for 4 filters over 3x2x5x6: .*INTERNAL_ERROR"
        )
        self.assertEqual(code, 1, said)

    def test_the_self_test_reports_an_error_and_goes_on(self):
        code, said = train("cudnnBackendExecute", "the self-test*")
        self.assertIn("self_test/convolution_forward: cudnnBackendExecute failed", said)
        self.assertIn("self_test/soft_placement: cudnnBackendExecute failed", said)
        self.assertNotIn("self_test/relu_pool", said)
        self.assertEqual(code, 1, said)
