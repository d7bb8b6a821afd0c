#include <gpuvitals/adapters/doctest.hpp>
#include <gpuvitals/gpuvitals.hpp>
#include <gpuvitals/probes.hpp>
#include <gpuvitals/vitals.hpp>

#include <filesystem>
#include <sstream>

#include "../support/scratch_folder.hpp"

namespace gv = gpuvitals;
using namespace gv::literals;

namespace {

void mark_a_loop(gv::probes& run) {
  for (int e = 0; e < 3; ++e) {
    const gv::scope epoch = run.epoch();
    for (int s = 0; s < 4; ++s) {
      const gv::scope step = s == 0 ? run.step() : run.step(32);
      CHECK(run.wait_for_input([] { return 7; }) == 7);
      gv::scope waiting = run.wait_for_input();
      waiting.end();
      run.host_fallback().end();
      run.report_memory(1_MiB, 4_MiB);
      run.report_memory(1_MiB, 2_MiB, 1);
    }
  }
}

template <class Value>
std::string described(const gv::metric<Value>& what) {
  return std::string(what.name) + (what.better == gv::better::higher ? " up " : " down ") +
         std::string(what.unit);
}

}  // namespace

TEST_CASE("units") {
  CHECK(gv::bytes{1024} == 1_KiB);
  CHECK((1_GiB).count() == 1024 * (1_MiB).count());
  CHECK(1.5_KiB + 1_KiB - 512_B == 2 * 1_KiB);
  CHECK(1.5_MiB * 2 / 3 == 1_MiB);
  CHECK(0.5_GiB > 1.0_B);
  CHECK(gv::seconds{2} == 2_s);
  CHECK((1_ms + 1_us + 0.5_s + 0.5_ms + 0.5_us).value == doctest::Approx(0.5015015));
  CHECK(gv::percent{80.5} == 80_pct + 0.5_pct);
  CHECK(gv::ratio{2.5} == 2_x + 0.5_x);
  CHECK(gv::rate{9.5} == 9_per_s + 0.5_per_s);
}

TEST_CASE("metrics") {
  CHECK(described<gv::percent>(gv::utilization) == "utilization up %");
  CHECK(described<gv::seconds>(gv::busy_time) == "busy_time down s");
  CHECK(described<gv::percent>(gv::input_wait) == "input_wait down %");
  CHECK(described<gv::seconds>(gv::step_time) == "step_time down s");
  CHECK(described<gv::seconds>(gv::step_time_p99) == "step_time_p99 down s");
  CHECK(described<gv::rate>(gv::throughput) == "throughput up 1/s");
  CHECK(described<gv::ratio>(gv::epoch_slowdown) == "epoch_slowdown down x");
  CHECK(described<gv::bytes>(gv::peak_memory) == "peak_memory down B");
  CHECK(described<gv::percent>(gv::memory_share) == "memory_share down %");
  CHECK(described<gv::bytes>(gv::unused_memory) == "unused_memory down B");
  CHECK(described<gv::bytes>(gv::memory_growth) == "memory_growth down B/step");
  CHECK(described<gv::bytes>(gv::host_memory_growth) == "host_memory_growth down B/step");
  CHECK(described<gv::bytes>(gv::memory_after_exit) == "memory_after_exit down B");
  CHECK(described<gv::percent>(gv::utilization_after_exit) == "utilization_after_exit down %");
  CHECK(described<gv::bytes>(gv::leaked_memory) == "leaked_memory down B");
  CHECK(described(gv::metric<>{"own", gv::better::higher, "hits"}) == "own up hits");
}

