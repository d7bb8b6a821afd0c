#pragma once

// When a cause held the loop back, and what its fix is worth.

#include "advice.hpp"
#include "quantiles.hpp"
#include "sampled_load.hpp"
#include "totals.hpp"

namespace gpuvitals::detail {

/// The median time per step within `window`, once nothing is charged to the account `without`. A
/// median, as step_time is. Empty without steps.
inline std::optional<double> median_pace(const analysis& job, const slice& window,
                                         timestamp slice::* without = nullptr) {
  std::vector<weighted> paces;
  for (const slice& part : job.slices) {
    if (part.steps == 0 || part.begin < window.begin || part.end > window.end) continue;
    // With several workers a slice is a part of each one's step, so only the whole window tells.
    // So it is where waits are known from samples.
    const bool blurred = job.workers > 1 || job.run.facts.input_sampled;
    const slice& sample = blurred ? window : part;
    const double length = to_seconds(std::max<timestamp>(sample.length(), 1));
    const double share_saved = without != nullptr ? job.seconds_of(sample, without) / length : 0;
    paces.push_back({part.step_time() * (1 - share_saved), static_cast<double>(part.steps)});
  }
  if (paces.empty() || job.run.facts.counted != step_unit::step) return std::nullopt;
  return quantile(std::move(paces), 0.5);
}

/// A step once its cause is fixed. After a cliff that is one of the slow steps, so that no cause is
/// credited with a slowdown that is not its own.
inline std::optional<double> cured_pace(const analysis& job, const slice& window,
                                        timestamp slice::* account) {
  if (job.fell_off_cliff()) return median_pace(job, job.slowed->slowest, account);
  return median_pace(job, window, account);
}

/// The share of the steps that paid for something. Of workers that are held up together, only the
/// first to complete its step is charged.
inline double share_paying(const analysis& job, const slice& window, std::int64_t slice::* paying) {
  return static_cast<double>(window.*paying * job.workers) /
         static_cast<double>(std::max<std::int64_t>(window.steps, 1));
}

/// Whether the loop itself pays, and not just a checkpoint or one bad moment.
inline bool recurs(const analysis& job, const slice& window, std::int64_t slice::* paying) {
  return window.*paying >= 2 && share_paying(job, window, paying) >= 0.25;
}

/// The steady state; or its last part, if from there on most steps pay heavily into an account that
/// was all but empty before. Over the whole run, a fault that began late would look slight.
inline stretch affected_steps(const analysis& job, timestamp slice::* account,
                              std::int64_t slice::* paying) {
  if (job.steady.steps == 0 || job.steady.*paying == 0) return job.steady;
  const std::vector<stretch> parts = job.parts(job.steady, 64);
  const std::int64_t least = std::max(job.steps / 14, 3 * job.workers);
  const auto share_of = [](timestamp paid, timestamp length) {
    return static_cast<double>(paid) / static_cast<double>(std::max<timestamp>(length, 1));
  };
  slice rest;
  double best = 0;
  std::int64_t onset = 0;
  for (std::size_t i = parts.size(); i-- > 1;) {
    rest.absorb(parts[i]);
    rest.begin = parts[i].begin;
    const double after = share_of(rest.*account, rest.length());
    const double before =
        share_of(job.steady.*account - rest.*account, job.steady.length() - rest.length());
    if (rest.steps < least || rest.*paying < 3 || share_paying(job, rest, paying) < 0.5 ||
        job.share(rest, account) < 30 || after < 4 * before) {
      continue;
    }
    // The most of the loss in the fewest steps.
    const double fit =
        share_of(rest.*account, job.steady.*account) - share_of(rest.steps, job.steady.steps);
    if (fit > best) {
      best = fit;
      onset = parts[i].steps_before;
    }
  }
  return best > 0 ? job.steps_between(onset, job.steps) : job.steady;
}

/// "the run", or "the time from step 161 on".
inline std::string period_text(const analysis& job, const stretch& window) {
  if (window.steps_before == job.steady.steps_before) return "the run";
  return "the time from step " + std::to_string(window.steps_before + 1) + " on";
}

/// Whether a GPU without a timeline was so busy that the host's pauses can have cost it little.
inline bool hidden_by_device(const analysis& job) {
  const auto load = job.runs_ahead() ? sampled_utilization(job) : std::nullopt;
  return load && load->mean >= 85;
}

/// Whether calls of a model became rarer only since the job was idle between them, as a server is.
/// A job that has epochs is no server.
inline bool has_less_to_do(const analysis& job) {
  if (job.run.facts.steps_from != step_source::calls || !job.slowed) return false;
  if (job.epochs.size() >= 2 || (job.run.stated_epochs && job.run.stated_epochs->size() >= 2))
    return false;
  const auto work_in_step = [&](const slice& part) {
    const double known = to_seconds(part.latencies + part.idle_for_input);
    return std::max(known, largest_rise(job.run, gauge::cpu_time, part)) /
           static_cast<double>(part.steps);
  };
  const stretch &early = job.slowed->early, &slow = job.slowed->slowest;
  return work_in_step(slow) - work_in_step(early) < (slow.pace() - early.pace()) / 3;
}

/// How sure a rule can be of a cause to which a device timeline charges `share` of the time.
inline certainty certainty_of_share(double share) {
  return share >= 30 ? certainty::certain : share >= 15 ? certainty::likely : certainty::possible;
}

}  // namespace gpuvitals::detail
