#pragma once

#include <algorithm>
#include <ctime>
#include <map>
#include <optional>
#include <utility>

#include <gpuvitals/causes.hpp>
#include <gpuvitals/detail/os/clock.hpp>
#include <gpuvitals/detail/text/location_text.hpp>
#include <gpuvitals/result.hpp>

#include "console.hpp"

namespace gpuvitals::detail::tool {

/// Tells of each fault once while the job runs, since the report comes only when it has ended.
class job_alarm {
 public:
  /// Call it at each sample. `judge` gives the result so far, and is called seldom enough to cost a
  /// five-hundredth of a core. Returns that result, if it was due.
  template <class Judge>
  std::optional<result> look(timestamp time, const Judge& judge) {
    // A job that was suspended along with us has yet to show that it goes on.
    if (time > std::exchange(last_call_, time) + 5 * second) due_ = time + 10 * second;
    if (time < due_) return std::nullopt;
    const std::clock_t before = std::clock();
    result run = judge();
    const double cost = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
    due_ = time + std::clamp(from_seconds(500 * cost), 2 * second, 60 * second);
    last_call_ = now();
    return run;
  }

  void tell(const result& run, timestamp time) {
    std::erase_if(found_since_, [&](const auto& each) {
      return std::ranges::find(run.findings, each.first, &finding::cause) == run.findings.end();
    });
    for (const finding& found : run.findings) {
      if (found.cause == cause::hang.name) {
        tell_of_hang(found);
      } else if (found.certainty != certainty::possible) {
        tell_of_fault(found, time - found_since_.try_emplace(found.cause, time).first->second);
      }
    }
  }

 private:
  void tell_of_hang(const finding& found) {
    if (hang_told_ >= found.certainty) return;
    // A guess does not silence the alarm for a later hang that is sure.
    const bool guess = found.certainty == certainty::possible;
    hang_told_ = guess ? certainty::possible : certainty::certain;
    warn((guess ? "the job may hang. " : "the job hangs. ") + found.evidence +
         " Fix: " + found.fix);
  }

  /// The start of a run can look like a fault, so a finding must come twice in a row. A leak that
  /// is only likely must outlast a cache that fills.
  void tell_of_fault(const finding& found, timestamp lasted) {
    const bool sure = found.certainty == certainty::certain;
    const bool leak =
        found.cause == cause::memory_leak.name || found.cause == cause::host_memory_leak.name;
    if (sure ? lasted == 0 : !leak || lasted < 30 * second) return;
    if (std::ranges::count(told_, found.cause) > 0) return;
    told_.push_back(found.cause);
    std::string cause = found.cause;
    std::ranges::replace(cause, '_', ' ');
    warn(cause + (sure ? " (certain). " : " (likely). ") + found.evidence +
         (found.where.empty() ? "" : " Where: " + location_text(found.where.front()) + ".") +
         " Fix: " + found.fix);
  }

  timestamp last_call_ = 0, due_ = 0;
  std::optional<certainty> hang_told_;
  std::map<std::string, timestamp> found_since_;
  std::vector<std::string> told_;
};

}  // namespace gpuvitals::detail::tool
