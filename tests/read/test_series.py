"""Logs are read by their structure: a rising counter, with a duration, a rate or a timestamp."""

import random

from diagnosing import Case, found, value
from programs import run
from samples import drawing, tqdm


def clock(seconds):
    minutes, rest = divmod(10 * 3600 + seconds, 60)
    return f"{int(minutes) // 60 % 24:02}:{int(minutes) % 60:02}:{rest:06.3f}"


def lines(form, paces, every=10, wait=0.0):
    """`paces` are the seconds of a step, for each line."""
    text, total = "", 0.0
    for place, pace in enumerate(paces, 1):
        total += pace * every
        figures = {"n": place * every, "s": pace, "ms": pace * 1e3, "rate": 1 / pace}
        figures |= {"span": pace * every, "total": total, "at": clock(total), "wait": pace * wait}
        text += form.format(**figures) + "\n"
    return text


STEPS = (
    "iter {n}: loss 2.1000, time {ms:.2f}ms, mfu 37.10%",
    "Epoch: [0][{n:4}/5005]\tTime {s:.3f}\tLoss 6.9e+00 (6.9e+00)",
    "03/02 {at} - lib - INFO - Epoch(train) [1][{n:4}/900] eta: 1 day, 2:03:04 time: {s:.4f}",
    " iteration {n:6}/ 9000 | consumed samples: 64 | elapsed time per iteration (ms): {ms:.1f} |",
    "| epoch   1 | {n:5}/ 2983 batches | lr 20.00 | ms/batch {ms:.2f} | loss  7.61",
    "step {n}/900 | loss 3.2 | norm 0.5 | {ms:.2f} ms | 5,120 tok/s",
    "step:{n}/1390 train_time:{total:.1f}s",
    "I0302 {at} 77 solver.cpp:218] Iteration {n} ({rate:.4f} iter/s), loss = 0.3",
    "INFO:tensorflow:loss = 1.2, step = {n} ({span:.3f} sec)",
    "global step {n}: loss = 0.3729 ({s:.3f} sec/step)",
    "Step {n}/9000; acc: 12.0; ppl: 88.1; {total:.1f} sec",
    "[titan] 2026-03-02 {at} - root - INFO - step: {n}  loss: 8.1  tps: 6,123  mfu: 35.9%",
    "2026-03-02T{at}Z update {n} loss=0.5",
    '{{"step": {n}, "loss": 0.5, "train/step_time": {s:.3f}}}',
    "Train: 0 [{n:4}/1251 (  4%)]  Loss: 6.9 (6.9)  Time: {s:.3f}s,  512.00/s  LR: 1.0e-04",
    "INFO Train: [0/300][{n}/1251]\teta 0:10:11 lr 0.000001\ttime {s:.4f}\tloss 6.9 (6.9)",
    "completed step: {n}, seconds: {s:.3f}, TFLOP/s/device: 150.1, loss: 9.1",
    "[step={n}/900] train/Loss=3.1 throughput/device/batches_per_second={rate:.3f}",
    "[  0]  {n} || B: 5.1 | C: 9.2 || ETA: 4 days, 1:02:03 || timer: {s:.3f}",
    " {n}: 1.234, 1.3 avg loss, 0.001000 rate, {span:.3f} seconds, 6400 images",
    "Epoch 1 | iter {n} step 1 | loss train: 1.2, val: n/a | iter time: {ms:.2f} ms",
)

EPOCHS = (
    "Epoch {n}/40, Loss: 1.4000, Val Loss: 1.5000, Time: {s:.2f}s",
    "Epoch {n} took {s:.1f} seconds",
    "Epoch {n} at {total:.1f}s, lr=1e-05",
    "epoch={n} loss=0.3 elapsed={total:.1f}",
    "| end of epoch {n:3} | time: {s:5.2f}s | valid loss 5.5 | valid ppl 250.1",
    "Epoch: {n:02} | Epoch Time: 0m {s:.0f}s\n\tTrain Loss: 0.6\n\t Val. Loss: 0.5",
    "Epoch {n}, loss 0.4\nEpoch time: {ms:.1f} ms\nValidation time: 700.0 ms",
    "Time for epoch {n} is {s} sec",
    "Epoch {n}/9\n{s:.0f}s - loss: 1",
    "Epoch[{n}] Time cost={s:.3f}",
)

PREFIXES = (
    "[rank0]: ",
    "[default0]:",
    "0: ",
    "[1,0]<stdout>:",
    "Mar 02 10:00:00 dev-box python[4242]: ",
    "test-runner-1  | ",
    "[pod/eval-7f9/main] ",
    "test\tRun the tests\t2026-03-02T10:00:00.1234567Z ",
    "(TestWorker pid=4242) ",
    "> ",
)


