#pragma once

#include "../cure.hpp"

namespace gpuvitals::detail {

inline constexpr framework_advice allocator_churn_advice{
    .pytorch = "take `torch.cuda.empty_cache()` and `gc.collect()` out of the loop.",
    .tensorflow = "take `gc.collect()` and `clear_session()` out of the loop.",
    .jax = "do not set XLA_PYTHON_CLIENT_ALLOCATOR=platform."};

inline std::optional<finding> find_allocator_churn(const analysis& job) {
  const stretch window = affected_steps(job, &slice::idle_for_allocation, &slice::allocating_steps);
  const double share = job.share(window, &slice::idle_for_allocation);
  if (share < 10 || !recurs(job, window, &slice::allocating_steps)) return std::nullopt;
  const double lost = job.seconds_of(window, &slice::idle_for_allocation);
  return finding{
      .certainty = certainty_of_share(share),
      .evidence =
          "After the warm-up the loop still allocates or frees device or pinned memory. The device "
          "sat idle in those calls for " +
          seconds_text(lost / static_cast<double>(window.steps) *
                       static_cast<double>(job.workers)) +
          " a step: " + percent_text(share) + " of " + period_text(job, window) + ".",
      .fix = advise(job, "allocate once, or from a pool that keeps what is freed.",
                    allocator_churn_advice),
      .at = job.offset(window.begin),
      .time_lost = lost,
      .cured_step_time = cured_pace(job, window, &slice::idle_for_allocation),
      .where = job.where(count_allocations, "1/step")};
}

}  // namespace gpuvitals::detail
