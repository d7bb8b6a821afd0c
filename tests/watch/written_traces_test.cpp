// The rules, on traces in which every time is known.

#include <doctest/doctest.h>

#include <gpuvitals/detail/judge/causes/straggler.hpp>
#include <gpuvitals/detail/judge/judge.hpp>

using namespace gpuvitals;
using namespace gpuvitals::detail;

namespace {

constexpr timestamp ms = millisecond;

/// Writes a loop in which the host and the device take turns, unless `beside` says otherwise.
struct script {
  explicit script(busy_source source = busy_source::cupti) { run.facts.busy_from = source; }

  void pass(span_kind kind, timestamp length, const char* name = "") {
    beside(kind, length, name);
    time += length;
  }

  void beside(span_kind kind, timestamp length, const char* name = "") {
    run.spans.push_back(
        {.kind = kind, .begin = time, .end = time + length, .name = run.name_index(name)});
    if (kind == span_kind::input_wait) run.facts.input_probed = true;
  }

  /// `step` gets the epoch, and the step within it.
  template <class Step>
  result train(const Step& step) {
    for (int e = 0; e < 5; ++e) {
      const timestamp epoch_begin = time;
      for (int s = 0; s < 20; ++s) {
        const timestamp begin = time;
        step(e, s);
        run.spans.push_back({.kind = span_kind::step, .epoch = e, .begin = begin, .end = time});
      }
      run.spans.push_back(
          {.kind = span_kind::epoch, .epoch = e, .begin = epoch_begin, .end = time});
    }
    return judge_trace(run, {});
  }

  void raise(gauge what, double by) {
    const series* total = run.find(what, 0);
    run.add(what, 0, time, by + (total != nullptr ? total->points.back().last : 0));
  }

  trace run;
  timestamp time = second;
};

std::string causes_of(const result& run) {
  std::string all;
  for (const finding& found : run.findings) {
    append_item(all, found.cause + (found.certainty == certainty::possible ? "?" : ""), " ");
  }
  return all;
}

double cured_ms(const result& run, std::size_t index = 0) {
  return run.findings.at(index).cured_step_time.value() * 1e3;
}

result rank_with(int number, std::initializer_list<std::pair<const char*, double>> metrics,
                 bool mpi = false) {
  result rank{.parameters = {{"rank", std::to_string(number)}}};
  if (mpi) rank.parameters.emplace_back("mpi", "yes");
  for (const auto& [name, value] : metrics) rank.metrics.push_back({name, value});
  return rank;
}

std::string verdicts(std::vector<result> ranks) {
  add_straggler(ranks);
  std::string all;
  for (const result& rank : ranks) all += "[" + causes_of(rank) + "]";
  return all;
}

}  // namespace

TEST_CASE("a sync costs the gap after it, but no more than the wait could hide") {
  for (const timestamp host : {2 * ms, 9 * ms}) {
    script loop;
    const result run = loop.train([&](int, int) {
      loop.beside(span_kind::synchronization, 4 * ms);
      loop.pass(span_kind::kernel, 4 * ms);
      loop.time += host;
    });
    CHECK(causes_of(run) == "sync_stall");
    CHECK(cured_ms(run) == doctest::Approx(host == 2 * ms ? 4 : 9));
  }
}

TEST_CASE("a long wait with work still queued, or one before a pause, is no sync stall") {
  script loop;
  CHECK(causes_of(loop.train([&](int, int step) {
          loop.beside(span_kind::synchronization, step == 19 ? 4 * ms : 3 * ms);
          loop.pass(span_kind::kernel, 4 * ms);
          if (step == 19) loop.time += 100 * ms;
        })) == "uneven_pace");
}

TEST_CASE("allocating is churn only if it goes on after the warm-up") {
  for (const bool always : {true, false}) {
    script loop;
    const result run = loop.train([&](int epoch, int) {
      if (always || epoch == 0) loop.pass(span_kind::allocation, 3 * ms);
      loop.pass(span_kind::kernel, 2 * ms);
    });
    CHECK(causes_of(run) == (always ? "allocator_churn" : ""));
    if (always) CHECK(cured_ms(run) == doctest::Approx(2));
  }
}

