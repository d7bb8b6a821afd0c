#pragma once

// The kernels and calls that account for a change.

#include <gpuvitals/detail/text/json_writer.hpp>

#include "activities.hpp"

namespace gpuvitals::detail::tool {

enum class shift { added, gone, more_frequent, less_frequent, slower, faster, larger, smaller };

struct culprit {
  location_kind kind = location_kind::kernel;
  std::string name{};
  source_line place{};
  source_line caller{};
  shift how = shift::slower;
  double before = 0;
  double after = 0;
  std::string unit{};
};

/// Whether `find_culprits` can say anything of a metric.
bool has_culprits(std::string_view metric);

/// At most five: those that moved as the metric did, the largest first, and then the others.
/// `before` and `after` are the metric's own figures.
std::vector<culprit> find_culprits(const std::vector<matched_activity>& rows,
                                   std::string_view metric, const std::string& unit, double before,
                                   double after);

/// "blur is slower: 1 ms → 1.45 ms (+45 %)", and the place of a call.
std::string culprit_text(const culprit& found);

/// A cell of a Markdown table: a remark, and a line for each culprit.
std::string markdown_note(const std::string& remark, const std::vector<culprit>& culprits);

/// Adds the member `culprits` to an object that is open.
void write_culprits(json_writer& out, const std::vector<culprit>& culprits);

}  // namespace gpuvitals::detail::tool
