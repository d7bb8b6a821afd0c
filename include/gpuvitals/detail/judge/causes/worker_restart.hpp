#pragma once

#include "../cure.hpp"
#include "../totals.hpp"

namespace gpuvitals::detail {

inline constexpr framework_advice worker_restart_advice{
    .pytorch = "give the `DataLoader` `persistent_workers=True`.",
    .tensorflow = "`repeat()` the dataset, and give `fit` `steps_per_epoch`.",
    .keras =
        "give the `PyDataset` `use_multiprocessing=False`, whose threads start quickly, or "
        "make the epochs longer.",
    .transformers = "set `dataloader_persistent_workers=True`."};

/// How much longer an epoch's first slice took than as many steps of the rest of it.
inline double slow_start(const stretch& epoch) {
  const slice& first = epoch.slices.front();
  if (first.steps >= epoch.steps) return 0;
  const double usual =
      to_seconds(epoch.end - first.end) / static_cast<double>(epoch.steps - first.steps);
  return std::max(0.0, to_seconds(first.length()) - usual * static_cast<double>(first.steps));
}

inline std::optional<finding> find_worker_restart(const analysis& job) {
  if (job.epochs.size() < 3) return std::nullopt;
  double restarts = 0, started = 0, in_epochs = 0, between_epochs = 0;
  for (std::size_t i = 1; i < job.epochs.size(); ++i) {
    const stretch& epoch = job.epochs[i];
    const slice since{.begin = job.epochs[i - 1].end, .end = epoch.end};
    const double born = rise_during(job.run, gauge::processes_started, since).value_or(0);
    if (born < 1) continue;
    ++restarts;
    started += born;
    in_epochs += slow_start(epoch);
    between_epochs += to_seconds(epoch.begin - since.begin);
  }
  if (restarts < 0.8 * static_cast<double>(job.epochs.size() - 1)) return std::nullopt;

  // The pause between two epochs may just as well be an evaluation or a checkpoint.
  const double length = to_seconds(job.epochs.back().end - job.epochs.front().end);
  const double resolution = job.steps_were_read() ? 1 : 0.05;
  const double least = std::max(0.1 * length, resolution * restarts);
  const bool inside = in_epochs >= least;
  const double lost = inside ? in_epochs : in_epochs + between_epochs;
  if (lost < least) return std::nullopt;
  return finding{.certainty = inside ? certainty::likely : certainty::possible,
                 .evidence = "Each epoch starts " + rounded_text(started / restarts) +
                             " new processes, and loses " + seconds_text(lost / restarts) +
                             " before it is up to speed: " + percent_text(100 * lost / length) +
                             " of the run.",
                 .fix = advise(job, "keep the loader's workers alive from one epoch to the next.",
                               worker_restart_advice) +
                        saving_text(100 * lost / length),
                 .at = job.offset(job.epochs[1].begin),
                 .time_lost = lost,
                 .cured_step_time = median_pace(job, job.steady)};
}

}  // namespace gpuvitals::detail
