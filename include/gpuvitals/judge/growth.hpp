#pragma once

// How the floor of some memory moves from step to step. Peaks within a step do not count.

#include <algorithm>
#include <optional>
#include <vector>

#include "course.hpp"

namespace gpuvitals::detail {

struct growth {
  int subject = 0;
  double from = 0;
  double to = 0;
  double per_step = 0;
  bool keeps_rising = false;  ///< all along, with no sign of levelling off
};

/// `exact` readings are made at every change; others are samples, and need to be frequent enough.
inline std::optional<growth> find_growth(const course& went, const series& memory, bool exact) {
  const std::vector<slice> parts = went.parts(9);
  std::vector<double> floors;
  std::vector<std::int64_t> steps_before;
  std::int64_t steps = 0;
  std::size_t next = 0, readings = 0;
  timestamp from = went.host_warm;
  for (const slice& part : parts) {
    // Memory follows the host's clock, which may be many steps ahead of the device's.
    const point* carried = memory.at(from);
    std::optional<double> floor;
    if (carried != nullptr) floor = carried->last;
    for (; next < memory.points.size() && memory.points[next].time <= part.host_end; ++next) {
      const point& reading = memory.points[next];
      if (reading.time <= from) continue;
      floor = std::min(floor.value_or(reading.low), reading.low);
      ++readings;
    }
    if (floor) {
      floors.push_back(*floor);
      steps_before.push_back(steps);
    }
    steps += part.steps;
    from = std::max(from, part.host_end);
  }
  if (floors.size() < 2 || (!exact && readings < 3)) return std::nullopt;

  const double rise = floors.back() - floors.front();
  const auto level_at = [&](std::size_t thirds) {
    return floors[(floors.size() - 1) * thirds / 3];
  };
  bool keeps_rising = floors.size() >= 4 && rise > 0;
  for (std::size_t third = 0; third < 3; ++third) {
    keeps_rising = keeps_rising && level_at(third + 1) - level_at(third) >= rise / 8;
  }
  return growth{memory.subject, floors.front(), floors.back(),
                rise / static_cast<double>(steps_before.back() - steps_before.front()),
                keeps_rising};
}

/// The fastest growth among the devices or processes that have this gauge.
inline std::optional<growth> fastest_growth(const course& went, gauge what) {
  std::optional<growth> fastest;
  for (const series* memory : went.run.all(what)) {
    const auto found = find_growth(went, *memory, what == gauge::pool_used);
    if (found && (!fastest || found->per_step > fastest->per_step)) fastest = found;
  }
  return fastest;
}

/// Device memory's growth, and whether it was the allocator that showed it. A leak may go around
/// the allocator, so the driver's figure wins where it rises further than the allocator's reserve.
inline std::pair<std::optional<growth>, bool> device_growth(const course& went) {
  const auto pooled = fastest_growth(went, gauge::pool_used);
  const auto held = fastest_growth(went, gauge::job_memory);
  if (!pooled) return {held, false};
  if (!held || !held->keeps_rising || held->per_step <= pooled->per_step) return {pooled, true};
  const series* reserve = went.run.find(gauge::pool_reserved, held->subject);
  const point* warm = reserve != nullptr ? reserve->at(went.host_warm) : nullptr;
  const double reserved_since = warm != nullptr ? reserve->overall().high - warm->last : 0;
  if (held->to - held->from > 2 * reserved_since) return {held, false};
  return {pooled, true};
}

/// How much a running total rose during a stretch; empty if it has no reading by then.
inline std::optional<double> rise_of(const series& total, const slice& part) {
  const point* after = total.at(part.end);
  if (after == nullptr) return std::nullopt;
  const point* before = total.at(part.begin);
  return after->last - (before != nullptr ? *before : total.points.front()).last;
}

/// The same over all its subjects; empty if unrecorded.
inline std::optional<double> rise_during(const trace& run, gauge what, const slice& part) {
  std::optional<double> sum;
  for (const series* total : run.all(what)) {
    if (const auto rise = rise_of(*total, part)) sum = sum.value_or(0) + *rise;
  }
  return sum;
}

/// The most that a running total rose for any one process during a stretch.
inline double largest_rise(const trace& run, gauge what, const slice& part) {
  double most = 0;
  for (const series* total : run.all(what))
    most = std::max(most, rise_of(*total, part).value_or(0));
  return most;
}

}  // namespace gpuvitals::detail
