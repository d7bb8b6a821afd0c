#pragma once

#include "counts.hpp"
#include "growth.hpp"
#include "slowdown.hpp"

namespace gpuvitals::detail {

/// What metrics and rules read: the run, and the trends in it, each of which is found once.
struct analysis : sliced_run {
  using sliced_run::sliced_run;

  /// Empty if the run is too short to have two stretches.
  std::optional<slowdown> slowed = slowdown_finder{*this}.find();
  /// Of what an allocator hands out, what it keeps in reserve, and what goes around it.
  std::optional<growth> device_growth = fastest_growth(
      *this, {gauge::pool_used, gauge::pool_reserved, gauge::allocated, gauge::job_memory});
  std::optional<growth> host_growth = find_host_growth(*this);
  steady_work work{*this};
  std::span<const check> limits{};  ///< the user's, which say how little is too much

  [[nodiscard]] bool fell_off_cliff() const { return slowed && slowed->cliff; }
  [[nodiscard]] bool watched() const { return run.facts.recorded_by == origin::watch; }

  /// The kernels or calls with the largest parts in a steady step's count, whose unit is `unit`.
  [[nodiscard]] std::vector<location> where(counter count, std::string_view unit,
                                            counter weight = nullptr) const {
    return largest_parts(run, work.all, count, work.unit_of(unit),
                         static_cast<double>(std::max<std::int64_t>(work.steps, 1)), weight);
  }

  /// Whether `value` is above what the user allows of that metric.
  [[nodiscard]] bool exceeds_limit(std::string_view metric, double value) const {
    for (const check& c : limits) {
      if (c.metric == metric && c.needs == relation::at_most && value > c.limit) return true;
    }
    return false;
  }
};

}  // namespace gpuvitals::detail
