// The rules that read what the Python hook records.

#include <doctest/doctest.h>

#include <gpuvitals/detail/judge/judge.hpp>
#include <gpuvitals/detail/judge/parse_check.hpp>
#include <gpuvitals/detail/record/own_memory.hpp>
#include <gpuvitals/detail/trace/trace.hpp>

namespace hooked {
namespace {

using namespace gpuvitals;
using namespace gpuvitals::detail;

/// Writes a loop on the CPU, with times in milliseconds.
struct loop {
  loop() {
    run.facts.recorded_by = origin::watch;
    run.facts.steps_from = step_source::hook;
  }

  void work(int time, const std::string& stack = "main\tjob.py\t1\n") {
    run.python.profile.add(stack, stack_activity::loop, now + time * millisecond / 2,
                           time * millisecond);
    now += time * millisecond;
  }

  void pause(gauge what, int time) {
    const series* total = run.find(what, 1);
    const double before = total != nullptr ? total->points.back().last : 0;
    run.add(what, 1, now, before);
    run.add(what, 1, now += time * millisecond, before + time / 1000.0);
  }

  void end_step() {
    run.spans.push_back({.kind = span_kind::step, .begin = std::exchange(begin, now), .end = now});
  }

  [[nodiscard]] std::string causes() const {
    std::string all;
    for (const finding& found : judge_trace(run, {}).findings) {
      if (found.certainty != certainty::possible) all += found.cause + " ";
    }
    return all;
  }

