#pragma once

// Finds the steps of a job that marked none. Each way gives nothing rather than a guess.

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "intervals.hpp"

namespace gpuvitals::detail {

inline constexpr std::int64_t least_repeats = 5, most_repeats = 100'000;

/// From one sighting of something that each step does once, to the next.
struct cycle {
  interval time{};
  std::int64_t launches = 0;
  bool meets_host = false;  ///< it holds a wait or a download
};

constexpr bool is_near(std::int64_t count, std::int64_t usual) {
  return 20 * (count > usual ? count - usual : usual - count) <= usual;
}

/// Drops those at either end whose launches are not the usual number, as in set-up and tuning.
/// Gives the share of the others that have that number.
inline double trim_cycles(std::vector<cycle>& cycles) {
  if (cycles.empty()) return 0;
  std::vector<std::int64_t> sizes(cycles.size());
  std::ranges::transform(cycles, sizes.begin(), &cycle::launches);
  std::ranges::sort(sizes);
  const auto is_usual = [usual = sizes[sizes.size() / 2]](const cycle& each) {
    return is_near(each.launches, usual);
  };
  cycles.erase(cycles.begin(), std::ranges::find_if(cycles, is_usual));
  while (!is_usual(cycles.back())) cycles.pop_back();
  return static_cast<double>(std::ranges::count_if(cycles, is_usual)) /
         static_cast<double>(cycles.size());
}

inline std::vector<interval> times_of(const std::vector<cycle>& cycles) {
  std::vector<interval> times(cycles.size());
  std::ranges::transform(cycles, times.begin(), &cycle::time);
  return times;
}

/// A kernel's launch, or else a wait or a download.
struct launch_event {
  timestamp time = 0;
  std::uint32_t name = 0;  ///< a small number for each kernel
  bool is_kernel = true;
};

/// When one kernel was launched, by the number of launches before it.
struct kernel_rhythm {
  std::int64_t count = 0, first = 0, last = 0, gap = 0;
  std::int64_t even_gaps = 0;  ///< as long as the one before

  void add(std::int64_t position) {
    if (count++ == 0) first = last = position;
    if (count > 2 && is_near(position - last, gap)) ++even_gaps;
    gap = position - last;
    last = position;
  }

