#pragma once

// From the bars that a log drew to the trace of each fit.

#include <span>
#include <vector>

#include <gpuvitals/detail/trace/trace.hpp>

#include "log_limits.hpp"
#include "progress.hpp"

namespace gpuvitals::detail::tool {

/// One bar from its first drawing to its last: an epoch, an evaluation or something else.
struct pass {
  /// How far the bar had come after some seconds.
  struct mark {
    std::int64_t done = 0;
    double seconds = 0;
  };

  progress last{};
  std::optional<double> pace{};  ///< from drawings that cannot include a validation pass
  std::vector<mark> marks{};
  std::int64_t first_done = 0;  ///< above 0 in a resumed run
  std::int64_t line = 0;        ///< of its last drawing
  std::int64_t inner_passes = 0;
  double inner_seconds = 0;
  std::optional<timestamp> arrival{};        ///< of the drawing of its last step
  std::optional<timestamp> first_arrival{};  ///< of the drawing before its first step
  bool finished = false;
  bool seen_running = false;
  bool nested = false;
  bool starts_fit = false;
  bool after_text = false;  ///< other output came between the bar before and this one

  [[nodiscard]] std::int64_t steps() const { return last.done - first_done; }
  [[nodiscard]] double seconds() const { return pace.value_or(0) * static_cast<double>(steps()); }
};

std::vector<std::span<pass>> split_into_fits(std::span<pass> epochs);

/// One for each fit.
std::vector<trace> traces_of(std::vector<pass> epochs);

}  // namespace gpuvitals::detail::tool
