#pragma once

#include <initializer_list>
#include <vector>

#include "detail/access.hpp"
#include "detail/mode.hpp"
#include "metrics.hpp"

namespace gpuvitals {

/// Checks, and sets of them, as one list: `{stays_fed(), step_time <= 5_ms}`.
class limits {
 public:
  limits() = default;
  limits(check one);
  limits(std::initializer_list<limits> parts);

 private:
  friend detail::access;
  [[nodiscard]] const std::vector<check>& internals() const { return checks_; }

  std::vector<check> checks_;
};

/// Later epochs are about as fast as early ones.
inline limits steady_epochs(ratio slowdown = 3_x) { return epoch_slowdown <= slowdown; }

/// Nothing is held once the job has ended. Only a scenario can see that.
inline limits memory_released() { return memory_after_exit <= 0_B; }

/// The job leaves room on its devices for others.
inline limits modest_memory(percent share = 50_pct) { return memory_share <= share; }

/// The device is kept busy, and does not wait for input.
inline limits stays_fed(percent busy = 80_pct, percent waiting = 10_pct) {
  return {utilization >= busy, input_wait <= waiting};
}

}  // namespace gpuvitals

#ifdef GPUVITALS_DETAIL_BODIES
#include "detail/limits.hpp"
#endif
