#pragma once

#include "../growth.hpp"
#include "../metrics.hpp"
#include "../onlooker.hpp"

namespace gpuvitals::cause {
inline constexpr cause_name memory_leak{"memory_leak"};
}

namespace gpuvitals::detail {

/// From outside there are no steps, so the floor has to rise in each sixth of a long log.
inline std::optional<finding> find_filling_card(const course& went) {
  constexpr std::size_t parts = 6;
  for (const series* memory : went.run.all(gauge::device_memory)) {
    const std::vector<point>& points = memory->points;
    if (points.size() < 4 * parts) continue;
    const auto floor_of = [&](std::size_t part) {
      double floor = points[part * points.size() / parts].low;
      for (std::size_t i = part * points.size() / parts; i < (part + 1) * points.size() / parts;
           ++i) {
        floor = std::min(floor, points[i].low);
      }
      return floor;
    };
    const double from = floor_of(1), rise = floor_of(parts - 1) - from;  // the first is start-up
    bool steadily = rise >= std::max(256 * mebi, from / 10);
    for (std::size_t part = 2; part < parts; ++part) {
      steadily = steadily && floor_of(part) - floor_of(part - 1) >= rise / 10;
    }
    if (!steadily) continue;
    const double seconds = to_seconds(points.back().time - points.front().time);
    return finding{
        .certainty = seconds >= 300 ? certainty::likely : certainty::possible,
        .evidence = "The least memory in use on " + gpu_text(memory->subject) + " rose from " +
                    bytes_text(from) + " to " + bytes_text(from + rise) +
                    " and did not level off, " +
                    readings_text(went, memory->overall().count, seconds) + ".",
        .fix = "keep numbers from a step, not its tensors: in PyTorch, sum `loss.detach()`."};
  }
  return std::nullopt;
}

inline std::optional<finding> find_memory_leak(const course& went) {
  if (went.noted(note::onlooker)) return find_filling_card(went);
  const auto [grew, by_allocator] = device_growth(went);
  if (!grew) return std::nullopt;
  // Seen from outside, a healthy caching allocator also grows by some segments.
  const bool slight = grew->to - grew->from < (by_allocator ? kibi : 16 * mebi);
  if (slight && !went.exceeds_limit(memory_growth.name, grew->per_step)) return std::nullopt;
  // Growth that levels off is no leak, unless it levels off because nothing is left.
  const auto limit = peak_of(went.run, gauge::pool_limit, grew->subject);
  const bool ran_out = limit && grew->to >= 0.8 * *limit && grew->to - grew->from >= *limit / 8;
  if (!grew->keeps_rising && !ran_out) return std::nullopt;
  return finding{
      .certainty = by_allocator && grew->keeps_rising ? certainty::certain : certainty::likely,
      .evidence = "Between steps, memory in use on device " + std::to_string(grew->subject) +
                  " rose from " + bytes_text(grew->from) + " to " + bytes_text(grew->to) +
                  (grew->keeps_rising ? ", by " + bytes_text(grew->per_step) + " a step."
                                      : ", until the pool was full."),
      .fix = "free or reuse what each step allocates; keep numbers from a step, not its buffers.",
      .at = went.offset(went.steady.begin)};
}

template <>
inline constexpr rule rule_at<42>{cause::memory_leak, find_memory_leak};

}  // namespace gpuvitals::detail
