#pragma once

// What a fix is worth.

#include "course.hpp"
#include "quantiles.hpp"

namespace gpuvitals::detail {

inline constexpr std::string_view estimate_opening = " A step would take about ";

/// The median time per step within `window` if `saved` seconds were taken off each slice. A median,
/// as step_time is. Empty without steps.
inline std::optional<double> median_pace(const course& went, const slice& window,
                                         double (*saved)(const course&, const slice&) = nullptr) {
  std::vector<weighted> paces;
  for (const slice& part : went.slices) {
    if (part.steps == 0 || part.begin < window.begin || part.end > window.end) continue;
    const auto steps = static_cast<double>(part.steps);
    paces.push_back({part.pace() - (saved != nullptr ? saved(went, part) / steps : 0), steps});
  }
  if (paces.empty() || went.noted(note::step_noun)) return std::nullopt;
  return quantiles(std::move(paces), {0.5}).front();
}

template <timestamp slice::* Account>
double all_of(const course& went, const slice& part) {
  return went.seconds_of(part, Account);
}

/// The steady step time once nothing is charged to an account.
template <timestamp slice::* Account>
std::optional<double> pace_without(const course& went) {
  return median_pace(went, went.steady, all_of<Account>);
}

/// Whether the loop itself pays into an account, and not just a checkpoint or one bad moment.
inline bool recurs(const course& went, timestamp slice::* account) {
  std::int64_t paying = 0;
  for (std::size_t i = went.first_steady; i < went.slices.size(); ++i) {
    if (went.slices[i].*account > 0) paying += went.slices[i].steps;
  }
  return paying >= 2 && 4 * paying >= went.steady.steps;
}

/// How sure a rule can be of a cause to which a device timeline charges `share` of the run.
inline certainty certainty_of_share(double share) {
  return share >= 30 ? certainty::certain : share >= 15 ? certainty::likely : certainty::possible;
}

}  // namespace gpuvitals::detail
