#pragma once

#include "../chip_fill.hpp"
#include "../cure.hpp"

namespace gpuvitals::detail {

inline constexpr framework_advice small_batch_advice{
    .pytorch = "raise `batch_size`, or use `torch.compile(model, mode=\"reduce-overhead\")`.",
    .tensorflow = "raise the batch size, or use `tf.function(jit_compile=True)`.",
    .jax = "put the whole step under one `jax.jit`, and several under `jax.lax.scan`.",
    .keras = "raise `batch_size`, or give `compile` `steps_per_execution=32`."};

inline constexpr framework_advice empty_chip_advice{
    .pytorch = "raise the `DataLoader`'s `batch_size`.",
    .tensorflow = "raise the size in `dataset.batch`.",
    .jax = "batch the examples with `jax.vmap`.",
    .keras = "raise `batch_size`."};

inline std::optional<finding> find_short_kernels(const analysis& job) {
  constexpr double short_kernel = 30e-6;  // a few times what a launch costs the host
  const slice& steady = job.steady;
  if (steady.steps == 0 || steady.launches < 2 * steady.steps) return std::nullopt;
  // Only these two see single kernels, on a device where launching has a price.
  const busy_source source = job.run.facts.busy_from;
  if (source != busy_source::cupti && source != busy_source::profile) return std::nullopt;
  const double share = job.share(steady, &slice::idle_between_launches);
  const double kernel = to_seconds(steady.busy) / static_cast<double>(steady.launches);
  if (share < 20 || kernel > short_kernel) return std::nullopt;
  return finding{// A profiler slows each launch down, so this is never certain.
                 .certainty = share >= 35 ? certainty::likely : certainty::possible,
                 .evidence = "A step launches " + std::to_string(steady.launches / steady.steps) +
                             " kernels and copies of " + seconds_text(kernel) +
                             " on average, and the device spent " + percent_text(share) +
                             " of the run in the short gaps between them.",
                 .fix = advise(job, "use a larger batch, or replay the step as a CUDA graph.",
                               small_batch_advice),
                 .at = job.offset(steady.begin),
                 .time_lost = job.seconds_of(steady, &slice::idle_between_launches),
                 .cured_step_time = cured_pace(job, steady, &slice::idle_between_launches),
                 .where = job.where(count_launches, "1/step")};
}

inline double time_in_narrow_launches(const activity_key& key, const activity_total& total) {
  return key.role != span_role::collective ? to_seconds(total.narrow_time) : 0;
}

/// A card that runs kernels most of the time, on a small part of its multiprocessors.
inline std::optional<finding> find_empty_chip(const analysis& job) {
  constexpr double least_busy = 60, most_filled = 0.15, least_work = 0.05;
  const run_facts& facts = job.run.facts;
  if (facts.on_host || job.missed_work()) return std::nullopt;
  const bool saw_kernels = job.saw_device() && facts.busy_from != busy_source::events;
  double busy = 0;
  if (saw_kernels) {
    // Copies use no multiprocessor, and collectives use few by design.
    const double computing = sum_of(job.work.all, count_kernel_time);
    const double working = sum_of(job.work.all, [](const auto& key, const auto& total) {
      return is_device_work(key.kind) ? to_seconds(total.time) : 0.0;
    });
    if (computing >= least_work) busy = job.utilization(job.steady) * computing / working;
  } else if (const auto sampled = sampled_utilization(job)) {
    busy = sampled->mean;
  }
  const auto counted = counted_activity(job, gauge::sm_active);
  const bool bounded = !counted && saw_kernels && facts.why_no_counts.empty();
  const auto active = bounded ? activity_bound(job) : counted;
  if (!active || busy < least_busy || *active > most_filled * busy) return std::nullopt;

  // From outside, a rank that waits in a collective looks the same.
  const bool alone = job.steps > 0 && held_cards(job.run).size() == 1 && facts.mpi_process == 0;
  const std::string fill = bounded ? "their launches have so few blocks that at most " +
                                         percent_text(*active) + " of its " +
                                         std::to_string(multiprocessors_of(job).value_or(0)) +
                                         " multiprocessors can have had work"
                                   : "by its own counters only " + percent_text(*active) +
                                         " of its multiprocessors had work";
  return finding{
      .certainty = saw_kernels || alone ? certainty::likely : certainty::possible,
      .evidence = "The device ran kernels for " + percent_text(busy) + " of the run, but " + fill +
                  ", on average.",
      .fix = advise(job,
                    "give each launch more blocks, with a larger batch or by splitting its work, "
                    "or run independent kernels on several streams.",
                    empty_chip_advice),
      .at = job.offset(job.steady.begin),
      .where = job.where(time_in_narrow_launches, "s")};
}

inline std::optional<finding> find_small_batch(const analysis& job) {
  std::optional<finding> found = find_short_kernels(job);
  return found ? found : find_empty_chip(job);
}

}  // namespace gpuvitals::detail
