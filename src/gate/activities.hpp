#pragma once

// Two sides' tables of kernels and calls, row beside row.

#include <vector>

#include "readers/results/result_file.hpp"

namespace gpuvitals::detail::tool {

/// One kernel, or one function's calls of one name: a line that only moved is no new call.
struct matched_activity {
  /// Its figures are the means over a side's runs, and its samples those of all the runs.
  struct side : activity_row {
    std::vector<activity_row> lines{};  ///< one for each line and caller
  };
  location_kind kind = location_kind::kernel;
  std::string name{};
  side before{}, after{};
  bool rest = false;

  [[nodiscard]] bool is_timed_kernel() const {
    return kind == location_kind::kernel && !before.collective && !after.collective;
  }
};

using benchmark_runs = std::vector<const benchmark_run*>;

/// Empty unless both sides have tables.
std::vector<matched_activity> match_activities(const benchmark_runs& baseline,
                                               const benchmark_runs& candidate);

/// Samples are added part by part.
void add_figures(activity_row& sum, const activity_row& more);

}  // namespace gpuvitals::detail::tool
