// Runs on the stand-in. On a GPU the self-test does this job.

#include <doctest/doctest.h>

#include <gpuvitals/adapters/doctest.hpp>
#include <gpuvitals/detail/record/collector.hpp>

#include "../../kernels/backend.hpp"
#include "../../kernels/compare.hpp"
#include "batch.hpp"

using workload::network;
using workload::network_options;
using workload::step_tuning;
using workload::detail::relative_error;

namespace {

constexpr network_options small{.batch = 3, .height = 9, .width = 12, .filters = 2};

// Each buffer is then an allocation of its own, whose end the stand-in guards.
const gv::pool_policy separate{.takes = gv::reserve::uncached};

constexpr double rounding = 1e-4;

constexpr step_tuning all_tuning{.graph = true, .fusion = true, .channels_last = true};

network_options with(network_options options, step_tuning tuning) {
  options.tuning = tuning;
  return options;
}

/// Trains on both devices, and returns the tuning that CUDA used.
step_tuning check_against_host(const network_options& options) {
  const rig host{"host"};
  const rig gpu{"cuda", separate};
  network expected{*host.engine, options};
  network found{*gpu.engine, options};
  CHECK(relative_error(losses_of(*gpu.engine, found, options, 5),
                       losses_of(*host.engine, expected, options, 5)) < rounding);
  const auto ours = gv::detail::internals_of(found), theirs = gv::detail::internals_of(expected);
  CHECK(relative_error(ours.weights(), theirs.weights()) < rounding);
  if (options.trains) CHECK(relative_error(ours.gradients(), theirs.gradients()) < rounding);
  return found.tuning();
}

}  // namespace

TEST_CASE("a few steps give the host's losses") {
  CHECK(relative_error(losses_on("cuda", small, 6), losses_on("host", small, 6)) < rounding);
}

// test_errors.py runs this with a failure injected.
TEST_CASE("a second-choice algorithm is noted, and gives the same losses") {
  const rig on{"cuda"};
  network net{*on.engine, small};
  CHECK(relative_error(losses_of(*on.engine, net, small, 3), losses_on("host", small, 3)) <
        rounding);
  const auto software = gv::detail::internals_of(on.run).snapshot().software;
  const bool noted =
      gv::detail::find_value(software, "cudnn")->find("second-choice") != std::string::npos;
  CHECK(noted == !gv::detail::environment("GPUVITALS_STAND_IN_FAIL").empty());
}

TEST_CASE("losses and weights are the host's for images of any shape, with any tuning") {
  for (const network_options& options :
       {network_options{.batch = 1, .channels = 1, .height = 8, .width = 8, .filters = 1},
        {.batch = 5, .channels = 2, .height = 19, .width = 9, .classes = 3, .filters = 3},
        {.batch = 8, .filters = 6},
        {.batch = 2, .height = 8, .width = 8, .filters = 2, .trains = false}}) {
    for (int ways = 0; ways < 8; ++ways) {
      const step_tuning tuning{(ways & 1) != 0, (ways & 2) != 0, (ways & 4) != 0};
      INFO("height ", options.height, ", tuning ", ways);
      CHECK(check_against_host(with(options, tuning)) == tuning);
    }
  }
}

// test_errors.py runs this with quirks, and with failures injected.
TEST_CASE("a tuned net does without what cuDNN cannot plan") {
  const std::string quirks = gv::detail::environment("GPUVITALS_STAND_IN_QUIRK");
  const step_tuning used = check_against_host(with(small, all_tuning));
  CHECK(used.graph);
  CHECK(used.fusion == (quirks.find("no-fusion") == std::string::npos));
  CHECK(used.channels_last == (quirks.find("no-nhwc") == std::string::npos));
}

TEST_CASE("a graph needs no room in the pool, and is measured as the plain step is") {
  for (const step_tuning tuning : {step_tuning{}, step_tuning{.graph = true}}) {
    rig on{"cuda", {.takes = gv::reserve::fixed, .limit = gv::bytes{64 << 20}}};
    network net{*on.engine, with(small, tuning)};
    CHECK((net.scratch_size() == 0) == tuning.graph);
    std::vector<gv::memory_pool::buffer> all_the_room;
    if (tuning.graph) all_the_room = exhaust(on.engine->pool());
    batch data{*on.engine, small};
    data.fill(1);
    for (int i = 0; i < 30; ++i) {
      const gv::scope step = on.run.step();
      data.train(net);
    }
    on.engine->synchronize();
    CHECK_VITALS(on.run, gv::launches >= 18, gv::launches <= 18, gv::allocations <= 0);
  }
}

