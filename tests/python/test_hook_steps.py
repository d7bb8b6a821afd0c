"""The steps, epochs and pauses of loops of several shapes. They sleep, as a host beside its GPU."""

from hooked import HookTest


def value(result, name):
    return result["metrics"][name]["value"]


class Steps(HookTest):
    def test_accumulation_and_a_second_optimizer_make_one_step_of_four_batches(self):
        result = self.result_of("""
            critic, loader = torch.Optimizer(), torch.DataLoader(range(24))
            model = torch.Module()
            model.forward = lambda: time.sleep(0.005) or 1
            for epoch in range(3):
                for index, batch in enumerate(loader):
                    model()
                    if index % 4 == 3:
                        optimizer.step()
                        critic.step()
            """)
        self.assertEqual((len(self.runs), len(result["epochs"])), (1, 3))
        self.assertGreaterEqual(value(result, "step_time"), 0.02)
        steps = sum(result["epochs"][1:]) * value(result, "throughput") / (4 * 8)
        self.assertAlmostEqual(steps, 12, delta=1.5)

    def test_an_evaluation_is_no_epoch_no_stall_and_no_wait_for_input(self):
        result = self.result_of("""
            class Slow(list):
                def __getitem__(self, index):
                    time.sleep(0.03)
            model, loader = torch.Module(), torch.DataLoader(range(24))
            for epoch in range(3):
                for index, batch in enumerate(loader):
                    time.sleep(0.005)
                    optimizer.step()
                    if index in (6, 23):
                        list(torch.DataLoader(Slow(range(6))))
                    if index == 14:
                        model.train(False)
                        time.sleep(0.2)
                        model.train()
            """)
        self.assertEqual(len(result["epochs"]), 3)
        self.assertLess(value(result, "input_wait"), 10)
        self.assertFalse(
            {"uneven_pace", "starved_input"} & {f["cause"] for f in result["findings"]}
        )

    def test_a_second_training_is_a_run_of_its_own(self):
        self.result_of("""
            for pace in (0.002, 0.02):
                optimizer = torch.Optimizer()
                for step in range(40):
                    time.sleep(pace)
                    optimizer.step()
            """)
        self.assertEqual([run["name"] for run in self.runs], ["job.py, fit 1", "job.py, fit 2"])
        self.assertNotIn("epoch_slowdown", [f["cause"] for f in self.runs[1]["findings"]])

    def test_a_server_steps_by_its_calls_and_is_not_slower_for_being_idle(self):
        result = self.result_of("""
            class Model(torch.Module):
                def forward(self, inner=None):
                    return inner() if inner else time.sleep(0.002) or 1
            model, layer = Model(), Model()
            for request in range(100):
                model(layer)
                time.sleep(0.03 if request > 60 else 0)
            """)
        self.assertEqual(result["metrics"]["latency"]["source"], "calls")
        self.assertNotIn("epoch_slowdown", [f["cause"] for f in result["findings"]])

    def test_each_program_of_a_script_is_a_run_however_its_steps_were_found(self):
        job = self.write("""
            model = torch.Module()
            model.forward = lambda: 1
            for step in range(30):
                time.sleep(0.002)
                model() if sys.argv[1] == "calls" else optimizer.step()
            """)
        for order in (["calls", "hook"], ["hook", "calls"]):
            with self.subTest(order):
                self.watch(["sh", "-c", '"$@" {}; "$@" {}'.format(*order), "sh", *job])
                self.assertEqual([r["metrics"]["step_time"]["source"] for r in self.runs], order)

    def test_training_without_an_optimizer_has_no_steps_in_its_evaluations(self):
        result = self.result_of("""
            class Model(torch.Module):
                def forward(self):
                    return time.sleep(0.005) or torch.Tensor()
            model = Model()
            for call in range(300):
                torch.gradients = call % 100 < 60
                model()
            model = Model()  # the best one, loaded for a last test
            for call in range(40):
                model()
            """)
        self.assertEqual(len(self.runs), 1)
        self.assertEqual([f for f in result["findings"] if f["certainty"] != "possible"], [])

    def test_slow_python_is_not_laid_on_the_short_calls_that_let_other_threads_run(self):
        result = self.result_of("""
            def augment():
                end = time.thread_time() + 0.002
                while time.thread_time() < end: pass  # the fault
            def convert():
                time.sleep(0.0001)
            class Rows(list):
                def __getitem__(self, index):
                    for _ in range(10):
                        augment()
                        convert()
            for batch in torch.DataLoader(Rows(range(100))):
                optimizer.step()
            """)
        self.assertEqual(self.finding(result, "starved_input")["where"][0]["name"], "augment")

    def test_nor_is_one_long_call_that_lets_none_run_laid_on_what_follows(self):
        result = self.result_of("""
            def add_up():
                sum(range(4_000_000))  # the fault
            class Rows(list):
                def __getitem__(self, index):
                    add_up()
            for batch in torch.DataLoader(Rows(range(50))):
                time.sleep(0.008)
                optimizer.step()
            """)
        self.assert_points_to(self.finding(result, "starved_input"), "function", "add_up", "fault")

    def test_a_slow_dataset_and_a_slow_generator_name_their_function(self):
        for batches in ("torch.DataLoader(Rows(range(80)))", "generate()"):
            with self.subTest(batches):
                result = self.result_of(f"""
                    def decode():
                        time.sleep(0.02)  # the fault
                    class Rows(list):
                        def __getitem__(self, index):
                            return decode()
                    def generate():
                        for _ in range(80):
                            yield decode()
                    for batch in {batches}:
                        time.sleep(0.002)
                        optimizer.step()
                    """)
                found = self.finding(result, "starved_input")
                self.assert_points_to(found, "function", "decode", "the fault")

    def test_so_does_one_in_a_worker_process(self):
        result = self.result_of("""
            import multiprocessing
            def decode():
                time.sleep(0.025)  # the fault
            def work(queue):
                while True:
                    queue.put(decode())
            queue = multiprocessing.Queue()
            context = multiprocessing.get_context("fork")
            context.Process(target=work, args=[queue], daemon=True).start()
            for step in range(70):
                queue.get()
                optimizer.step()
            """)
        self.assert_points_to(
            self.finding(result, "starved_input"), "function", "decode", "the fault"
        )

    def test_a_slowdown_names_the_function_that_is_new_and_not_what_it_calls(self):
        result = self.result_of("""
            def forward():
                time.sleep(0.008)
            def recompute():
                for _ in range(4):
                    forward()  # the fault
            for step in range(130):
                forward()
                if step >= 90:
                    recompute()
                optimizer.step()
            """)
        found = self.finding(result, "epoch_slowdown")
        self.assert_points_to(found, "function", "recompute", "the fault")

    def test_collections_and_saves_are_causes_with_a_line_and_no_mere_symptom(self):
        result = self.result_of("""
            index = [[k] for k in range(1_500_000)]
            def tidy():
                gc.collect()  # collects
            def keep():
                torch.save(lambda: time.sleep(0.15))  # saves
            for step in range(100):
                time.sleep(0.003)
                if step % 20 == 15:
                    keep()
                if step % 8 == 2:
                    tidy()
                optimizer.step()
            """)
        self.assert_points_to(self.finding(result, "gc_pause"), "function", "tidy", "collects")
        self.assert_points_to(self.finding(result, "checkpoint_stall"), "function", "keep", "saves")
        self.assertNotIn("uneven_pace", [found["cause"] for found in result["findings"]])
