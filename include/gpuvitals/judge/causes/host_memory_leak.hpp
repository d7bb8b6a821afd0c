#pragma once

#include "../growth.hpp"
#include "../metrics.hpp"
#include "../rule.hpp"

namespace gpuvitals::cause {
inline constexpr cause_name host_memory_leak{"host_memory_leak"};
}

namespace gpuvitals::detail {

inline std::optional<finding> find_host_memory_leak(const course& went) {
  const auto grew = fastest_growth(went, gauge::anonymous_memory);
  if (!grew || !grew->keeps_rising) return std::nullopt;
  // A loader's cache that is still filling is bounded, and no leak.
  const double cached =
      std::max(0.0, rise_during(went.run, gauge::loader_cache, went.steady).value_or(0));
  const bool too_fast = went.exceeds_limit(host_memory_growth.name, grew->per_step);
  if (grew->to - grew->from - cached < (too_fast ? kibi : 32 * mebi)) return std::nullopt;
  return finding{
      .certainty = certainty::likely,
      .evidence = "The anonymous memory of PID " + std::to_string(grew->subject) + " rose from " +
                  bytes_text(grew->from) + " to " + bytes_text(grew->to) + ", by " +
                  bytes_text(grew->per_step) + " a step, and did not level off.",
      .fix = "bound what the loop keeps: histories, retained batches, queues and caches.",
      .at = went.offset(went.steady.begin)};
}

template <>
inline constexpr rule rule_at<45>{cause::host_memory_leak, find_host_memory_leak};

}  // namespace gpuvitals::detail