class Steps(Case):
    def test_each_wording_gives_the_pace_and_the_slowdown(self):
        for form in STEPS:
            with self.subTest(form):
                result = self.one(lines(form, [0.5] * 20))
                self.assertAlmostEqual(value(result, "step_time"), 0.5, places=3)
                self.assertEqual((found(result), result["epochs"]), ({}, []))
                result = self.one(lines(form, [0.5] * 20 + [2.5] * 10))
                self.assertEqual(found(result), {"epoch_slowdown": "certain"})
                self.assertAlmostEqual(value(result, "epoch_slowdown"), 5, places=2)

    def test_an_epoch_includes_the_steps_after_its_last_line(self):
        form = "| epoch {} | {{n}}/ 40 batches | ms/batch {{ms:.2f}} | loss 7.61"
        whole = "".join(lines(form.format(epoch), [0.5] * 3) for epoch in (1, 2, 3))
        self.assertEqual(self.one(whole)["epochs"], [20, 20, 20])
        self.assertEqual(self.one(whole + lines(form.format(4), [0.5] * 2))["epochs"], [20, 20, 20])

    def test_a_prefix_changes_nothing(self):
        bars = "".join(tqdm("", 40, seconds) for seconds in (9, 8, 8)).replace("\r", "\n")
        for prefix in PREFIXES:
            for text, pace in ((lines(STEPS[0], [0.5] * 20), 0.5), (bars, 0.2)):
                with self.subTest(prefix):
                    result = self.one("".join(prefix + line + "\n" for line in text.split("\n")))
                    self.assertAlmostEqual(value(result, "step_time"), pace, places=2)

    def test_ranks_that_lag_are_one_job(self):
        shuffler = random.Random(1)
        for form in ("[rank{}]: " + STEPS[0], STEPS[0]):
            ranks = [lines(form.replace("{}", str(n)), [0.5] * 30).splitlines() for n in range(3)]
            text = ""
            while ranks := [rank for rank in ranks if rank]:
                text += shuffler.choice(ranks).pop(0) + "\n"
            result = self.one(text)
            self.assertEqual((value(result, "step_time"), result["epochs"]), (0.5, []))

    def test_a_second_duration_is_the_wait_for_input(self):
        for form in (
            "iter: {n} total_loss: 1.1 time: {s:.4f} data_time: {wait:.4f}",
            "epoch: [2/80], iter: {n}, reader_cost: {wait:.4f} s, batch_cost: {s:.4f} s, ips: 71.0",
            "Epoch: [0] [{n}/700] eta: 0:10:00 loss: 1.0 (1.1) time: {s:.4f} data: {wait:.4f}",
            "[epoch: 0, iter: {n}] [eta: 1:02:03, time (data): {s:.3f} ({wait:.3f})] l_pix: 0.03",
            "Train Epoch: 0 [{n}/700] Data (t): {wait:.3f} Batch (t): {s:.3f}, Loss: 2.1",
        ):
            with self.subTest(form):
                result = self.one(lines(form, [0.5] * 20, wait=0.8))
                self.assertAlmostEqual(value(result, "input_wait"), 80, places=1)
                self.assertEqual(found(result), {"starved_input": "likely"})
                self.assertEqual(found(self.one(lines(form, [0.5] * 20, wait=0.02))), {})

    def test_a_wait_that_the_time_leaves_out_is_added_to_it(self):
        result = self.one(lines("step {n} time {s:.3f} data_time {wait:.3f}", [0.5] * 9, wait=3))
        self.assertEqual((value(result, "step_time"), value(result, "input_wait")), (2, 75))

    def test_running_means_show_the_steps_that_were_not_printed(self):
        form = "Epoch: [0][{n}/5005] Time {s:.3f} (2.000) Data 0.000 (1.500) Loss 6.9 (6.9)"
        result = self.one(lines(form, [0.5] * 9, every=100))
        self.assertAlmostEqual(value(result, "input_wait"), 75)
        self.assertAlmostEqual(value(result, "step_time"), 2)

    def test_validation_and_downloads_are_not_the_loop(self):
        text = lines("Downloading part {n}/900: 12.5 MB/s, took {span:.1f}s", [90] * 9)
        for epoch in range(3):
            text += lines(f"Epoch: [{epoch}][{{n}}/100] Time {{s:.3f}} Loss 1.5", [0.5] * 10)
            text += lines("Test: [{n}/300] Time {s:.3f} Loss 1.5", [9] * 30)
        result = self.one(text)
        self.assertEqual((value(result, "step_time"), found(result)), (0.5, {}))
        self.assertEqual(result["epochs"], [50, 50, 50])

    def test_a_step_that_includes_an_evaluation_is_no_slowdown(self):
        text = lines(STEPS[0], [0.5] * 24) + "step 250: train loss 1.9, val loss 2.0\n"
        self.assertEqual(found(self.one(text + "iter 250: loss 1.9, time 90000.00ms\n")), {})

    def test_a_rate_alone_shows_the_trend(self):
        result = self.one(
            lines("Batch [{n}] Speed: {rate:.2f} samples/sec", [0.01] * 9 + [0.05] * 5)
        )
        self.assertEqual(found(result), {"epoch_slowdown": "certain"})
        self.assertIsNone(value(result, "step_time"))

    def test_midnight_does_not_stop_the_clock(self):
        result = self.one(lines("{at} step {n} loss 0.5", [300] * 30))
        self.assertEqual((value(result, "step_time"), found(result)), (300, {}))

    def test_the_middle_of_a_long_log_counts(self):
        result = self.one(lines(STEPS[0], [0.1] * 9000 + [0.9] * 4000 + [0.1] * 9000, every=1))
        self.assertAlmostEqual(value(result, "step_time"), 0.1)
        self.assertAlmostEqual(value(result, "epoch_slowdown"), 9, delta=1.5)

    def test_the_note_says_which_lines_were_used(self):
        log = self.save("hello\n\n" + lines(STEPS[0], [0.5] * 12))
        self.assertIn("12 lines like line 3", run("gpuvitals", "diagnose", log).stdout)


