#pragma once

// What a steady step does, and where.

#include <algorithm>
#include <string>
#include <vector>

#include "../text/location_text.hpp"
#include "../trace/count.hpp"
#include "../trace/find_steps.hpp"
#include "measurement.hpp"
#include "sliced_run.hpp"

namespace gpuvitals::detail {

template <span_kind Kind>
double count_calls(const activity_key& key, const activity_total& total) {
  return key.kind == Kind && key.role != span_role::cached_memory ? static_cast<double>(total.calls)
                                                                  : 0;
}

/// Of allocations, the bytes that were not freed again.
template <span_role... Roles>
double count_bytes(const activity_key& key, const activity_total& total) {
  return ((key.role == Roles) || ...) ? static_cast<double>(total.amount) : 0;
}

inline constexpr counter count_launches = count_calls<span_kind::kernel>;
inline constexpr counter count_syncs = count_calls<span_kind::synchronization>;
inline constexpr counter count_allocations = count_calls<span_kind::allocation>;
inline constexpr counter count_uploads = count_bytes<span_role::upload, span_role::pageable_upload>;
inline constexpr counter count_downloads = count_bytes<span_role::download>;

inline double count_kernel_time(const activity_key& key, const activity_total& total) {
  return key.kind == span_kind::kernel && key.role != span_role::collective ? to_seconds(total.time)
                                                                            : 0;
}

inline double time_spent(const activity_key& /*key*/, const activity_total& total) {
  return to_seconds(total.time);
}

inline double sum_of(const tally& work, counter count) {
  double sum = 0;
  for (const auto& [key, total] : work.totals) sum += count(key, total);
  return sum;
}

/// The work of the steps after the warm-up, or without steps of the whole run.
struct steady_work {
  explicit steady_work(const sliced_run& job) {
    constexpr std::int64_t most_parts = 9;
    const work_counts counts = count_work(job.run, complete_steps(job.run));
    whole_run = counts.whole_run();
    for (const tally_period& period : counts.periods) {
      if (period.steps_before < job.warm.steps_before && &period != &counts.periods.back())
        continue;
      if (parts.empty() || parts.back().steps * most_parts >= job.warm.steps) parts.emplace_back();
      parts.back().absorb(period);
      parts.back().steps += period.steps;
      all.absorb(period);
      steps += period.steps;
    }
    if (steps == 0) {
      all = whole_run;
    } else if (job.run.facts.steps_from == step_source::launches) {
      add_later_loop(counts);
    }
  }

  tally all{};
  tally whole_run{};
  std::vector<tally_period> parts{};
  std::int64_t steps = 0;

  /// The mean for a step, of a sum over `all`.
  [[nodiscard]] double mean(double sum) const {
    return sum / static_cast<double>(std::max<std::int64_t>(steps, 1));
  }

  /// `unit` is that of a step.
  [[nodiscard]] std::string unit_of(std::string_view unit) const {
    return steps > 0 ? std::string(unit) : total_unit(unit);
  }

 private:
  /// Steps that were only guessed must not hide a loop that follows them from the limits.
  void add_later_loop(const work_counts& counts) {
    tally later;
    for (const auto& [thread, part] : counts.pending) later.absorb(part);
    const auto repeats = [&](const auto& each) {
      const auto steady = all.totals.find(each.first);
      const double usual =
          steady != all.totals.end() ? mean(count_launches(each.first, steady->second)) : 0;
      return count_launches(each.first, each.second) >= least_repeats * std::max(usual, 1.0);
    };
    // More of the same is the rest of the first loop, whose recording was cut short.
    const auto is_new = [&](const auto& each) {
      return each.second.calls >= least_repeats && !all.totals.contains(each.first);
    };
    if (std::ranges::any_of(later.totals, repeats) && std::ranges::any_of(later.totals, is_new))
      all.absorb(later);
  }
};

/// A kernel or a call, with no share yet.
inline location location_of(const trace& run, const activity_key& key) {
  constexpr std::size_t longest_name = 400;
  location found;
  found.kind = key.kind == span_kind::kernel            ? location_kind::kernel
               : key.kind == span_kind::synchronization ? location_kind::sync
               : key.kind == span_kind::allocation      ? location_kind::allocation
                                                        : location_kind::copy;
  found.name = key.name != 0 ? shortened(run.names[key.name], longest_name) : "unnamed";
  if (const auto site = run.sites.find(key.site); site != run.sites.end()) {
    static_cast<source_line&>(found) = site->second.place;
    found.caller = site->second.caller;
  }
  return found;
}

/// A line in a helper function counts apart for each caller, since only one may be at fault.
inline std::string identity_of(const location& found) {
  return name_of(found.kind) + ('\n' + found.name) + '\n' + place_text(found, found.caller);
}

/// The five largest parts of a count, whose amounts are divided by `steps`. Their shares are those
/// of `weight`, if one is given.
inline std::vector<location> largest_parts(const trace& run, const tally& work, counter count,
                                           const std::string& unit, double steps = 1,
                                           counter weight = nullptr) {
  constexpr std::size_t most = 5;
  std::map<std::string, location> parts;
  for (const auto& [key, total] : work.totals) {
    const double amount = count(key, total);
    if (amount == 0) continue;
    const location found = location_of(run, key);
    location& part = parts.try_emplace(identity_of(found), found).first->second;
    part.amount += amount;
    part.share += weight != nullptr ? weight(key, total) : amount;
  }
  double sum = 0;
  for (const auto& [identity, part] : parts) sum += std::max(part.share, 0.0);
  std::vector<location> largest;
  for (auto& [identity, part] : parts) {
    if (part.share <= sum / 200) continue;
    part.share /= sum;
    part.amount /= steps;
    part.unit = unit;
    const double share = part.share;
    largest.insert(
        std::ranges::find_if(largest, [&](const location& known) { return known.share < share; }),
        part);
    if (largest.size() > most) largest.pop_back();
  }
  return largest;
}

}  // namespace gpuvitals::detail