TEST_CASE("a small batch is short kernels with short gaps, seen one by one") {
  const auto launching = [](busy_source source, timestamp kernel) {
    script loop{source};
    return loop.train([&](int, int) {
      for (int i = 0; i < 10; ++i) {
        loop.time += 15 * microsecond;
        loop.pass(span_kind::kernel, kernel * microsecond);
      }
    });
  };
  const result run = launching(busy_source::cupti, 5);
  CHECK(causes_of(run) == "small_batch");
  CHECK(run.findings.at(0).evidence.starts_with("A step launches 10 kernels and copies of 5 us"));
  CHECK(cured_ms(run) == doctest::Approx(0.05));
  CHECK(causes_of(launching(busy_source::cupti, 200)).empty());
  CHECK(causes_of(launching(busy_source::stream, 5)).empty());
}

TEST_CASE("a pageable upload counts only where no kernel hides it") {
  const auto uploading = [](span_role role, bool hidden) {
    script loop;
    return loop.train([&](int, int) {
      loop.beside(span_kind::copy, 2 * ms);
      loop.run.spans.back().role = role;
      loop.time += hidden ? 0 : 2 * ms;
      loop.pass(span_kind::kernel, 3 * ms);
    });
  };
  const result run = uploading(span_role::pageable_upload, false);
  CHECK(causes_of(run) == "pageable_copy");
  CHECK(cured_ms(run) == doctest::Approx(3));
  CHECK(causes_of(uploading(span_role::pageable_upload, true)).empty());
  CHECK(causes_of(uploading(span_role::upload, false)).empty());
}

TEST_CASE("storage is slow if its reader is blocked or in the kernel, and not if it is decoding") {
  for (const gauge spent : {gauge::disk_wait, gauge::cpu_time, gauge::user_time}) {
    const bool decodes = spent == gauge::user_time;
    script loop;
    const result run = loop.train([&](int, int) {
      loop.pass(span_kind::input_wait, 8 * ms);
      loop.pass(span_kind::kernel, 2 * ms);
      loop.raise(gauge::disk_bytes, mebi);
      loop.raise(spent, 0.008);
      loop.raise(decodes ? gauge::cpu_time : gauge::user_time, decodes ? 0.008 : 0);
    });
    CHECK(causes_of(run) == (decodes ? "starved_input" : "starved_input slow_storage"));
  }
}

TEST_CASE("CPU time is not put down to reading unless the kernel's part of it is known") {
  script loop;
  const result run = loop.train([&](int, int) {
    loop.pass(span_kind::input_wait, 8 * ms);
    loop.pass(span_kind::kernel, 2 * ms);
    loop.raise(gauge::disk_bytes, mebi);
    loop.raise(gauge::cpu_time, 0.008);
  });
  CHECK(causes_of(run) == "starved_input");
}

TEST_CASE("a steady wait for input is not credited with another cause's slowdown") {
  script loop;
  const result run = loop.train([&](int epoch, int) {
    loop.pass(span_kind::input_wait, 3 * ms);
    loop.pass(span_kind::kernel, (epoch < 4 ? 9 : 60) * ms);
  });
  REQUIRE(causes_of(run) == "epoch_slowdown starved_input?");
  CHECK(cured_ms(run, 1) == doctest::Approx(60));
  CHECK(run.findings[1].fix.starts_with("load in the background"));
}

TEST_CASE("a process that was too short to sample has no figure for its activity") {
  script loop;
  loop.run.facts.recorded_by = origin::watch;
  loop.run.facts.mpi_process = 7;
  const result run = loop.train([&](int, int) { loop.pass(span_kind::kernel, ms); });
  const measurement* const active = run.find("cpu_active");
  CHECK((active == nullptr || !active->value));
}

