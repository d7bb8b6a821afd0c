#include <doctest/doctest.h>

#include <gpuvitals/data/data.hpp>
#include <gpuvitals/gpuvitals.hpp>
#include <gpuvitals/workload/workload.hpp>

#include "../support/scratch_folder.hpp"

namespace gv = gpuvitals;
using namespace gv::literals;

// Too slow to run twice: tests/workload does.
static_assert(std::is_same_v<decltype(gv::workload::self_test("host")), std::vector<gv::result>>);
static_assert(std::is_same_v<decltype(gv::workload::built_with_cuda()), bool>);

TEST_CASE("a network on an engine") {
  namespace workload = gv::workload;
  CHECK(workload::device_count("host") == 2);
  CHECK_FALSE(workload::filter_ladder("host").empty());

  gv::recorder run;
  const std::unique_ptr<workload::engine> engine = workload::open_engine(run, "host", 0, {});
  workload::network net{*engine, workload::network_options{
                                     .batch = 1,
                                     .channels = 1,
                                     .height = 8,
                                     .width = 8,
                                     .classes = 2,
                                     .filters = 4,
                                     .seed = 1,
                                     .learning_rate = 0.1F,
                                     .fallback_pieces = 0,
                                     .trains = true,
                                     .tuning = workload::step_tuning{
                                         .graph = false, .fusion = false, .channels_last = false}}};
  CHECK(net.tuning() == workload::step_tuning{});
  CHECK(engine->pool().used() > 0_B);
  CHECK(engine->memory().free < 512_MiB);
  CHECK(net.scratch_size() > 0);

  const std::span<std::byte> zeros = engine->staging(64 * sizeof(float));
  std::ranges::fill(zeros, std::byte{0});
  const workload::network::ticket step = net.step(reinterpret_cast<float*>(zeros.data()),
                                                  reinterpret_cast<std::int32_t*>(zeros.data()));
  net.wait_for_inputs(step);
  engine->synchronize();
  CHECK(net.take_losses().size() == 1);
}

TEST_CASE("the training loop") {
  namespace workload = gv::workload;
  const testing::scratch_folder folder;
  gv::data::write_sample_dataset(folder / "samples.h5", {.samples = 64});
  const gv::data::dataset source{folder / "samples.h5"};

  int steps = 0;
  const workload::training_options options{
      .epochs = 1,
      .steps = 8,
      .filters = 4,
      .fallback_pieces = 0,
      .in_flight = 2,
      .loader = {.batch = 4},
      .side_input = workload::side_input{.size = 1_KiB, .pinned = true},
      .after_step = [&](workload::network&, gv::data::loader&) { return ++steps < 3; },
      .tuning = {}};
  CHECK(workload::network_for(source, options).batch == 4);
  gv::recorder run;
  CHECK(workload::train(run, *workload::open_engine(run, "host"), source, options).size() == 3);
}
