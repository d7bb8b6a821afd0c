#pragma once

#include <algorithm>
#include <optional>

#include "vitals.hpp"

namespace gpuvitals {

/// Device memory in use now, less that at a `memory_mark`.
inline constexpr metric<bytes> leaked_memory{"leaked_memory"};

/// Remembers how much device memory is in use, to tell later whether all that was taken since has
/// been given back. Run the code once before the mark: CUDA loads kernels on their first use.
class memory_mark {
 public:
  /// Waits for the device.
  explicit memory_mark(recorder& run) : run_(run), before_(detail::internals_of(run).snapshot()) {}

  /// Waits for the device. Fails if more than `tolerance` is still in use, or that is unmeasured.
  [[nodiscard]] result judge(bytes tolerance = {}) const {
    using detail::gauge;
    const detail::trace now = detail::internals_of(run_).snapshot();
    const std::optional<double> pooled = rise(now, gauge::pool_used);
    // What an allocator keeps in reserve is no leak, but what went around it is.
    std::optional<double> outside = rise(now, gauge::job_memory);
    if (outside) *outside -= rise(now, gauge::pool_reserved).value_or(0);
    const double leaked = std::max(pooled.value_or(0), 0.0) + std::max(outside.value_or(0), 0.0);

    const result whole = detail::judge_trace(now, {});
    result verdict{.status = whole.status,
                   .reason = whole.reason,
                   .device = whole.device,
                   .device_name = whole.device_name};
    verdict.metrics.push_back(
        pooled || outside
            ? detail::measured(leaked_memory, leaked,
                               outside > 0.0 || !pooled ? detail::memory_source(now) : "allocator")
            : detail::unmeasured(leaked_memory, detail::why_no_memory(now)));
    detail::apply_checks(verdict, {leaked_memory <= tolerance});
    if (leaked > tolerance.value) {
      verdict.findings.push_back(
          {std::string(cause::memory_leak.name),
           outside > 0.0 ? certainty::likely : certainty::certain,
           detail::bytes_text(leaked) + " more is in use than at the start of the scope" +
               (pooled && outside > 0.0
                    ? ", " + detail::bytes_text(*outside) + " of it outside the allocator."
                    : "."),
           "give each allocation an owner that frees it, on early returns and exceptions too."});
    }
    return verdict;
  }

 private:
  /// Over all devices; empty if the gauge has no readings.
  [[nodiscard]] std::optional<double> rise(const detail::trace& now, detail::gauge what) const {
    std::optional<double> sum;
    for (const detail::series* readings : now.all(what)) {
      const detail::series* before = before_.find(what, readings->subject);
      sum = sum.value_or(0) + readings->points.back().last -
            (before != nullptr ? before->points.back().last : 0);
    }
    return sum;
  }

  recorder& run_;
  detail::trace before_;
};

}  // namespace gpuvitals