TEST_CASE("a slowdown that begins with reads from disk is put down to them") {
  script loop;
  const result run = loop.train([&](int epoch, int) {
    loop.pass(span_kind::input_wait, epoch >= 3 ? 18 * ms : 0);
    loop.pass(span_kind::kernel, 2 * ms);
    loop.raise(gauge::disk_bytes, epoch >= 3 ? mebi : 0);
    loop.raise(gauge::disk_wait, epoch >= 3 ? 0.017 : 0);
  });
  REQUIRE(causes_of(run) == "epoch_slowdown starved_input slow_storage");
  CHECK(run.findings[0].evidence.find("Reads from disk went from 0 B to 1 MiB") !=
        std::string::npos);
  CHECK(run.findings[2].fix.ends_with("A step would take about 2 ms, not 20 ms."));
}

TEST_CASE("a slowdown spent waiting for a CPU is only a guess at the job's fault") {
  script loop;
  CHECK(causes_of(loop.train([&](int epoch, int) {
          loop.pass(span_kind::kernel, epoch >= 3 ? 8 * ms : 2 * ms);
          loop.raise(gauge::run_queue_wait, epoch >= 3 ? 0.006 : 0);
        })) == "epoch_slowdown?");
}

TEST_CASE("a worker restart needs both new processes and a slow start") {
  const auto restarting = [](double workers, timestamp wait) {
    script loop;
    return causes_of(loop.train([&](int, int step) {
      loop.pass(span_kind::input_wait, step == 0 ? wait : 0);
      loop.raise(gauge::processes_started, step == 0 ? workers : 0);
      loop.pass(span_kind::kernel, 10 * ms);
    }));
  };
  CHECK(restarting(4, 300 * ms).find("worker_restart") != std::string::npos);
  CHECK(restarting(0, 300 * ms) == "starved_input");
  CHECK(restarting(4, ms).empty());
}

TEST_CASE("findings are ranked by the time that they lose") {
  for (const bool input_is_worse : {true, false}) {
    script loop;
    const result run = loop.train([&](int, int) {
      loop.pass(span_kind::input_wait, input_is_worse ? 4 * ms : 3 * ms);
      loop.pass(span_kind::allocation, input_is_worse ? 3 * ms : 4 * ms);
      loop.pass(span_kind::kernel, 2 * ms);
    });
    CHECK(causes_of(run) ==
          (input_is_worse ? "starved_input allocator_churn" : "allocator_churn starved_input"));
  }
}

TEST_CASE("what ended the run comes first, and three guesses last") {
  result run;
  for (const double lost : {1, 4, 2, 3}) {
    add_finding(run.findings, {.cause = exact_text(lost), .time_lost = lost});
  }
  add_finding(run.findings, {.cause = "held", .certainty = certainty::certain});
  add_finding(run.findings, {.cause = "slow", .certainty = certainty::likely, .time_lost = 0.5});
  add_finding(run.findings, {.cause = "out_of_memory", .certainty = certainty::certain});
  CHECK(causes_of(run) == "out_of_memory slow held 4? 3? 2?");
}

TEST_CASE("the straggler is the slowest rank, or in lockstep the one that is waited for") {
  const auto pair_by = [](const char* metric, double first, double other, bool mpi = false) {
    return verdicts({rank_with(0, {{metric, first}, {"step_time", 1}}, mpi),
                     rank_with(1, {{metric, other}, {"step_time", 1}}, mpi)});
  };
  CHECK(pair_by("step_time", 1, 2) == "[][straggler]");
  CHECK(pair_by("step_time", 1, 1.1) == "[][]");
  CHECK(pair_by("rank_wait", 5, 40) == "[straggler][]");
  CHECK(pair_by("input_wait", 0, 40) == "[][straggler]");
  CHECK(pair_by("utilization", 60, 99) == "[straggler][]");
  CHECK(pair_by("utilization", 30, 60) == "[][]");
  CHECK(pair_by("cpu_active", 100, 30, true) == "[][straggler]");
  CHECK(pair_by("cpu_active", 100, 30) == "[straggler?][]");
  CHECK(verdicts({rank_with(0, {{"step_time", 9}}), rank_with(1, {})}) == "[][]");
}
