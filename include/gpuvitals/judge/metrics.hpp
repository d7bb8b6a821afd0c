#pragma once

// The built-in metrics. All but the peaks leave out the warm-up: the first epoch, or without
// epochs the first tenth of the steps.

#include "../trace/metric.hpp"

namespace gpuvitals {

/// The union of the device's kernels, copies and memsets, over the window.
inline constexpr metric<percent> utilization{"utilization", better::higher};
inline constexpr metric<seconds> busy_time{"busy_time"};

/// The device idle while the loop waits for a batch.
inline constexpr metric<percent> input_wait{"input_wait"};

/// The interval between steps' completions on the device: its median, and its tail.
inline constexpr metric<seconds> step_time{"step_time"};
inline constexpr metric<seconds> step_time_p99{"step_time_p99"};

/// Samples a second.
inline constexpr metric<rate> throughput{"throughput", better::higher};

/// Time per step in the slowest later stretch over the early steady one.
inline constexpr metric<ratio> epoch_slowdown{"epoch_slowdown"};

/// The job's device memory, and its share of its fullest device.
inline constexpr metric<bytes> peak_memory{"peak_memory"};
inline constexpr metric<percent> memory_share{"memory_share"};

/// Reserved by the job's allocator and never used.
inline constexpr metric<bytes> unused_memory{"unused_memory"};

/// The rise, per step, of the floor of device memory and of a process's anonymous memory.
inline constexpr metric<bytes> memory_growth{"memory_growth", better::lower, "B/step"};
inline constexpr metric<bytes> host_memory_growth{"host_memory_growth", better::lower, "B/step"};

/// What the run's surviving processes hold once the job has returned, and how busy they keep it.
inline constexpr metric<bytes> memory_after_exit{"memory_after_exit"};
inline constexpr metric<percent> utilization_after_exit{"utilization_after_exit"};

namespace detail {

template <class Value>
measurement measured(const metric<Value>& what, double value, std::string source) {
  return {std::string(what.name), value, std::string(what.unit), what.better, std::move(source)};
}

template <class Value>
measurement unmeasured(const metric<Value>& what, std::string reason) {
  return {std::string(what.name), {}, std::string(what.unit), what.better, {}, std::move(reason)};
}

}  // namespace detail
}  // namespace gpuvitals
