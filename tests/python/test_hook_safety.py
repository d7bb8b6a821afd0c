"""Whatever a job does, and whatever goes wrong with the hook, it runs as it would alone."""

import shutil
import signal
import sys
from unittest import mock

import programs
from hooked import HookTest

LOOP = """
    for batch in torch.DataLoader(range(40)):
        time.sleep(0.01)
        optimizer.step()
    """


class Safety(HookTest):
    def as_alone(self, command, **variables):
        alone = self.alone(command, **variables)
        result = self.watch(command, "--json", **variables)
        seen = [(done.returncode, done.stdout, done.stderr) for done in (self.done, alone)]
        self.assertEqual(*seen)
        return result

    def test_the_job_sees_no_path_thread_or_framework_of_ours(self):
        code = (
            "import sys, threading; print(sys.path, threading.active_count(), "
            "getattr(sys.modules.get('sitecustomize'), '__file__', None), 'torch' in sys.modules)"
        )
        self.as_alone([sys.executable, "-c", code])

    def test_a_child_has_the_jobs_own_switch_interval(self):
        job = self.write("""
            sys.setswitchinterval(0.003)
            end = time.monotonic() + 20
            while sys.getswitchinterval() > 0.002 and time.monotonic() < end:
                time.sleep(0.0005)
            if os.fork() == 0:
                print(round(sys.getswitchinterval(), 6), flush=True)
                os._exit(0)
            os.wait()
            """)
        self.watch(job)
        self.assertEqual(self.done.stdout, "0.003\n")

    def test_a_collection_that_lets_other_threads_run_does_not_crash_it(self):
        job = self.write("""
            gc.callbacks.append(lambda *_: time.sleep(0))
            gc.set_threshold(5)
            def down(depth):
                return down(depth - 1) if depth else time.sleep(0)
            kept, end = [], time.monotonic() + 4
            while time.monotonic() < end:
                down(900)
                kept.append(b"x" * 2000)
            """)
        self.as_alone(job)

    def test_its_own_sitecustomize_runs_and_may_fail(self):
        for source in ("print('mine')", "raise ValueError('mine')"):
            (self.packages / "sitecustomize.py").write_text(source)
            result = self.as_alone(self.write(LOOP))
            self.assertIn("mine", self.done.stdout + self.done.stderr)
            self.assertEqual(result["metrics"]["step_time"]["source"], "hook")

    def test_a_crash_has_the_same_traceback(self):
        if sys.version_info < (3, 11):  # noqa: UP036
            self.skipTest("earlier versions show the frame of a wrapped function")
        for place in ("dataset", "model", "save", "import"):
            with self.subTest(place):
                (self.packages / "jax.py").write_text("1 / 0")
                job = self.write("""
                    class Both(torch.Module):
                        __len__ = lambda self: 1
                        __getitem__ = forward = lambda *_: 1 / 0
                    if sys.argv[1] == "dataset": list(torch.DataLoader(Both()))
                    if sys.argv[1] == "model": Both()()
                    if sys.argv[1] == "save": torch.save(Both())
                    import jax
                    """)
                self.as_alone([*job, place])
                self.assertIn("ZeroDivisionError", self.done.stderr)

    def test_a_sudden_end_keeps_its_code_and_the_steps_before_it(self):
        for ending, code in (("os._exit(7)", 7), ("os.kill(os.getpid(), 9)", -signal.SIGKILL)):
            result = self.as_alone(self.write(LOOP + ending))
            self.assertEqual(self.done.returncode, code)
            self.assertGreaterEqual(result["metrics"]["step_time"]["value"], 0.01)

    def test_workers_of_every_kind_and_a_bare_fork(self):
        job = self.write("""
            import multiprocessing
            if __name__ == "__main__":
                if os.fork() == 0:
                    os._exit(0)
                os.wait()
                for kind in ("fork", "spawn", "forkserver"):
                    with multiprocessing.get_context(kind).Pool(2) as pool:
                        print(pool.map(abs, [-1, -2]))
            """)
        self.as_alone(job)

    def test_an_interrupt_during_a_collection_is_not_lost(self):
        self.result_of("""
            import signal
            index = [[k] for k in range(400_000)]
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.002)
                gc.collect()
                time.sleep(5)
                sys.exit("it was lost")
            except KeyboardInterrupt:
                pass
            """)

    def test_a_signal_that_the_job_blocks_stays_for_it(self):
        self.result_of("""
            import signal
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            os.kill(os.getpid(), signal.SIGUSR1)
            time.sleep(0.1)
            assert signal.sigtimedwait([signal.SIGUSR1], 0)
            """)

    def test_a_look_at_its_variables_keeps_nothing_alive_and_runs_none_of_its_code(self):
        self.result_of("""
            import weakref, _gpuvitals_hook
            class Touchy(list):
                def __getattribute__(self, name): os._exit(3)
                def __len__(self): os._exit(4)
            class Model:
                __dict__ = property(lambda self: os._exit(5))
            def main():
                model, kept = Model(), Touchy()
                alive = weakref.ref(model)
                for _ in range(2):
                    list.append(kept, Model())
                    _gpuvitals_hook.flush()
                del model
                assert alive() is None
            main()
            """)
        self.assertNotIn("could not follow", self.stored)

    def test_nor_does_it_upset_a_profiler_that_is_written_in_python(self):
        self.result_of("""
            import _gpuvitals_hook
            def main():
                kept = 1
                sys.setprofile(lambda *_: _gpuvitals_hook.flush())
                abs(kept)
                sys.setprofile(None)
                assert kept == 1
            main()
            """)

    def test_a_changed_framework_costs_only_that_part_and_the_result_says_so(self):
        result = self.as_alone(
            self.write("\n    torch.books['used'] = 1" + LOOP), CHANGED_VERSION="1"
        )
        self.assertGreaterEqual(result["metrics"]["step_time"]["value"], 0.01)
        self.assertIsNone(result["metrics"]["input_wait"]["value"])
        for part in ("PyTorch's loaders", "PyTorch's allocator"):
            self.assertIn(f"could not follow {part} (AttributeError)", self.stored)

    def test_an_isolated_python_is_said_to_be_unseen(self):
        self.as_alone([sys.executable, "-I", "-c", "import time; time.sleep(1.5)"])
        self.assertIn("the Python hook did not see the job", self.stored)

    def test_so_is_a_job_under_a_broken_hook(self):
        copy = self.folder / "copy"
        shutil.copytree(programs.BIN.parent / "lib/gpuvitals", copy / "lib/gpuvitals")
        (copy / "bin").mkdir()
        shutil.copy(programs.BIN / "gpuvitals", copy / "bin")
        with mock.patch.object(programs, "BIN", copy / "bin"):
            self.as_alone(self.write(LOOP + "time.sleep(1)"))
        self.assertIn("the Python hook did not see the job", self.stored)

    def test_outside_leaves_the_environment_as_it_is(self):
        self.watch(["env"], "--outside")
        self.assertEqual(self.done.stdout, self.alone([shutil.which("env")]).stdout)
        both = programs.run("gpuvitals", "watch", "--outside", "--kernels", "--", "true")
        self.assertEqual(both.returncode, 2)
