#pragma once

#include "../cure.hpp"
#include "../metrics/pace.hpp"
#include "../python_places.hpp"
#include "../watched_idle.hpp"
#include "worker_restart.hpp"

namespace gpuvitals::detail {

inline constexpr framework_advice starved_input_advice{
    .pytorch = "raise the `DataLoader`'s `num_workers` and `prefetch_factor`.",
    .tensorflow =
        "use `map(f, num_parallel_calls=tf.data.AUTOTUNE)` and end the dataset with "
        "`prefetch(tf.data.AUTOTUNE)`.",
    .jax =
        "load on other threads or processes, and `jax.device_put` the next batch while this "
        "one trains.",
    .keras =
        "give the `PyDataset` `workers=4, use_multiprocessing=True`, or end a tf.data "
        "pipeline with `prefetch(tf.data.AUTOTUNE)`.",
    .transformers =
        "raise `dataloader_num_workers`, and set `dataloader_persistent_workers=True`."};

inline constexpr double starved_percent = 10;

/// A run that was fed until it fell off a cliff has another problem than its loader's design.
inline bool starved_throughout(const analysis& job) {
  if (job.share(job.steady, &slice::idle_for_input) <= starved_percent) return false;
  const auto& slowed = job.slowed;
  if (!slowed || !slowed->cliff) return true;
  // The reference may be the warm-up, whose first steps wait while a cache fills.
  return job.share(slowed->early, &slice::idle_for_input) > 3 * starved_percent &&
         recurs(job, slowed->early, &slice::starved_steps);
}

inline std::optional<finding> find_overworked_loader(const analysis& job) {
  const auto idle = find_watched_idle(job);
  if (!idle || idle->seems != watched_idle::kind::starved) return std::nullopt;
  finding found{
      .certainty = job.steps > 0 ? certainty::likely : certainty::possible,
      .evidence = idle_text(job, *idle) + ". The training process was at work for " +
                  percent_text(idle->own) + " of that, and a worker for " +
                  percent_text(idle->workers) + "." + crowding_text(job),
      .fix = advise(job,
                    "use more workers if there are CPUs to spare, or do less work for each sample.",
                    starved_input_advice),
      .time_lost = to_seconds(job.steady.length()) * (1 - idle->busy / 100)};
  if (const auto step = measure_step_time(job).value)
    found.cured_step_time = *step * std::max(idle->busy, idle->own) / 100;
  return found;
}

inline std::optional<finding> find_starved_input(const analysis& job) {
  const stretch window = affected_steps(job, &slice::idle_for_input, &slice::starved_steps);
  const double share = job.share(window, &slice::idle_for_input);
  if (share <= starved_percent) return find_overworked_loader(job);
  const double lost = job.seconds_of(window, &slice::idle_for_input);
  // Waiting for new workers to start is a cause of its own.
  if (const auto restart = find_worker_restart(job);
      restart && restart->certainty > certainty::possible &&
      share * (1 - restart->time_lost.value_or(0) / lost) <= starved_percent) {
    return std::nullopt;
  }
  finding found{.at = job.offset(window.begin),
                .time_lost = lost,
                .where = functions_in(job, window, stack_activity::loading)};
  const std::vector<location> in_loop = functions_in(job, window, stack_activity::input);
  if (found.where.empty() || (!in_loop.empty() && found.where[0].amount < in_loop[0].amount / 4))
    found.where = in_loop;
  if (job.saw_device()) {
    found.certainty = share >= 50   ? certainty::certain
                      : share >= 20 ? certainty::likely
                                    : certainty::possible;
    found.evidence = "The device sat idle for " + percent_text(share) + " of " +
                     period_text(job, window) + " while the loop waited for a batch.";
  } else {
    // Under the hook, it is known whether there is a GPU that may be at work meanwhile.
    const bool hooked = !job.steps_were_read() && job.run.facts.steps_from != step_source::probes;
    const bool known = hooked && (!job.runs_ahead() || sampled_utilization(job));
    found.certainty = share >= (known ? 40 : 50) && !hidden_by_device(job) ? certainty::likely
                                                                           : certainty::possible;
    found.evidence = "The loop spent " + percent_text(share) + " of " + period_text(job, window) +
                     " waiting for a batch. No device timeline was recorded.";
  }
  const bool fell_behind = window.steps != job.steady.steps ||
                           (!starved_throughout(job) &&
                            job.share(job.slowed->early, &slice::idle_for_input) < 0.8 * share);
  found.fix = advise(
      job,
      fell_behind ? "the loader kept up at first. See what changes there: its cache, its order, "
                    "its workers or its storage."
                  : "load in the background, and cache decoded data.",
      starved_input_advice);
  found.cured_step_time = cured_pace(job, window, &slice::idle_for_input);
  return found;
}

}  // namespace gpuvitals::detail
