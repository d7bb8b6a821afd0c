#pragma once

#include <vector>

#include <gpuvitals/result.hpp>

#include "inside_view.hpp"

namespace gpuvitals::detail::tool {

/// Judges a run from what was seen outside it and inside it, with the limits applied.
///
/// The two become one trace, with the steps of `inside`. That cannot be where `inside` has the gaps
/// between its windows cut out, or lacks the fits, epochs or steps that the job printed. Then each
/// is judged, and `inside` speaks for the device. Where several processes have steps, each of them
/// is judged on its own too.
result judge_both(trace& outside, bool only_fit, inside_record inside,
                  const std::vector<check>& limits);

}  // namespace gpuvitals::detail::tool