TEST_CASE("counts, and where they come from") {
  CHECK(described<double>(gv::launches) == "launches down 1/step");
  CHECK(described<double>(gv::syncs) == "syncs down 1/step");
  CHECK(described<double>(gv::allocations) == "allocations down 1/step");
  CHECK(described<gv::bytes>(gv::upload_bytes) == "upload_bytes down B/step");
  CHECK(described<gv::bytes>(gv::download_bytes) == "download_bytes down B/step");
  CHECK(described<gv::percent>(gv::sm_active) == "sm_active up %");
  CHECK(described<gv::percent>(gv::sm_active_bound) == "sm_active_bound up %");
  CHECK(described<gv::percent>(gv::tensor_active) == "tensor_active up %");
  CHECK(described<gv::percent>(gv::memory_active) == "memory_active up %");
  CHECK(described<gv::seconds>(gv::kernel_time) == "kernel_time down s");
  CHECK(described<gv::seconds>(gv::core_wait) == "core_wait down s");
  CHECK(described<gv::seconds>(gv::cpu_time) == "cpu_time down s");
  CHECK(described<gv::seconds>(gv::latency) == "latency down s");
  CHECK(described<gv::seconds>(gv::latency_p99) == "latency_p99 down s");
  CHECK(described<gv::seconds>(gv::kernel("a*").time) == "kernel(a*).time down s");
  CHECK(described<double>(gv::kernel("a*").launches) == "kernel(a*).launches down 1/step");

  gv::recorder run;
  gv::host::device device{run};
  run.report_allocation(&run, 16, 0);
  run.report_free(&run);
  device.launch("blur", [] {});
  const gv::result verdict = gv::judge(run, gv::launches <= 0);
  const gv::location& found = verdict.checks.at(0).where.at(0);
  CHECK(found.kind == gv::location_kind::kernel);
  for (const auto other :
       {gv::location_kind::sync, gv::location_kind::allocation, gv::location_kind::copy,
        gv::location_kind::function, gv::location_kind::variable})
    CHECK(found.kind != other);
  CHECK(found.name == "blur");
  CHECK(found.share == 1);
  CHECK(found.amount == 1);
  CHECK(found.unit == "1/run");
  const gv::source_line& caller = found.caller;
  CHECK((caller.function + caller.file).empty());
  CHECK(caller.line == 0);
  CHECK(gv::finding{}.where.empty());
}

TEST_CASE("causes") {
  using namespace gv::cause;
  std::string names;
  for (const gv::cause_name cause :
       {allocator_churn, chunk_mismatch, driver_fault, epoch_slowdown, host_fallback,
        host_memory_leak, idle_gpu, memory_held, memory_leak, out_of_memory, pageable_copy,
        preallocation, slow_storage, small_batch, starved_input, straggler, sync_stall, throttled,
        worker_restart}) {
    names.append(cause.name) += ' ';
  }
  CHECK(names ==
        "allocator_churn chunk_mismatch driver_fault epoch_slowdown host_fallback "
        "host_memory_leak idle_gpu memory_held memory_leak out_of_memory pageable_copy "
        "preallocation slow_storage small_batch starved_input straggler sync_stall throttled "
        "worker_restart ");
  names.clear();
  for (const gv::cause_name cause : {checkpoint_stall, cpu_quota, fragmentation, gc_pause, hang,
                                     recompilation, shared_memory_full, uneven_pace}) {
    names.append(cause.name) += ' ';
  }
  CHECK(names ==
        "checkpoint_stall cpu_quota fragmentation gc_pause hang recompilation shared_memory_full "
        "uneven_pace ");
}

TEST_CASE("checks and sets of them") {
  const gv::check fed = gv::utilization >= 80_pct;
  CHECK(fed.metric == "utilization");
  CHECK(fed.needs == gv::relation::at_least);
  CHECK(fed.limit == 80);
  CHECK(fed.unit == "%");
  CHECK((gv::step_time <= 1_s).needs == gv::relation::at_most);

  gv::recorder run;
  const auto bounds = [&](const gv::limits& wanted) {
    std::vector<double> found;
    for (const gv::check& tried : gv::judge(run, wanted).checks) found.push_back(tried.limit);
    return found;
  };
  CHECK(bounds({gv::steady_epochs(), gv::memory_released(), gv::modest_memory(),
                gv::stays_fed()}) == std::vector<double>{3, 0, 50, 80, 10});
  CHECK(bounds({gv::steady_epochs(2_x), gv::modest_memory(9_pct), gv::stays_fed(7_pct, 1_pct),
                fed}) == std::vector<double>{2, 9, 7, 1, 80});
}

