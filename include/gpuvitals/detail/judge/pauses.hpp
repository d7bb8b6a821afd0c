#pragma once

// What the Python hook saw the loop stand still for: collections, compilations and the like.

#include "analysis.hpp"
#include "totals.hpp"

namespace gpuvitals::detail {

inline std::string times_text(std::size_t count) {
  return count == 1 ? "once" : std::to_string(count) + " times";
}

/// Seconds for which the loop was in a pause of that kind. Readings are sparse, so one that is
/// under way is counted for as long as it overlaps.
inline double paused_during(const trace& run, gauge what, const slice& part) {
  const auto total_at = [](const series& total, timestamp time) {
    const point* last = total.at(time);
    if (last == nullptr) return total.points.front().last;
    if (last == &total.points.back()) return last->last;
    const point& next = *(last + 1);
    return last->last + (next.last - last->last) * to_seconds(time - last->time) /
                            to_seconds(next.time - last->time);
  };
  double most = 0;
  for (const series* total : run.all(what))
    most = std::max(most, total_at(*total, part.end) - total_at(*total, part.begin));
  return most;
}

/// The pauses of one kind in the steady state.
struct pauses {
  pauses(const analysis& job, gauge what) {
    const stretch& window = job.steady;
    for (const series* total : job.run.all(what)) {
      std::int64_t readings = 0;
      for (const point& p : total->points)
        readings += p.time > window.begin && p.time <= window.end ? p.count : 0;
      count = std::max(count, static_cast<std::size_t>(readings + 1) / 2);
    }
    if (count == 0) return;
    std::int64_t step = window.steps_before;
    for (const slice& part : window.slices) {
      // A device that still has work loses nothing meanwhile.
      const double idle = to_seconds(part.length()) - job.seconds_of(part, &slice::busy);
      const double here = std::min(paused_during(job.run, what, part), idle);
      if (here > 0) {
        if (lost == 0) first = {part.begin, part.end};
        if (lost == 0) first_step = step;
        lost += here;
        last_step = step;
        steps_hit += std::max<std::int64_t>(part.steps, 1);
      }
      step += part.steps;
    }
    share = 100 * lost / to_seconds(std::max<timestamp>(window.length(), 1));
  }

  /// "12 times for about 210 ms: 22 % of the run"
  [[nodiscard]] std::string text() const {
    return times_text(count) + " for about " + seconds_text(lost / static_cast<double>(count)) +
           ": " + percent_text(share) + " of the run";
  }

  std::size_t count = 0;
  double lost = 0;   ///< seconds
  double share = 0;  ///< percent
  interval first{};
  std::int64_t first_step = 0, last_step = 0, steps_hit = 0;
};

}  // namespace gpuvitals::detail
