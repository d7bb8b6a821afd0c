#pragma once

#include "../cure.hpp"
#include "../rule.hpp"

namespace gpuvitals::cause {
inline constexpr cause_name allocator_churn{"allocator_churn"};
}

namespace gpuvitals::detail {

inline std::optional<finding> find_allocator_churn(const course& went) {
  const double share = went.share(went.steady, &slice::idle_for_allocation);
  if (share < 10 || !recurs(went, &slice::idle_for_allocation)) return std::nullopt;
  const double lost = went.seconds_of(went.steady, &slice::idle_for_allocation);
  return finding{
      .certainty = certainty_of_share(share),
      .evidence =
          "After the warm-up the loop still allocates and frees device memory. The device "
          "sat idle in those calls for " +
          seconds_text(lost / static_cast<double>(went.steady.steps)) +
          " a step: " + percent_text(share) + " of the run.",
      .fix = "allocate once, or from a pool that keeps what is freed.",
      .at = went.offset(went.steady.begin),
      .time_lost = lost,
      .cured_step_time = pace_without<&slice::idle_for_allocation>(went)};
}

template <>
inline constexpr rule rule_at<27>{cause::allocator_churn, find_allocator_churn};

}  // namespace gpuvitals::detail
