#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "../trace/trace.hpp"

namespace gpuvitals::detail {

/// The memory that a recorder takes in the job's process. It grows with the run for a while, and
/// must not pass for the job's leak.
struct own_memory {
  std::size_t allocated = 0;
  std::size_t touched = 0;

  template <class Item>
  void add(const std::vector<Item>& items) {
    allocated += items.capacity() * sizeof(Item);
    touched += items.size() * sizeof(Item);
  }

  void add(const trace& run) {
    add(run.spans);
    add(run.past.slices);
    for (const auto& [key, readings] : run.gauges) add(readings.points);
    for (const own_metric& metric : run.own_metrics) add(metric.readings.points);
    add(run.python.gains);
    add(run.python.profile);
  }

  void add(const stack_profile& profile) {
    constexpr std::size_t node_size = 96;  // with what malloc adds to it and to its value
    std::size_t size = (profile.cells.size() + profile.stacks.size()) * node_size;
    for (const auto& [index, cell] : profile.cells) add(cell);
    for (const auto& [text, number] : profile.stacks) size += text.capacity();
    allocated += size;
    touched += size;
  }

  /// Takes it off the new readings of the process's memory.
  void take_off(trace& part) const {
    for (auto& [key, readings] : part.gauges) {
      if (key.first != gauge::anonymous_memory && key.first != gauge::heap_used) continue;
      const auto own = static_cast<double>(key.first == gauge::heap_used ? allocated : touched);
      for (point& p : readings.points)
        p.last = p.low = p.high = p.sum = std::max(p.last - own, 0.0);
    }
  }
};

}  // namespace gpuvitals::detail
