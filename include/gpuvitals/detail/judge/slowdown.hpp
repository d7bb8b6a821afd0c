#pragma once

// Compares later stretches of a run with its earlier steady pace.

#include <array>
#include <optional>
#include <vector>

#include "sliced_run.hpp"

namespace gpuvitals::detail {

/// Healthy runs wobble by less than this.
inline constexpr double cliff_ratio = 3;

/// A stretch needs this many steps from each worker before one of them can be told to be a pause.
inline constexpr std::int64_t least_stretch = 4;

struct slowdown {
  double ratio = 0;
  stretch early{};  ///< the reference
  stretch slowest{};
  std::optional<stretch> cliff{};  ///< the first stretch slower than cliff_ratio
  bool lasts = false;              ///< the last one is too
  std::vector<stretch> later{};    ///< all that follows the reference
};

/// Seconds per step, leaving out up to `most_pauses` single steps that are far longer than the
/// rest: those hold a checkpoint, an evaluation or a hiccup.
inline double pace_without_pauses(const sliced_run& job, const stretch& part,
                                  std::int64_t most_pauses) {
  std::array<timestamp, 4> longest{};
  timestamp total = 0;
  for (const slice& one : part.slices) {
    if (one.steps == 0) continue;
    total += one.length();
    longest.back() = one.longest;
    for (std::size_t i = 3; i > 0 && longest[i] > longest[i - 1]; --i) {
      std::swap(longest[i], longest[i - 1]);
    }
  }
  const auto pace = [&](std::int64_t pauses) {
    timestamp rest = total;
    for (std::int64_t i = 0; i < pauses; ++i) rest -= longest[static_cast<std::size_t>(i)];
    return to_seconds(rest) / static_cast<double>(part.steps - pauses);
  };
  const auto workers = static_cast<double>(job.workers);
  std::int64_t pauses = std::min(most_pauses, part.steps / job.workers / least_stretch);
  if (job.runs_ahead()) pauses = 0;  // its long steps wait for the work of the short ones
  while (pauses > 0 &&
         to_seconds(longest[static_cast<std::size_t>(pauses - 1)]) <= 4 * workers * pace(pauses)) {
    --pauses;
  }
  return pace(pauses);
}

/// A later stretch may hold one more of a job's regular pauses than the reference happens to.
inline double early_pace(const sliced_run& job, const stretch& part) {
  return pace_without_pauses(job, part, 2);
}
inline double later_pace(const sliced_run& job, const stretch& part) {
  return pace_without_pauses(job, part, 3);
}

class slowdown_finder {
 public:
  explicit slowdown_finder(const sliced_run& job) : job_(job) {}

  /// Without epochs, the run needs a warm-up and two stretches.
  [[nodiscard]] std::int64_t steps_needed() const {
    return job_.steps_were_read() && !has_single_steps() ? 3 : 10 * job_.workers;
  }

  [[nodiscard]] std::optional<slowdown> find() const {
    if (job_.epochs.size() < 2 && job_.steps < steps_needed()) return std::nullopt;
    const stretch warm_up = job_.steps_between(0, job_.warm.steps_before);
    const std::vector<stretch> steady = steady_stretches();
    if (steady.empty()) return std::nullopt;

    slowdown found;
    std::size_t first_later = 0;
    const stretch& first = steady.front();
    const stretch beginning =
        steady.size() > 2 ? job_.steps_between(0, first.steps_before + first.steps) : warm_up;
    if (const auto opening = fast_opening(beginning, warm_up, steady.back())) {
      found.early = *opening;
    } else if (warm_up.steps > 0 && can_be_reference(warm_up, first) &&
               early_pace(job_, warm_up) < early_pace(job_, first)) {
      found.early = warm_up;
    } else {
      found.early = first;
      first_later = 1;
    }
    for (std::size_t i = first_later; i < steady.size(); ++i) found.later.push_back(steady[i]);
    if (found.later.empty() || !(early_pace(job_, found.early) > 0)) return std::nullopt;

    const auto weigh = [&](const stretch& part) {
      const double ratio = ratio_of(part, found.early);
      found.lasts = ratio > cliff_ratio;
      if (found.lasts && !found.cliff) found.cliff = part;
      if (ratio <= found.ratio) return;
      found.ratio = ratio;
      found.slowest = part;
    };
    for (const stretch& part : found.later) weigh(part);
    if (const auto ending = slow_ending()) weigh(*ending);
    return found;
  }

 private:
  [[nodiscard]] bool has_single_steps() const { return job_.warm.step_times > 0; }

  /// Workers that leave lower the pace of all together, and make no step slower.
  [[nodiscard]] double ratio_of(const stretch& later, const stretch& early) const {
    const double workers =
        sliced_run::workers_in(later.slices) /
        std::max(sliced_run::workers_in(early.slices), static_cast<double>(job_.workers));
    const double ratio = later_pace(job_, later) / early_pace(job_, early) * std::min(workers, 1.0);
    return std::min(ratio, widest_range(early).value_or(ratio));
  }

  /// Nor is it a slowdown when fast workers finish before slow ones. So where the same threads work
  /// throughout, the ratio is at most what one of them has shown between its best and its worst.
  [[nodiscard]] std::optional<double> widest_range(const stretch& early) const {
    if (job_.loop.workers.size() < 2) return std::nullopt;
    double widest = 1;
    for (const auto& [thread, worker] : job_.loop.workers) {
      if (worker.begin > early.end || worker.slowest_block == 0) return std::nullopt;
      widest = std::max(widest, to_seconds(worker.slowest_block) /
                                    to_seconds(std::max<timestamp>(worker.fastest_block, 1)));
    }
    return widest;
  }

