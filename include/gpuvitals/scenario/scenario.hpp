#pragma once

#include <functional>
#include <string>
#include <vector>

#include "../judge/limits.hpp"
#include "../judge/rules.hpp"
#include "axis.hpp"
#include "run_context.hpp"

namespace gpuvitals {

/// A healthy job, the limits that it must keep, and a small fault that must break them.
///
/// `Job` is any copyable type with `void operator()(run_context&) const`. It may also have
///   - `static std::vector<axis<Job>> axes()`: axes for every scenario that runs it;
///   - `void size(run_context&)` with `static std::vector<axis<Job>> sized()`: the fields that it
///     fits to the device by measuring. That is done once, and all runs get the same values.
template <class Job>
struct scenario {
  std::string name;
  std::string about{};
  Job job{};
  limits expect{};
  std::function<void(Job&)> fault{};  ///< without one, there is only a healthy run
  limits symptom{};                   ///< what the faulty run must show
  cause_name cause{};                 ///< what must be found in it
  std::vector<axis<Job>> axes{};
  int repeat = 1;
  seconds timeout{300};
  bool needs_gpu = false;           ///< skip on the host device
  bool needs_device_alone = false;  ///< skip where someone else is computing
};

}  // namespace gpuvitals
