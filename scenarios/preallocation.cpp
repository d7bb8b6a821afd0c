#include <algorithm>
#include <vector>

#include "training.hpp"

namespace catalogue {
namespace {

/// What the pool took of what was free, on the device where that is least.
constexpr gv::metric<gv::percent> free_memory_taken{"free_memory_taken"};
/// What the pool holds of the first device.
constexpr gv::metric<gv::percent> pool_share{"pool_share"};
/// How much of what the pools took at the start was never used.
constexpr gv::metric<gv::percent> unused_share{"unused_share"};
/// 1 if a second process got a quarter of the first device, else 0.
constexpr gv::metric<> second_process_runs{"second_process_runs", gv::better::higher};

/// Opens every visible device, as TensorFlow does, and trains on the first.
struct framework : training_job<framework> {
  void operator()(gv::run_context& context) const {
    gv::neighbour second{context, [&] {
                           gv::recorder unseen;
                           const auto on = gv::workload::open_engine(unseen, context.device());
                           return bool(on->pool().try_allocate((on->memory().total / 4).count()));
                         }};

    training job = *this;
    if (pool.takes == gv::reserve::fixed)
      job.pool.limit = context.device() == "host" ? 128_MiB : 1_GiB;

    std::vector<std::unique_ptr<gv::workload::engine>> devices;
    double least_taken = 1, reserved = 0;
    for (int i = 0; i < gv::workload::device_count(context.device()); ++i) {
      gv::workload::engine& on = *devices.emplace_back(job.open(context, i));
      const double taken = on.pool().reserved().value;
      least_taken = std::min(least_taken, taken / (taken + on.memory().free.value));
      reserved += taken;
    }
    if (devices.empty()) throw gv::skipped("CUDA sees no device");

    gv::workload::engine& first = *devices.front();
    gv::bytes used;
    train(context, first, [&](const step_context&) { used = std::max(used, first.pool().used()); });

    gv::recorder& run = context.recorder();
    run.record(free_memory_taken, {100 * least_taken});
    run.record(pool_share, {100 * first.pool().reserved().value / first.memory().total.value});
    if (reserved > 0) run.record(unused_share, {100 * (1 - used.value / reserved)});
    run.record(second_process_runs, second.succeeds() ? 1 : 0);
  }
};

framework pooled(const gv::pool_policy& policy) {
  return with<framework>([&](training& job) {
    job.epochs = 2;
    job.pool = policy;
  });
}

}  // namespace

GPUVITALS_SCENARIO(gv::scenario<framework>{
    .name = "preallocation",
    .about = "The pool takes 95% of the free memory of every visible device at the start.",
    .job = pooled({.takes = gv::reserve::on_demand}),
    .expect = {gv::modest_memory(), second_process_runs >= 1},
    .fault = [](training& job) { job.pool.takes = gv::reserve::nearly_all; },
    .symptom = {free_memory_taken >= 90_pct, unused_share >= 80_pct, second_process_runs <= 0},
    .cause = gv::cause::preallocation,
    .needs_device_alone = true,
});

GPUVITALS_SCENARIO(gv::scenario<framework>{
    .name = "fractional_pool",
    .about = "A cure for preallocation: the pool takes half of each device.",
    .job = pooled({.takes = gv::reserve::fraction, .share = 50_pct}),
    .expect = {pool_share >= 49.9_pct, pool_share <= 50_pct, second_process_runs >= 1},
    .needs_device_alone = true,
});

GPUVITALS_SCENARIO(gv::scenario<framework>{
    .name = "fixed_pool",
    .about = "A cure for preallocation: the pool takes a fixed size.",
    .job = pooled({.takes = gv::reserve::fixed}),
    .expect = {gv::modest_memory(), second_process_runs >= 1},
    .needs_device_alone = true,
});

}  // namespace catalogue
