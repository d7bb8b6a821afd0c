// What counts as lasting growth, on shapes whose answer is plain.

#include <doctest/doctest.h>

#include <bit>
#include <gpuvitals/detail/judge/judge.hpp>

#include "support/value_of.hpp"
#include "support/written_trace.hpp"

using namespace gpuvitals;

namespace {

/// Judges a loop whose allocator has handed out `mib_at(step)`.
template <class Level>
result judge_levels(int steps, const Level& mib_at, detail::gauge what = detail::gauge::pool_used) {
  testing::written_trace loop;
  for (int s = 0; s < steps; ++s) {
    loop.read(what, (100 + mib_at(s)) * detail::mebi);
    loop.step({.host = 2, .kernel = 1});
  }
  return detail::judge_trace(loop.run, {});
}

template <class Level>
double growth_of(const Level& mib_at, int steps = 200) {
  return testing::value_of(judge_levels(steps, mib_at), "memory_growth") / detail::mebi;
}

}  // namespace

TEST_CASE("memory that rises and then stays, or falls back, has not grown") {
  CHECK(growth_of([](int s) { return s >= 120 ? 64 : 0; }) == 0);
  CHECK(growth_of([](int s) {
          return (s >= 30 ? 11 : 0) + (s >= 90 ? 1 : 0) + (s >= 170 ? 3 : 0);
        }) == 0);
  CHECK(growth_of([](int s) { return std::min(s, 120); }) == 0);
  CHECK(growth_of([](int s) { return s % 50; }) == 0);
  CHECK(growth_of([](int s) { return s % 50 + (s >= 70 ? 300 : 0); }) == 0);
  CHECK(growth_of([](int s) { return s < 100 ? s : 200 - s; }) == 0);
}

TEST_CASE("a leak has its own rate, wherever it starts and whatever is beside it") {
  const auto near = [](double rate) { return doctest::Approx(rate).scale(0).epsilon(0.2); };
  for (const int steps : {50, 200, 100'000}) {
    for (const int percent : {5, 50, 90}) {
      CHECK(growth_of([&](int s) { return std::max(s - steps * percent / 100, 0); }, steps) ==
            near(1));
    }
  }
  CHECK(growth_of([](int s) { return s + (s >= 120 ? 900 : 0); }) == near(1));
  CHECK(growth_of([](int s) { return 50 * (s / 50); }) == near(1));
  CHECK(growth_of([](int s) { return s % 40 + s / 10.0; }) == near(0.1));
  CHECK(growth_of([](int s) { return std::bit_ceil(static_cast<unsigned>(s)); }) == near(1));
  // What leaks while a validation pass hides the floor is taken for a buffer that was made once.
  const double beside_passes =
      growth_of([](int s) { return std::max(s - 160, 0) + (s / 10 % 4 == 1 ? 200 : 0); });
  CHECK((beside_passes > 0.5 && beside_passes <= 1));
}

TEST_CASE("a buffer that each of three epochs leaves behind is a leak") {
  for (const int leaking_epochs : {2, 3}) {
    testing::written_trace loop;
    for (int e = 0; e < 3; ++e) {
      loop.read(detail::gauge::pool_used, 40 * detail::mebi * std::min(e + 1, leaking_epochs));
      loop.epoch(40, {.host = 2, .kernel = 1});
    }
    const double growth = testing::value_of(detail::judge_trace(loop.run, {}), "memory_growth");
    CHECK(growth == (leaking_epochs == 3 ? detail::mebi : 0));
  }
}

TEST_CASE("memory that the device works off was a queue, and memory freed at once was a leak") {
  for (const bool at_once : {false, true}) {
    testing::written_trace loop;
    for (int s = 0; s < 100; ++s) {
      loop.read(detail::gauge::pool_used, s * detail::mebi);
      loop.step({.host = 1, .kernel = 10});
    }
    const detail::timestamp apart = at_once ? 1000 : (loop.device - loop.host) / 100;
    for (int left = 99; left >= 0; --left) {
      loop.host += apart;
      loop.read(detail::gauge::pool_used, left * detail::mebi);
    }
    const double growth = testing::value_of(detail::judge_trace(loop.run, {}), "memory_growth");
    CHECK(growth == (at_once ? detail::mebi : 0));
  }
}

TEST_CASE("a leak is not undone by clearing up before the last printed step is read") {
  testing::written_trace loop;
  loop.run.facts.steps_from = detail::step_source::log;
  for (int s = 0; s < 100; ++s) {
    loop.read(detail::gauge::anonymous_memory, (s < 99 ? s : 0) * detail::mebi);
    loop.step({.host = 2, .kernel = 1});
  }
  const result run = detail::judge_trace(loop.run, {});
  CHECK(testing::value_of(run, "host_memory_growth") == detail::mebi);
}

TEST_CASE("a program's leak outlasts it, but not a helper's memory") {
  for (const bool is_helper : {false, true}) {
    testing::written_trace loop;
    for (int s = 0; s < 200; ++s) {
      const int pid = s < 100 ? 11 : 12;
      loop.read(detail::gauge::cpu_time, is_helper ? s : 0, 10);  // of the parent
      loop.read(detail::gauge::cpu_time, s % 100, pid);
      loop.read(detail::gauge::anonymous_memory, (pid == 11 ? s : 5) * detail::mebi, pid);
      loop.step({.host = 2, .kernel = 1});
    }
    const result run = detail::judge_trace(loop.run, {});
    CHECK(testing::value_of(run, "host_memory_growth") == (is_helper ? 0 : detail::mebi));
  }
}

TEST_CASE("a reserve that grows unused is a leak with a fix of its own") {
  const result run = judge_levels(200, [](int s) { return s; }, detail::gauge::pool_reserved);
  CHECK(run.findings.at(0).cause == "memory_leak");
  CHECK(run.findings.at(0).evidence.starts_with("The allocator's reserve on device 0 rose"));
}

TEST_CASE("a run that is too short to tell says how long it must be") {
  const result few = judge_levels(3, [](int s) { return s; });
  CHECK(few.find("memory_growth")->reason.ends_with("it needs 6 steps"));
  CHECK(few.find("epoch_slowdown")->reason.ends_with("it needs 10 steps or 3 epochs"));
  const result late = judge_levels(20, [](int s) { return std::max(s - 17, 0); });
  CHECK_FALSE(late.find("memory_growth")->value);
}