  /// The epochs after the first, or else about tenths of the steps.
  [[nodiscard]] std::vector<stretch> steady_stretches() const {
    const std::int64_t least = has_single_steps() ? least_stretch * job_.workers : 1;
    const std::vector<stretch>& epochs = job_.epochs;
    const bool tiny_epochs = epochs.size() >= 10 && job_.steps < least * std::ssize(epochs);
    if (epochs.size() >= 3 && !tiny_epochs) return {epochs.begin() + 1, epochs.end()};
    return job_.parts(job_.warm, std::clamp<std::int64_t>(job_.warm.steps / least, 2, 9));
  }

  /// A run's first steps may be fast only because a queue had room for their work, or batches for
  /// them. An epoch is taken to be longer than such a queue.
  [[nodiscard]] bool can_be_reference(const stretch& first, const stretch& later) const {
    constexpr std::int64_t most_prefetched = 64;
    if (job_.epochs.size() >= 2 && first.steps == job_.warm.steps_before) return true;
    if (first.steps < 3 * job_.workers) return false;
    const bool device_unseen =
        job_.steps_were_read() || job_.runs_ahead() || !job_.run.devices.empty();
    if (!job_.saw_device() && device_unseen) return false;
    return first.steps > most_prefetched || job_.share(later, &slice::idle_for_input) <
                                                job_.share(first, &slice::idle_for_input) + 20;
  }

  [[nodiscard]] stretch fastest_piece(const stretch& whole) const {
    const std::int64_t size = std::max(job_.steps / 50, 3 * job_.workers);
    stretch fastest = whole;
    const std::int64_t end = whole.steps_before + whole.steps;
    for (std::int64_t from = whole.steps_before; from + size <= end; from += (size + 2) / 3) {
      const stretch piece = job_.steps_between(from, from + size);
      if (piece.steps > 0 && piece.pace() < fastest.pace()) fastest = piece;
    }
    return fastest;
  }

  /// The best steps of the run's beginning, if even the best of its last stretch are a cliff away
  /// from them: it turned slow before any whole stretch had shown its pace.
  [[nodiscard]] std::optional<stretch> fast_opening(const stretch& beginning,
                                                    const stretch& warm_up,
                                                    const stretch& last) const {
    if (warm_up.steps == 0) return std::nullopt;
    const stretch opening = fastest_piece(beginning);
    const stretch rest = job_.steps_between(warm_up.steps, beginning.steps);
    const auto shows_it = [&](const stretch& whole) {
      return whole.steps > 0 && early_pace(job_, whole) < 1.5 * opening.pace();
    };
    const bool holds = !shows_it(warm_up) && !shows_it(rest) && opening.length() > 0 &&
                       can_be_reference(opening, last) &&
                       ratio_of(fastest_piece(last), opening) > cliff_ratio;
    return holds ? std::optional{opening} : std::nullopt;
  }

  /// The last steps, if they are a cliff away from those at the same place in an earlier epoch: the
  /// run turned slow too late for it to tell on a whole epoch.
  [[nodiscard]] std::optional<stretch> slow_ending() const {
    if (job_.epochs.size() < 3 || !has_single_steps()) return std::nullopt;
    const stretch &early = job_.epochs[1], &last = job_.epochs.back();
    const std::int64_t size = std::max(job_.steps / 12, least_stretch * job_.workers);
    if (2 * size > std::min(early.steps, last.steps)) return std::nullopt;
    const auto ending_of = [&](const stretch& epoch, std::int64_t steps) {
      return job_.steps_between(epoch.steps_before + steps - size, epoch.steps_before + steps);
    };
    const stretch ending = ending_of(last, last.steps);
    const stretch before = ending_of(early, std::min(early.steps, last.steps));
    const bool holds = ending.steps > 0 && before.steps > 0 && before.length() > 0 &&
                       ratio_of(ending, before) > cliff_ratio &&
                       later_pace(job_, ending) > 1.25 * later_pace(job_, last);
    return holds ? std::optional{ending} : std::nullopt;
  }

  const sliced_run& job_;
};

/// Under the cliff, only a rise that goes on over many epochs is more than a wobble: most pairs of
/// epochs are in rising order, and the later half never comes back to the early pace.
inline bool rises_steadily(const sliced_run& job) {
  if (job.epochs.size() < 9) return false;
  const auto epochs = std::span{job.epochs}.subspan(1);
  const std::size_t count = epochs.size();
  const auto mean_pace = [&](std::size_t from, std::size_t to) {
    double sum = 0;
    for (std::size_t i = from; i < to; ++i) sum += later_pace(job, epochs[i]);
    return sum / static_cast<double>(to - from);
  };
  const double early = mean_pace(0, count / 4);
  if (mean_pace(count - count / 4, count) < 1.35 * early) return false;

  std::vector<double> paces;
  double rises = 0, falls = 0;
  for (std::size_t later = 0; later < count; later += count / 64 + 1) {
    const double pace = later_pace(job, epochs[later]);
    if (2 * later >= count && pace < 1.1 * early) return false;
    for (const double earlier : paces) {
      rises += pace > earlier ? 1 : 0;
      falls += pace < earlier ? 1 : 0;
    }
    paces.push_back(pace);
  }
  return rises >= 4 * falls;
}

}  // namespace gpuvitals::detail