TEST_CASE("no batch is overwritten or lost however many steps are in flight") {
  network_options options = small;
  options.learning_rate = 0;  // each loss then depends on its own batch alone
  const auto expected = losses_on("host", options, 200);
  for (const std::size_t in_flight : {1U, 3U, 32U, 150U}) {
    INFO("in flight ", in_flight);
    for (const step_tuning tuning : {step_tuning{}, all_tuning}) {
      CHECK(relative_error(losses_on("cuda", with(options, tuning), 200, in_flight), expected) <
            rounding);
    }
  }
}

TEST_CASE("queuing steps does not wait") {
  step_tuning tuning;
  SUBCASE("plain") {}
  SUBCASE("tuned") { tuning = all_tuning; }
  const rig on{"cuda"};
  network net{*on.engine, with(small, tuning)};
  batch data{*on.engine, small};
  data.fill(1);
  const auto waits = [&] {
    return std::ranges::count(gv::detail::internals_of(on.run).snapshot().spans,
                              gv::detail::span_kind::synchronization, &gv::detail::span::kind);
  };
  const auto before = waits();
  for (int step = 0; step < 64; ++step) data.train(net);
  CHECK(waits() == before);
}

TEST_CASE("soft placement gives the host's losses") {
  network_options options{.batch = 16, .height = 21, .width = 18, .filters = 10};
  const auto expected = losses_on("host", options, 3);
  for (const int pieces : {1, 4, 8, 10, 13}) {
    INFO("pieces ", pieces);
    options.fallback_pieces = pieces;
    const rig on{"cuda", {.takes = gv::reserve::fixed, .limit = gv::bytes{256 << 20}}};
    network net{*on.engine, options};
    const auto leak = exhaust(on.engine->pool());
    CHECK(relative_error(losses_of(*on.engine, net, options, 3), expected) < rounding);
  }
}

TEST_CASE("engines on two cards take turns") {
  gv::recorder run;
  const auto first = workload::open_engine(run, "cuda", 0);
  const auto second = workload::open_engine(run, "cuda", 1);
  step_tuning tuning;
  SUBCASE("plain") {}
  SUBCASE("tuned") { tuning = all_tuning; }
  network on_first{*first, with(small, tuning)};
  network on_second{*second, with(small, tuning)};
  const auto expected = losses_on("host", small, 3);
  CHECK(relative_error(losses_of(*first, on_first, small, 3), expected) < rounding);
  CHECK(relative_error(losses_of(*second, on_second, small, 3), expected) < rounding);
}

TEST_CASE("the run names cuDNN's version, and a missing card is an error") {
  rig on{"cuda"};
  const auto software = gv::detail::internals_of(on.run).snapshot().software;
  REQUIRE(gv::detail::find_value(software, "cudnn") != nullptr);
  CHECK(gv::detail::find_value(software, "cudnn")->starts_with("9."));
  CHECK_THROWS_WITH(workload::open_engine(on.run, "cuda", 99), doctest::Contains("device 99"));
}

TEST_CASE("the self-test passes what it can judge, and skips what it times") {
  const std::vector<gv::result> results = workload::self_test("cuda");
  CHECK(results.size() == 30);
  for (const gv::result& found : results) {
    INFO(found.name, ": ", found.reason);
    const bool timed = found.name.find("_cost") != std::string::npos ||
                       found.name.find("clock_") != std::string::npos ||
                       found.name.find("duty_") != std::string::npos;
    CHECK(found.device == "stand-in");
    CHECK(found.status == (timed ? gv::status::skipped : gv::status::passed));
    CHECK(found.metrics.empty() == timed);
  }
}

TEST_CASE("cuDNN plans every size of the ladder") {
  const rig on{"cuda"};
  auto& device = workload::detail::backend::of(*on.engine);
  for (const int filters : workload::filter_ladder("cuda")) {
    using enum workload::detail::pass;
    INFO("filters ", filters);
    for (const bool last : {false, true}) {
      for (const auto computes : {forward, fused, filter_gradient}) {
        CHECK_NOTHROW(device.workspace_size(computes, {32, 3, 32, 32, filters, last}));
      }
      for (const auto computes : {forward, fused, data_gradient, filter_gradient}) {
        CHECK_NOTHROW(device.workspace_size(computes, {32, filters, 16, 16, 2 * filters, last}));
      }
    }
  }
}