  trace run;
  timestamp now = second, begin = second;
};

TEST_CASE("a doubling counts only if waiting for a core was measured and does not explain it") {
  const auto causes = [](int slow_steps, std::optional<int> queued) {
    loop job;
    for (int step = 0; step < 200; ++step) {
      const bool slow = step >= 100 && step < 100 + slow_steps;
      job.work(slow ? 80 - queued.value_or(0) : 40);
      if (queued) job.pause(gauge::run_queue_wait, slow ? *queued : 0);
      job.end_step();
    }
    return job.causes();
  };
  CHECK(causes(100, 0) == "epoch_slowdown ");
  CHECK(causes(100, 30).empty());
  CHECK(causes(100, std::nullopt).empty());
  CHECK(causes(60, 0).empty());  // it does not last
}

TEST_CASE("on a machine that is crowded throughout, more work is still the job's doing") {
  const auto fix = [](int later_work, int later_wait) {
    loop job;
    for (int step = 0; step < 200; ++step) {
      const bool slow = step >= 100 && step < 160;
      job.work(slow ? later_work : 20);
      job.pause(gauge::run_queue_wait, slow ? later_wait : 40);
      job.end_step();
    }
    return judge_trace(job.run, {}).findings.at(0).fix;
  };
  CHECK(fix(20, 280).starts_with("see what else runs"));
  CHECK_FALSE(fix(100, 200).starts_with("see what else runs"));
}

TEST_CASE("calls that become rare are a slowdown in a job with epochs, and else get a note") {
  loop job;
  job.run.facts.steps_from = step_source::calls;
  for (int step = 0; step < 200; ++step) {
    job.begin = job.now += step >= 100 ? 200 * millisecond : 0;
    job.work(20);
    job.end_step();
  }
  CHECK(job.causes().empty());
  CHECK(judge_trace(job.run, {}).internals.remarks.at(0).starts_with("the model was called far"));
  job.run.stated_epochs = {1, 1, 11, 11};
  CHECK(job.causes() == "epoch_slowdown ");
}

TEST_CASE("a recorder's own memory includes the stacks that it has sampled") {
  loop job;
  for (int step = 0; step < 100; ++step)
    job.work(100, std::to_string(step) + std::string(200, 'f'));
  own_memory own;
  own.add(job.run);
  CHECK(own.allocated > 100 * 200);
}

TEST_CASE("a pause that recurs is a cause, but not in the warm-up, once, or as an evaluation") {
  const auto causes = [](gauge what, int from, int until) {
    loop job;
    for (int step = 0; step < 200; ++step) {
      job.work(10);
      if (step >= from && step < until && step % 5 == 0) job.pause(what, 300);
      job.end_step();
    }
    return job.causes();
  };
  CHECK(causes(gauge::collection_time, 0, 200) == "gc_pause ");
  CHECK(causes(gauge::compilation_time, 0, 200) == "recompilation ");
  CHECK(causes(gauge::checkpoint_time, 0, 200) == "checkpoint_stall ");
  CHECK(causes(gauge::evaluation_time, 0, 200).empty());
  for (const gauge what : {gauge::collection_time, gauge::compilation_time}) {
    CHECK(causes(what, 0, 20).empty());
    CHECK(causes(what, 150, 151).empty());
  }
  CHECK(causes(gauge::compilation_time, 0, 60).empty());  // each of a few shapes, once
}

TEST_CASE("steps that only queue their work are timed by their mean, and do not stall") {
  loop job;
  job.run.software.emplace_back("jax", "0");
  for (int step = 1; step <= 500; ++step) {
    job.work(step % 25 == 0 ? 226 : 1);
    job.end_step();
  }
  const result judged = judge_trace(job.run, {});
  CHECK(judged.find("step_time")->value.value_or(0) ==
        doctest::Approx(0.01).scale(0).epsilon(0.02));
  CHECK_FALSE(judged.find("latency")->value);
  CHECK(job.causes().empty());
}

TEST_CASE("a broken limit on step_time names the function that takes most of a step") {
  loop job;
  for (int step = 0; step < 100; ++step) {
    job.work(6);
    job.work(24, "main\tjob.py\t2\naugment\tjob.py\t9\n");
    job.end_step();
  }
  const result judged = judge_trace(job.run, {parse_check("step_time <= 15ms")});
  REQUIRE_FALSE(judged.checks.at(0).where.empty());
  CHECK(judged.checks[0].where[0].name == "augment");
  CHECK(judged.checks[0].where[0].amount == doctest::Approx(0.024).epsilon(0.001));
}

TEST_CASE("a few pages that come unevenly are no leak while the heap between steps stays level") {
  const auto growth = [](bool heap_is_read, const auto& pages_at) {
    loop job;
    double pages = 400 * mebi;
    for (int step = 0; step < 100; ++step) {
      job.work(10);
      job.run.add(gauge::anonymous_memory, 1, job.now, pages += 4 * kibi * pages_at(step));
      if (heap_is_read) job.run.add(gauge::heap_kept, 1, job.now, 100 * mebi);
      job.end_step();
    }
    return judge_trace(job.run, {}).find("host_memory_growth")->value.value_or(-1);
  };
  const auto uneven = [](int step) { return step % 13 == 0 || step % 13 == 3 ? 8 : 0; };
  CHECK(growth(false, uneven) > 0);
  CHECK(growth(true, uneven) == 0);
  CHECK(growth(true, [&](int step) { return 100 * uneven(step); }) > 0);
  CHECK(growth(true, [](int /*step*/) { return 1; }) == doctest::Approx(4 * kibi));
}

TEST_CASE("a list that gains a number at each step is no finding, and one that gains arrays is") {
  const auto findings = [](std::int64_t each) {
    loop job;
    for (int step = 1; step <= 200; ++step) {
      job.work(10);
      job.run.add(gauge::heap_kept, 1, job.now, static_cast<double>(each * step));
      job.end_step();
    }
    job.run.python.gains.push_back(
        {1, "losses", {"main", "job.py", 3}, {second, job.now}, 200 * each});
    return judge_trace(job.run, {}).findings.size();
  };
  CHECK(findings(36) == 0);
  CHECK(findings(8000) == 1);
}

TEST_CASE("a temporary of varying size is not taken for what holds a leak") {
  const auto named = [](const std::vector<std::int64_t>& temporary, bool with_holder) {
    loop job;
    for (int step = 1; step <= 200; ++step) {
      job.work(10);
      job.run.add(gauge::heap_kept, 1, job.now, 8000.0 * step);
      job.end_step();
    }
    const interval during{second, job.now};
    std::vector<memory_gain>& gains = job.run.python.gains;
    if (with_holder) gains.push_back({1, "kept", {"main", "job.py", 3}, during, 1'400'000});
    for (const std::int64_t mib : temporary)
      gains.push_back({1, "batch", {"main", "job.py", 2}, during, mib * (1 << 20)});
    std::string names;
    for (const finding& found : judge_trace(job.run, {}).findings) {
      for (const location& place : found.where) names += place.name;
    }
    return names;
  };
  CHECK(named({20}, true) == "kept");
  CHECK(named({20, -16}, true) == "kept");
  CHECK(named({20, -16}, false).empty());
  CHECK(named({20}, false) == "batch");  // such as arrays whose pages are hardly touched
}

TEST_CASE("a profile stays bounded, and still names a function that comes late") {
  loop job;
  for (int step = 0; step < 12'000; ++step) {
    job.work(100, "main\tjob.py\t1\n");
    job.work(1, "main\tjob.py\t2\nrare\tjob.py\t" + std::to_string(step) + "\n");
    if (step >= 8000) job.work(400, "main\tjob.py\t3\nlate\tjob.py\t9\n");
    job.end_step();
  }
  const stack_profile& profile = job.run.python.profile;
  CHECK(profile.cells.size() <= stack_profile::most_cells);
  CHECK(profile.stacks.size() <= stack_profile::most_stacks);
  const std::vector<location> where = judge_trace(job.run, {}).findings.at(0).where;
  REQUIRE(where.size() == 1);
  CHECK(where[0].name == "late");
  CHECK(where[0].line == 9);
  CHECK(where[0].caller.line == 3);
  CHECK(where[0].amount == doctest::Approx(0.4).scale(0).epsilon(0.05));
}

}  // namespace
}  // namespace hooked