TEST_CASE("a result") {
  constexpr gv::metric<> depth{.name = "depth", .better = gv::better::lower, .unit = "requests"};
  gv::recorder run;
  const gv::host::device device{run};
  mark_a_loop(run);
  run.record(depth, 3);

  gv::result verdict = gv::judge(run, depth <= 2, gv::unused_memory <= 4_MiB);
  CHECK(verdict.status == gv::status::failed);
  CHECK_FALSE(verdict.passed());
  CHECK(!verdict);
  CHECK(verdict.reason.empty());
  CHECK(verdict.device == "host");
  CHECK(verdict.device_name.empty());
  CHECK(verdict.epochs.size() == 3);
  CHECK(verdict.disturbances.empty());
  CHECK(verdict.software == gv::named_values{});

  const gv::measurement& own = verdict.metrics.back();
  CHECK(&own == verdict.find("depth"));
  CHECK(own.name == "depth");
  CHECK(own.value == 3);
  CHECK(own.unit == "requests");
  CHECK(own.better == gv::better::lower);
  CHECK(own.source == "job");
  CHECK(own.reason.empty());
  CHECK(own.samples == std::vector<double>{3});
  CHECK(own.revision == 1);

  const gv::check_result& broken = verdict.checks.at(0);
  CHECK_FALSE(broken.passed);
  CHECK(broken.value == 3);
  CHECK(broken.reason.empty());
  CHECK(broken.role == "expect");

  verdict.name = "mine";
  verdict.parameters = {{"batch", "32"}};
  verdict.findings = {gv::finding{.cause = "own",
                                  .certainty = gv::certainty::likely,
                                  .evidence = "Seen.",
                                  .fix = "mend it.",
                                  .at = 1,
                                  .time_lost = 2,
                                  .cured_step_time = 3}};
  CHECK(verdict.find(gv::cause_name{"own"}) == verdict.findings.data());
  CHECK(verdict.find(gv::cause::memory_leak) == nullptr);
  std::ostringstream printed;
  printed << verdict;
  CHECK(printed.str() == gv::to_string(verdict));
  CHECK(printed.str().find("mend it.") != std::string::npos);

  const testing::scratch_folder folder;
  CHECK(std::filesystem::exists(gv::save_results({verdict}, folder.path())));
  gv::save_chrome_trace(run, folder / "trace.json");
  CHECK(std::filesystem::exists(folder / "trace.json"));
}

TEST_CASE("statuses, certainties and errors") {
  CHECK(gv::result{}.status == gv::status::passed);
  CHECK_FALSE(gv::result{.status = gv::status::skipped}.passed());
  CHECK_FALSE(gv::result{.status = gv::status::error}.passed());
  CHECK(gv::certainty::possible < gv::certainty::likely);
  CHECK(gv::certainty::likely < gv::certainty::certain);
  CHECK_THROWS_AS(throw gv::error("why"), std::runtime_error);
  CHECK_THROWS_AS(throw gv::out_of_memory("why"), gv::error);
  CHECK_THROWS_AS(throw gv::skipped("why"), gv::error);
  CHECK(std::string(gv::version) == PROJECT_VERSION);
}

TEST_CASE("the doctest adapter and leaks") {
  gv::recorder run;
  const gv::host::device device{run};
  run.report_memory(0_B, 4_MiB);
  const gv::memory_mark mark{run};
  {
    const gv::leak_guard tolerant{run, 1_MiB};
    run.report_memory(1_MiB, 4_MiB);
    const gv::leak_guard strict{run};
  }
  CHECK_FALSE(mark.judge());
  CHECK(mark.judge(1_MiB));
  CHECK_VITALS(run, gv::peak_memory <= 4_MiB);
  REQUIRE_VITALS(run, gv::peak_memory >= 4_MiB, gv::modest_memory());
  static_assert(std::is_same_v<decltype(gv::needs_gpu()), doctest::skip>);
  gv::tolerate_leak(1_MiB);
  CHECK_THROWS_AS(gv::test_recorder(), gv::error);
}
