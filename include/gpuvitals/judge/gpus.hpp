#pragma once

#include <optional>
#include <vector>

#include "../trace/clock_reasons.hpp"
#include "measure_memory.hpp"

namespace gpuvitals::detail {

inline std::optional<double> mean_of(const trace& run, gauge what, int subject) {
  const series* readings = run.find(what, subject);
  if (readings == nullptr) return std::nullopt;
  return readings->overall().mean();
}

inline std::vector<gpu_summary> summarize_gpus(const trace& run) {
  std::vector<gpu_summary> all;
  all.reserve(run.devices.size());
  for (const device_facts& device : run.devices) {
    all.push_back({.index = device.index,
                   .name = device.name,
                   .memory_total = device.memory_total,
                   .memory_used = peak_of(run, gauge::device_memory, device.index),
                   .utilization = mean_of(run, gauge::device_utilization, device.index),
                   .sm_clock = mean_of(run, gauge::sm_clock, device.index),
                   .power = mean_of(run, gauge::power, device.index),
                   .temperature = peak_of(run, gauge::temperature, device.index),
                   .throttle_reasons = clock_reasons_in(device.throttle_reasons)});
  }
  return all;
}

}  // namespace gpuvitals::detail
