#pragma once

#include <gpuvitals/detail/record/collector.hpp>

namespace gpuvitals::detail::inside {

/// Gives a collector this process's kernels, copies and calls, for as long as it lives. Throws if
/// CUPTI is not to be had.
void attach_own_timeline(collector& owner);

}  // namespace gpuvitals::detail::inside