class Epochs(Case):
    def test_each_wording(self):
        for form in EPOCHS:
            with self.subTest(form):
                result = self.one(lines(form, [12, 11, 11, 12, 11, 50], every=1))
                self.assertEqual(result["epochs"], [12, 11, 11, 12, 11, 50])
                self.assertEqual(found(result), {"epoch_slowdown": "certain"})
                self.assertIsNone(value(result, "step_time"))

    def test_times_that_grow_are_not_a_running_total(self):
        paces = [14 + 7 * n for n in range(10)]
        self.assertEqual(self.one(lines(EPOCHS[0], paces, every=1))["epochs"], paces)
        text = lines("Epoch {n}, Time: {total:.1f}s", [7] * 10, every=1)
        self.assertEqual(self.one(text)["epochs"], [7] * 10)

    def test_a_table_names_its_columns(self):
        for heading, row in (
            ("epoch  train_loss  valid_loss  time", "{n}  0.51  0.42  00:{s:02.0f}"),
            ("epoch,loss,duration", "{n},0.5,{s:.1f}"),
            ("| Epoch | Loss | Time (s) |", "| {n} | 0.5 | {s:.1f} |"),
        ):
            text = heading + "\n" + lines(row, [12, 11, 11, 50], every=1)
            self.assertEqual(self.one(text)["epochs"], [12, 11, 11, 50], heading)

    def test_a_counter_that_starts_again_is_another_fit(self):
        text = lines(EPOCHS[0], [5, 4, 4], every=1) + lines(EPOCHS[0], [90, 80, 80], every=1)
        runs = self.runs(self.save(text))
        self.assertEqual([one["epochs"] for one in runs], [[5, 4, 4], [90, 80, 80]])


class Bars(Case):
    def test_a_bar_without_brackets_under_a_bare_epoch(self):
        text = ""
        for epoch, took in enumerate(("20.5s", "20.0s", "20.0s", "1:40"), 1):
            rate = 1 if ":" in took else 5
            text += f"   {epoch}/90   11.2G   1.57   640: 100% ━━━━ 100/100 {rate}.0it/s {took}\n"
            text += "   Class  Images  mAP50-95): 100% ━━━━━━ 9/9 4.1it/s 2.2s\n"
        self.assertEqual(self.one(text)["epochs"], [20.5, 20, 20, 100])

    def test_brief_bars_before_the_long_one_prepared_its_data(self):
        text = "".join(tqdm(f"{name}: ", 50, 1) for name in ("news", "wiki", "code"))
        result = self.one(text + "".join(drawing("", n, 9000, n) for n in range(0, 900, 50)))
        self.assertEqual(result["epochs"], [])
        self.assertAlmostEqual(value(result, "step_time"), 1, places=2)

    def test_a_servers_start_is_no_training(self):
        result = self.one(tqdm("Loading shards: ", 8, 16) + tqdm("Capturing graphs: ", 50, 90))
        self.assertEqual((result["epochs"], value(result, "step_time")), ([], None))

    def test_a_bar_of_unknown_length_encloses_nothing(self):
        text = "\rTraining: | | 0/? [00:00<?, ?it/s]"
        for epoch in range(3):
            label = f"Epoch {epoch}: "
            text += tqdm(label, 40, 8) + tqdm("Validation: ", 9, 1) + drawing(label, 40, 40, 9)
        self.assertEqual(len(self.one(text)["epochs"]), 3)


class Nothing(Case):
    def test_the_answer_says_what_was_looked_for(self):
        for text, words in (
            ("It was slow on 3/4 of the days.\n", "rising counter"),
            ("".join(f"step {n}: loss 0.5\n" for n in range(9)), "a time, a rate or a timestamp"),
            (lines("{at} [{n}/900] Linking module", [1] * 9), "no known error message"),
        ):
            done = run("gpuvitals", "diagnose", self.save(text))
            self.assertEqual(done.returncode, 2)
            self.assertIn(words, done.stderr)
            self.assertIn("gpuvitals watch", done.stderr)

    def test_advice_for_a_log_names_no_cpp(self):
        log = self.save(lines(STEPS[0], [0.5] * 12))
        done = run("gpuvitals", "diagnose", log, "--expect", "step_time<=1ms")
        self.assertEqual(done.returncode, 1)
        self.assertNotRegex(done.stdout, r"gv::|run\.wait_for_input")
