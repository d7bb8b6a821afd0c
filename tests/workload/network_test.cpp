#include <doctest/doctest.h>

#include <numeric>

#include <gpuvitals/detail/record/collector.hpp>

#include "../../kernels/compare.hpp"
#include "batch.hpp"

using doctest::Contains;
using workload::network;
using workload::network_options;
using workload::detail::relative_error;

namespace {

const gv::pool_policy limited{.takes = gv::reserve::fixed, .limit = gv::bytes{32 << 20}};

double mean(std::span<const float> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::string thread_count() {
  const std::string status = gv::detail::read_file("/proc/self/status").value();
  const std::size_t line = status.find("Threads:");
  return status.substr(line, status.find('\n', line) - line);
}

}  // namespace

TEST_CASE("gradients agree with finite differences") {
  for (const auto& [height, width] : {std::pair{8, 8}, {9, 13}, {19, 16}}) {
    const network_options options{.batch = 3,
                                  .channels = 2,
                                  .height = height,
                                  .width = width,
                                  .classes = 4,
                                  .filters = 2,
                                  .learning_rate = 0};
    const rig on{"host"};
    network net{*on.engine, options};
    batch data{*on.engine, options};
    data.fill(7);
    std::vector<float> weights = gv::detail::internals_of(net).weights();
    const auto loss_with = [&](std::size_t index, float change) {
      const float kept = std::exchange(weights[index], weights[index] + change);
      gv::detail::internals_of(net).set_weights(weights);
      weights[index] = kept;
      data.train(net);
      return net.take_losses().at(0);
    };
    const float loss = loss_with(0, 0);
    const std::vector<float> gradient = gv::detail::internals_of(net).gradients();

    // ReLU and max pooling have kinks. Where a step crosses one, the other side's slope is right.
    constexpr float step = 1e-3F;
    std::vector<float> slopes;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const float above = (loss_with(i, step) - loss) / step;
      const float below = (loss - loss_with(i, -step)) / step;
      slopes.push_back(std::abs(above - gradient[i]) < std::abs(below - gradient[i]) ? above
                                                                                     : below);
    }
    const std::array<std::size_t, 4> starts{0, 2 * 2 * 9, 2 * 2 * 9 + 4 * 2 * 9, weights.size()};
    for (std::size_t layer = 0; layer < 3; ++layer) {
      INFO("height ", height, ", layer ", layer);
      const auto of_layer = [&](std::span<const float> all) {
        return all.subspan(starts[layer], starts[layer + 1] - starts[layer]);
      };
      CHECK(relative_error(of_layer(gradient), of_layer(slopes)) < 0.01);
    }
  }
}

TEST_CASE("the loss falls at every size of the ladder") {
  for (const int filters : workload::filter_ladder("host")) {
    INFO("filters ", filters);
    const auto losses = losses_on("host", {.height = 16, .width = 16, .filters = filters}, 200);
    REQUIRE(losses.size() == 200);
    CHECK(losses.front() == doctest::Approx(std::log(10)).epsilon(0.1));
    CHECK(*std::ranges::max_element(losses) < 1.2 * std::log(10));
    CHECK(mean(std::span{losses}.last(20)) < 0.25 * std::log(10));
  }
}

TEST_CASE("losses are kept in order however many steps are in flight") {
  const network_options options{.batch = 4, .height = 8, .width = 9, .filters = 2};
  const auto one_at_a_time = losses_on("host", options, 150, 1);
  CHECK(losses_on("host", options, 150, 32) == one_at_a_time);
  CHECK(losses_on("host", options, 150, 150) == one_at_a_time);
}

TEST_CASE("a seed decides the weights") {
  const rig on{"host"};
  const auto weights = gv::detail::internals_of(network{*on.engine, {.seed = 5}}).weights();
  CHECK(gv::detail::internals_of(network{*on.engine, {.seed = 5}}).weights() == weights);
  CHECK(gv::detail::internals_of(network{*on.engine, {.seed = 6}}).weights() != weights);
  CHECK(on.engine->pool().used().value == 0);
}

TEST_CASE("soft placement leaves the losses as they were") {
  network_options options{.batch = 16, .height = 21, .width = 18, .filters = 10};
  const auto expected = losses_on("host", options, 3);
  const int most =
      gv::detail::internals_of(network{*rig{"host"}.engine, options}).most_fallback_pieces();
  REQUIRE(most == 3 * 3 + 2 * 2);
  for (const int pieces : {1, 3, 4, 8, 10, 12, 13, 1000}) {
    INFO("pieces ", pieces);
    options.fallback_pieces = pieces;
    const rig on{"host", limited};
    network net{*on.engine, options};
    const auto leak = exhaust(on.engine->pool());
    CHECK(relative_error(losses_of(*on.engine, net, options, 3), expected) < 1e-5);
  }
}

