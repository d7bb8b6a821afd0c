#include <vector>

#include "training.hpp"

namespace catalogue {
namespace {

constexpr gv::metric<gv::percent> pool_fill{"pool_fill"};

struct limited_training : training_job<limited_training> {
  bool leaks = false;

  static std::vector<gv::axis<limited_training>> axes() {
    auto all = training_job::axes();
    all.emplace_back("soft_placement", &limited_training::soft_placement);
    return all;
  }

  void operator()(gv::run_context& context) const {
    const auto on = open(context);
    gv::memory_pool& memory = on->pool();

    std::vector<gv::memory_pool::buffer> kept;
    int steps_to_limit = 2 * steps;
    gv::bytes in_use{};  // between steps: once training ends, the net's own buffers are back
    train(context, *on, [&](const step_context& step) {
      in_use = memory.used();
      if (!leaks) return;
      // Enough to reach the limit as the second epoch ends. Until then the step's scratch buffer
      // must find room in one piece, so the last of the pool goes at once.
      const gv::bytes spare{
          --steps_to_limit > 0 ? 1.5 * static_cast<double>(step.net.scratch_size()) : 0};
      const gv::bytes room = memory.reserved() - spare - memory.used();
      const gv::bytes wanted = memory.used() + room / std::max(steps_to_limit + 1, 1);
      for (std::size_t block = (1_MiB).count(); block >= 512 && memory.used() < wanted;) {
        gv::memory_pool::buffer leaked =
            memory.try_allocate(std::min(block, (wanted - memory.used()).count()));
        if (leaked) {
          kept.push_back(std::move(leaked));
        } else {
          block /= 2;
        }
      }
    });
    context.recorder().record(pool_fill, gv::percent{100 * in_use.value / memory.reserved().value});
  }
};

}  // namespace

GPUVITALS_SCENARIO(gv::scenario<limited_training>{
    .name = "host_fallback",
    .about = "Each step leaks device memory until soft placement moves a convolution to the host.",
    .job = with<limited_training>([](training& job) {
      job.soft_placement = true;
      job.pool = {.takes = gv::reserve::fraction, .share = 40_pct, .limit = 2_GiB};
    }),
    .expect = {gv::steady_epochs(), gv::utilization >= 80_pct},
    .fault = [](limited_training& job) { job.leaks = true; },
    .symptom = {gv::epoch_slowdown >= 10_x, gv::utilization <= 10_pct, pool_fill >= 95_pct},
    .cause = gv::cause::host_fallback,
    .needs_device_alone = true,
});

}  // namespace catalogue