  /// Whether it comes evenly, through most of the run.
  [[nodiscard]] bool spans(std::int64_t launches) const {
    if (count == 2) return 5 * gap >= 2 * launches && 5 * gap <= 3 * launches;
    return count > 2 && 3 * even_gaps >= 2 * (count - 2) &&
           5 * (last - first + gap) >= 4 * launches;
  }
};

/// Cuts at the rarest kernel that comes evenly, since a more frequent one may be a layer's. The
/// steps have the right length, but begin anywhere in the loop's body. `for_events(visit)` gives
/// each launch_event in order of time, and is called twice.
template <class ForEvents>
std::vector<interval> steps_by_repetition(const ForEvents& for_events) {
  std::vector<kernel_rhythm> kernels;
  std::int64_t launches = 0;
  for_events([&](const launch_event& event) {
    if (!event.is_kernel) return;
    if (event.name >= kernels.size()) kernels.resize(std::size_t{event.name} + 1);
    kernels[event.name].add(launches++);
  });
  const auto anchor = std::ranges::min_element(kernels, {}, [&](const kernel_rhythm& each) {
    return std::tuple{!each.spans(launches), each.count, -each.even_gaps, each.first};
  });
  if (anchor == kernels.end() || !anchor->spans(launches)) return {};
  if (anchor->count < least_repeats || anchor->count > most_repeats) return {};

  std::vector<cycle> cycles;
  for_events([&](const launch_event& event) {
    if (event.is_kernel && &kernels[event.name] == &*anchor) {
      if (!cycles.empty()) cycles.back().time.end = event.time;
      cycles.push_back({.time = {event.time, event.time}});
    }
    if (cycles.empty()) return;
    cycles.back().launches += event.is_kernel ? 1 : 0;
    cycles.back().meets_host |= !event.is_kernel;
  });
  cycles.pop_back();  // nothing says where it ends
  std::erase_if(cycles, [](const cycle& each) { return each.time.begin == each.time.end; });
  const std::int64_t untrimmed = std::ssize(cycles);
  const double usual_share = trim_cycles(cycles);
  const std::int64_t count = std::ssize(cycles);
  if (count < least_repeats - 1 || usual_share < 0.8) return {};
  // Another loop launches the same kernel, and neither one's steps stand for the run.
  std::int64_t covered = 0;
  for (const cycle& each : cycles) covered += each.launches;
  if (untrimmed - count >= least_repeats && 4 * covered < 3 * launches) return {};
  if (5 * std::ranges::count_if(cycles, &cycle::meets_host) >= 4 * count) return times_of(cycles);

  // Cycles that never meet the host may be the layers of one step. Those are neither very many nor
  // very long, and have other kernels around them, such as an embedding and a head.
  constexpr std::int64_t most_layers = 200, longest_layer = 300;
  const bool has_others = std::ranges::any_of(
      kernels, [&](const kernel_rhythm& each) { return each.count > 0 && 2 * each.count < count; });
  if (cycles.front().launches > longest_layer) return times_of(cycles);
  if (usual_share < 1 || (has_others && count <= most_layers)) return {};
  return times_of(cycles);
}

inline std::int64_t launches_in(interval time, std::span<const timestamp> launches) {
  return std::ranges::lower_bound(launches, time.end) -
         std::ranges::lower_bound(launches, time.begin);
}

/// Cuts where the loop asks for a batch. Both lists are in order.
inline std::vector<interval> steps_by_batches(std::span<const timestamp> requests,
                                              std::span<const timestamp> launches) {
  std::vector<cycle> cycles;
  for (std::size_t from = 0, to = 1; to < requests.size(); ++to) {
    const interval time{requests[from], requests[to]};
    const std::int64_t count = launches_in(time, launches);
    if (count == 0) continue;  // a step may draw on several loaders
    cycles.push_back({time, count});
    from = to;
  }
  if (trim_cycles(cycles) < 0.8 || std::ssize(cycles) < least_repeats - 1) return {};
  return times_of(cycles);
}

/// The ranges, such as NVTX's, whose names differ only in their numbers.
struct range_family {
  std::string name{};  ///< in lower case
  std::vector<interval> times{};
};

/// The family whose ranges are the steps, or null. `launches` is in order, as is each family, in
/// which none overlap.
inline const range_family* steps_by_ranges(std::span<const range_family> families,
                                           std::span<const timestamp> launches) {
  const range_family* best = nullptr;
  std::tuple<int, std::int64_t, std::int64_t> best_score{-1, 0, 0};
  for (const range_family& family : families) {
    const auto says = [&](std::string_view word) { return family.name.find(word) != word.npos; };
    const int trust = says("step") || says("iter") ? 2 : says("batch") ? 1 : 0;
    const std::int64_t count = std::ssize(family.times), all = std::ssize(launches);
    if (count < (trust > 0 ? 2 : least_repeats)) continue;
    if (trust == 0 && (says("layer") || says("block") || says("epoch"))) continue;

    std::vector<cycle> cycles;
    std::int64_t inside = 0;
    for (const interval time : family.times)
      inside += cycles.emplace_back(cycle{time, launches_in(time, launches)}).launches;
    // A part of a step, such as the optimizer's, leaves launches between its ranges.
    const std::int64_t meanwhile =
        launches_in({family.times.front().begin, family.times.back().end}, launches);
    if (inside == 0 || 5 * inside < 4 * meanwhile || 5 * inside < (trust > 0 ? 1 : 4) * all)
      continue;
    if (trust == 0 && (trim_cycles(cycles) < 0.8 || std::ssize(cycles) < least_repeats)) continue;
    // Of two that hold about as much, the outer.
    const std::tuple score{trust, (10 * inside + all / 2) / all, -count};
    if (score <= best_score) continue;
    best = &family;
    best_score = score;
  }
  return best;
}

}  // namespace gpuvitals::detail