TEST_CASE("a step falls back only when the pool has no room") {
  const network_options options{.batch = 2, .filters = 2, .fallback_pieces = 1};
  const rig on{"host", limited};
  network net{*on.engine, options};
  const auto fallbacks = [&] {
    losses_of(*on.engine, net, options, 3);
    return std::ranges::count(gv::detail::internals_of(on.run).snapshot().spans,
                              gv::detail::span_kind::host_fallback, &gv::detail::span::kind);
  };
  auto room = on.engine->pool().allocate(net.scratch_size());
  auto leak = exhaust(on.engine->pool());
  room = {};
  CHECK(fallbacks() == 0);
  room = on.engine->pool().allocate(1);
  CHECK(fallbacks() == 3);
}

TEST_CASE("without soft placement a full pool is an error, and training can go on after it") {
  const network_options options{.batch = 2, .filters = 2};
  const rig on{"host", limited};
  network net{*on.engine, options};
  auto leak = exhaust(on.engine->pool());
  CHECK_THROWS_AS(losses_of(*on.engine, net, options, 1), gv::out_of_memory);
  leak.clear();
  CHECK(losses_of(*on.engine, net, options, 3) == losses_on("host", options, 3));
}

TEST_CASE("a pool that gives each buffer back trains the same") {
  const network_options options{.batch = 2, .filters = 2};
  const rig on{"host", {.takes = gv::reserve::uncached}};
  network net{*on.engine, options};
  CHECK(losses_of(*on.engine, net, options, 5) == losses_on("host", options, 5));
}

TEST_CASE("opening an engine and allocating start no thread") {
  gv::recorder run;
  const std::string before = thread_count();
  const auto engine = workload::open_engine(run, "host");
  const auto buffer = engine->pool().allocate(1000);
  CHECK(thread_count() == before);
}

TEST_CASE("the host device leaves all tuning out") {
  const network_options tuned{.filters = 2, .tuning = {true, true, true}};
  const rig on{"host"};
  network net{*on.engine, tuned};
  CHECK(net.tuning() == workload::step_tuning{});
  CHECK(losses_of(*on.engine, net, tuned, 3) == losses_on("host", {.filters = 2}, 3));
}

TEST_CASE("bad input is refused with its cause") {
  rig on{"host"};
  const auto refuses = [&](const network_options& options, const char* cause) {
    CHECK_THROWS_WITH_AS(network(*on.engine, options), Contains(cause), gv::error);
  };
  refuses({.batch = 0}, "batch must be at least 1, not 0");
  refuses({.height = 7}, "height must be at least 8, not 7");
  refuses({.filters = -1}, "filters");
  refuses({.fallback_pieces = 1, .tuning = {.graph = true}}, "leave out tuning or fallback_pieces");
  refuses({.learning_rate = NAN}, "learning rate");
  refuses({.height = 100'000, .width = 100'000}, "too large");
  refuses({.classes = 2'000'000'000}, "too large");
  CHECK_THROWS_AS(network(*on.engine, {.height = 1000, .width = 1000}), gv::out_of_memory);
  CHECK_THROWS_WITH(workload::open_engine(on.run, "tpu"), Contains("unknown device 'tpu'"));

  network net{*on.engine, {}};
  const batch data{*on.engine, {}};
  data.labels().back() = 10;
  CHECK_THROWS_WITH(data.train(net), Contains("label 10"));
  CHECK_THROWS_WITH(gv::detail::internals_of(net).set_weights(std::vector<float>(3)),
                    Contains("not 3"));
}

TEST_CASE("neighbours on a ladder differ at most about twice in work") {
  for (const char* device : {"host", "cuda"}) {
    const std::vector<int> ladder = workload::filter_ladder(device);
    const auto work = [](double f) { return 2 * 1024 * 3 * f + 3 * 256 * f * 2 * f; };
    for (std::size_t i = 1; i < ladder.size(); ++i) {
      CHECK(ladder[i] > ladder[i - 1]);
      CHECK(work(ladder[i]) / work(ladder[i - 1]) < 2);
    }
  }
}
