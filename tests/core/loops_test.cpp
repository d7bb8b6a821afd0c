// Loops of other shapes than the catalogue's, recorded for real. No verdict here rests on a time
// that a busy machine could change.

#include <doctest/doctest.h>

#include <gpuvitals/detail/judge/sliced_run.hpp>
#include <gpuvitals/detail/os/process.hpp>
#include <gpuvitals/detail/record/collector.hpp>
#include <gpuvitals/host_device.hpp>
#include <gpuvitals/memory_mark.hpp>
#include <random>
#include <thread>

#include "support/value_of.hpp"

using namespace gpuvitals;
using testing::value_of;

namespace {

void nap(int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds{milliseconds}); }

/// Keeps 256 KiB of host memory in each step.
result leak_on_the_host(recorder& run) {
  std::vector<std::vector<char>> kept;
  for (int s = 0; s < 60; ++s) {
    const scope step = run.step();
    for (int block = 0; block < 16; ++block) kept.emplace_back((16_KiB).count(), 1);
    nap(15);
  }
  return judge(run, host_memory_growth <= 64_KiB);
}

template <class Child>
int exit_code_of(const Child& child) {
  return detail::wait_for(detail::fork_child(child));
}

}  // namespace

TEST_CASE("several workers do not shorten a step") {
  recorder run;
  const auto work = [&] {
    host::device stream{run};
    for (int s = 0; s < 20; ++s) {
      const scope step = run.step();
      stream.wait(stream.launch([] { nap(10); }));
    }
  };
  {
    const std::jthread first{work}, second{work}, third{work};
  }
  CHECK(value_of(judge(run), "step_time") >= 0.010);
}

TEST_CASE("an open device that never works counts, and is named") {
  recorder run;
  host::device working{run, 0};
  const host::device spare{run, 1};
  for (int s = 0; s < 30; ++s) {
    const scope step = run.step();
    working.launch([] { nap(1); });
  }
  const result verdict = judge(run);
  CHECK(value_of(verdict, "utilization") <= 50);
  CHECK(to_string(verdict).find("The job opened host device 1") != std::string::npos);
}

TEST_CASE("memory reports from several threads take effect in the order they were made in") {
  recorder run;
  std::mutex mutex;
  double level = 0;
  const auto report = [&] {
    for (int i = 0; i < 20'000; ++i) {
      const std::lock_guard lock{mutex};
      run.report_memory(bytes{++level}, 1_GiB);
    }
  };
  {
    const std::jthread first{report}, second{report};
    report();
  }
  const detail::trace recorded = detail::internals_of(run).snapshot();
  double before = 0;
  bool in_order = true;
  for (const detail::point& p : recorded.find(detail::gauge::pool_used, 0)->points) {
    in_order = in_order && p.low == before + 1 && p.last == p.high;
    before = p.last;
  }
  CHECK(in_order);
  CHECK(before == level);
}

TEST_CASE("a pause before an epoch stays out of it when its first steps are folded") {
  recorder run;
  for (int e = 0; e < 2; ++e) {
    nap(50);
    const scope epoch = run.epoch();
    for (int s = 0; s < 150'000; ++s) run.step().end();
  }
  const detail::trace recorded = detail::internals_of(run).snapshot();
  const detail::sliced_run job{recorded};
  REQUIRE(recorded.past.steps > 150'000);
  CHECK(job.epochs.at(1).begin - job.epochs.at(0).end >= 50 * detail::millisecond);
}

// A sanitizer brings its own malloc, and holds freed memory back.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_CASE("a leak into heap that was freed earlier is a leak") {
  std::vector<std::vector<char>> earlier(2048, std::vector<char>((16_KiB).count(), 1));
  earlier.erase(earlier.begin(), earlier.end() - 1);  // the last keeps the heap from shrinking
  recorder run;
  CHECK(value_of(leak_on_the_host(run), "host_memory_growth") > (64_KiB).value);
}

TEST_CASE("a leak that is far smaller than a step's temporaries is a leak") {
  const auto growth_with = [](std::size_t leaked) {
    std::vector<std::vector<char>> kept;
    kept.reserve(120);
    std::mt19937 random{1};
    recorder run;
    for (int s = 0; s < 120; ++s) {
      const scope step = run.step();
      const std::vector<char> temporary((4 + random() % 8) << 20U, 1);
      kept.emplace_back(leaked, temporary.back());
      nap(8);
    }
    return value_of(judge(run), "host_memory_growth");
  };
  CHECK(growth_with(4096) > (2_KiB).value);
  CHECK(growth_with(0) < (1_KiB).value);
}

TEST_CASE("what the heap gains during the hook's work is left out, up to a bound") {
  detail::kept_heap heap;
  std::vector<std::vector<char>> kept;
  kept.reserve(3);
  const auto gain_of = [&](bytes size, bool by_hook) {
    const std::int64_t before = heap.read().value_or(detail::heap_reading{}).used;
    if (by_hook) heap.note_hooks_work(true);
    kept.emplace_back(size.count(), 1);
    CHECK(heap.read().has_value() != by_hook);
    if (by_hook) heap.note_hooks_work(false);
    return static_cast<double>(heap.read().value_or(detail::heap_reading{}).used - before);
  };
  CHECK(gain_of(100_KiB, true) < (10_KiB).value);
  CHECK(gain_of(100_KiB, false) > (90_KiB).value);
  CHECK(gain_of(4_MiB, true) > (3_MiB).value);
}

TEST_CASE("the recorder's own spans are not the job's growth") {
  recorder run;
  for (int s = 0; s < 60; ++s) {
    const scope step = run.step();
    for (int wait = 0; wait < 2000; ++wait) run.wait_for_input().end();
    nap(15);
  }
  CHECK(value_of(judge(run), "host_memory_growth") < (64_KiB).value);
}
#endif

TEST_CASE("a forked child cannot harm its parent's recorder, or be judged by it") {
  auto run = std::make_unique<recorder>();
  auto device = std::make_unique<host::device>(*run);
  device->wait(device->launch([] {}));
  const auto child = [&] {
    for (int s = 0; s < 100'000; ++s) run->step().end();
    const bool refused = judge(*run).status == status::error;
    device.reset();
    run.reset();
    return refused ? 0 : 1;
  };
  CHECK(exit_code_of(child) == 0);
  CHECK(value_of(leak_on_the_host(*run), "host_memory_growth") > (64_KiB).value);
}

TEST_CASE("impossible reports are an error") {
  for (const double size : {-1.0, std::nan(""), static_cast<double>(std::size_t{0} - 4096)}) {
    recorder run;
    run.report_memory(1_MiB, 1_MiB);
    const memory_mark mark{run};
    run.report_memory(bytes{size}, 1_MiB);
    CHECK(mark.judge().status == status::error);
    CHECK(judge(run, peak_memory <= 1_GiB).reason.starts_with("report_memory was given"));
  }
}

TEST_CASE("a scope may outlive its recorder") {
  CHECK(exit_code_of([] {
          auto own = std::make_unique<recorder>();
          scope step = own->step();
          own.reset();
          step.end();
          return 0;
        }) == 0);
}
