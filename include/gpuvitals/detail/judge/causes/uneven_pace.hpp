#pragma once

// A symptom: stalls, or slow stretches, that come and go. It tells only of those that neither a
// probe, nor writing, nor waiting for a CPU accounts for.

#include "../cure.hpp"
#include "../stalls.hpp"

namespace gpuvitals::detail {

inline constexpr framework_advice periodic_work_advice{
    .pytorch = "`gc.freeze()` after set-up shortens Python's collections.",
    .jax = "`jax_log_compiles` shows whether new shapes are compiled there."};

/// An epoch starts its loader, and a log may count the validation in its end.
inline bool is_at_edge_of_epoch(const analysis& job, const slice& part) {
  const auto epoch = std::ranges::partition_point(
      job.epochs, [&](const stretch& earlier) { return earlier.end < part.end; });
  return epoch != job.epochs.end() && (&part == &epoch->slices.front() ||
                                       (job.steps_were_read() && &part == &epoch->slices.back()));
}

inline std::optional<finding> find_recurring_stalls(const analysis& job) {
  std::vector<stall> stalls = stall_finder{job}.find();
  for (stall& one : stalls) {
    // What lies between two steps is the job's own business, such as waiting for a request.
    if (one.part->latencies > 0) one.lost = std::min(one.lost, to_seconds(one.part->latencies));
    one.lost -= one.writing + largest_rise(job.run, gauge::run_queue_wait, *one.part);
  }
  std::erase_if(stalls, [&](const stall& one) {
    return one.part->steps == 0 || one.lost < one.least || is_at_edge_of_epoch(job, *one.part);
  });
  double lost = 0;
  std::vector<weighted> intervals;
  for (std::size_t i = 0; i < stalls.size(); ++i) {
    lost += stalls[i].lost;
    if (i > 0) intervals.push_back({static_cast<double>(stalls[i].step - stalls[i - 1].step), 1});
  }
  const double share = 100 * lost / to_seconds(std::max<timestamp>(job.warm.length(), 1));
  if (stalls.size() < 3 || share < 10 || hidden_by_device(job)) return std::nullopt;
  // Where nothing says how busy the device was, they may be waits for the work of earlier steps.
  const bool may_be_waits = job.runs_ahead() && !sampled_utilization(job);

  const std::string noun = job.step_noun();
  return finding{
      .certainty = share >= 20 && !may_be_waits ? certainty::likely : certainty::possible,
      .evidence = "The loop stalled " + times_text(stalls.size()) + " for about " +
                  seconds_text(lost / static_cast<double>(stalls.size())) + ", typically " +
                  rounded_text(quantile(std::move(intervals), 0.5)) + " " + noun +
                  "s apart: " + percent_text(share) + " of the run. The first was after " + noun +
                  " " + std::to_string(stalls.front().step) + ".",
      .fix = advise(job,
                    "look for what runs at that interval, such as logging, evaluation, garbage "
                    "collection or a cache's upkeep. Spread it out, or move it off the loop.",
                    periodic_work_advice) +
             saving_text(share),
      .at = job.offset(stalls.front().part->begin),
      .time_lost = lost,
      .where = stalling_functions(job, stalls)};
}

/// Stretches that are a cliff away both from what came before and from how the run ends.
inline std::optional<finding> find_slow_spells(const analysis& job) {
  const auto& slowed = job.slowed;
  if (!slowed || !slowed->cliff || slowed->lasts || has_less_to_do(job)) return std::nullopt;
  const double usual =
      std::min(early_pace(job, slowed->early), later_pace(job, slowed->later.back()));
  const double slow =
      cliff_ratio * std::max(early_pace(job, slowed->early), later_pace(job, slowed->later.back()));
  constexpr std::size_t most_named = 4;
  std::string names;
  std::size_t count = 0;
  double lost = 0, queued = 0;
  for (const stretch& part : slowed->later) {
    if (later_pace(job, part) <= slow) continue;
    lost += (later_pace(job, part) - usual) * static_cast<double>(part.steps);
    queued += largest_rise(job.run, gauge::run_queue_wait, part);
    if (++count <= most_named) append_item(names, job.name_of(part));
  }
  const double share = 100 * lost / to_seconds(std::max<timestamp>(job.warm.length(), 1));
  if (lost < 1 || share < 10 || queued > lost / 2) return std::nullopt;
  if (count > most_named) names += " and " + std::to_string(count - most_named) + " more";
  return finding{
      .certainty = count >= 2 && share >= 20 ? certainty::likely : certainty::possible,
      .evidence = "The run was slow in " + names + ", and then recovered. At worst it took " +
                  value_text(later_pace(job, slowed->slowest) / usual, "x") +
                  " as long as at its best, which cost " + percent_text(share) + " of the run.",
      .fix =
          "a slowdown that goes away by itself usually comes from outside the job. See what else "
          "used the card, the CPUs, "
          "the memory or the storage at those times.",
      .at = job.offset(slowed->cliff->begin),
      .time_lost = lost,
      .where = grown_functions(job, {slowed->early}, {slowed->slowest})};
}

inline std::optional<finding> find_uneven_pace(const analysis& job) {
  if (auto spells = find_slow_spells(job)) return spells;
  return find_recurring_stalls(job);
}

}  // namespace gpuvitals::detail
