#pragma once

#include "../cure.hpp"

namespace gpuvitals::detail {

inline constexpr framework_advice sync_stall_advice{
    .pytorch = "call `.item()`, `.cpu()` and `print` on a tensor only every so many steps.",
    .tensorflow = "call `.numpy()` only every so many steps.",
    .jax =
        "call `float()`, `print` and `block_until_ready()` on an array only every so many steps.",
    .keras = "give `compile` `steps_per_execution=32`, and drop callbacks that act on each batch."};

inline std::optional<finding> find_sync_stall(const analysis& job) {
  const stretch window = affected_steps(job, &slice::lost_to_sync, &slice::stalled_steps);
  if (!recurs(job, window, &slice::stalled_steps)) return std::nullopt;
  // Falling back and freeing both wait for the device, and are the deeper cause.
  if (window.idle_for_fallback + window.idle_for_allocation > window.idle_after_sync) {
    return std::nullopt;
  }
  const double lost = job.seconds_of(window, &slice::lost_to_sync);
  const double share = 100 * lost / to_seconds(window.length());
  if (share < 10) return std::nullopt;
  const double gap = job.seconds_of(window, &slice::idle_after_sync);
  return finding{
      .certainty = certainty_of_share(share),
      .evidence =
          "The loop waits until the device has run dry, and then takes " +
          seconds_text(gap / static_cast<double>(window.steps) * static_cast<double>(job.workers)) +
          " a step to give it more work: " +
          percent_text(job.share(window, &slice::idle_after_sync)) + " of " +
          period_text(job, window) + ".",
      .fix = advise(job,
                    "do not wait for the device at each step. Add results up there, or read them a "
                    "step late.",
                    sync_stall_advice),
      .at = job.offset(window.begin),
      .time_lost = lost,
      .cured_step_time = cured_pace(job, window, &slice::lost_to_sync),
      .where = job.where(count_syncs, "1/step", time_spent)};
}

}  // namespace gpuvitals::detail
