#pragma once

// All that a test needs: record a loop, then judge it. Scenarios and devices are in gpuvitals.hpp.

#include <vector>

#include "judge/judge.hpp"
#include "judge/limits.hpp"
#include "output/terminal.hpp"
#include "record/recorder.hpp"

namespace gpuvitals {

/// Waits for the device, then measures what `run` has recorded so far and tries the limits on it.
/// Each of `wanted` is a check, or a set such as `stays_fed()`. The result prints itself.
template <class... Limits>
[[nodiscard]] result judge(recorder& run, const Limits&... wanted) {
  return detail::judge_trace(detail::internals_of(run).snapshot(),
                             detail::internals_of(limits{wanted...}));
}

}  // namespace gpuvitals
