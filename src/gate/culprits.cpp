#include "culprits.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <gpuvitals/detail/output/json.hpp>
#include <gpuvitals/detail/text/location_text.hpp>
#include <gpuvitals/metrics.hpp>

#include "kernel_times.hpp"
#include "output/wording.hpp"
#include "statistics/order.hpp"

namespace gpuvitals::detail::tool {
namespace {

using row_figure = double activity_row::*;

/// Where the tables hold a count's parts.
struct count_column {
  std::string_view metric;
  std::optional<location_kind> kind;
  row_figure figure;
};

constexpr std::array<count_column, 5> count_columns{{
    {launches.name, location_kind::kernel, &activity_row::calls},
    {syncs.name, location_kind::sync, &activity_row::calls},
    {allocations.name, location_kind::allocation, &activity_row::calls},
    {upload_bytes.name, std::nullopt, &activity_row::uploaded},
    {download_bytes.name, std::nullopt, &activity_row::downloaded},
}};

const char* words_for(shift how) {
  constexpr std::array words{"new",    "gone",   "more frequent", "less frequent",
                             "slower", "faster", "larger",        "smaller"};
  return words.at(static_cast<std::size_t>(how));
}

/// Of a function's lines, the one with the most that the other side has on no line. Lines are
/// paired by their figures, the nearest first, since code above them may have moved them.
activity_row line_of_excess(std::vector<activity_row> own, std::vector<activity_row> other,
                            row_figure figure) {
  if (own.empty()) return {};
  while (own.size() > 1) {
    auto mine = own.end(), theirs = other.end();
    int nearest = INT32_MAX;
    for (auto a = own.begin(); a != own.end(); ++a) {
      for (auto b = other.begin(); b != other.end(); ++b) {
        if (a->caller.function != b->caller.function) continue;
        const int distance =
            std::abs(a->place.line - b->place.line) + std::abs(a->caller.line - b->caller.line);
        if (distance >= nearest || std::abs((*a).*figure - (*b).*figure) > 0.03 * (*b).*figure)
          continue;
        nearest = distance;
        mine = a;
        theirs = b;
      }
    }
    if (mine == own.end()) break;
    own.erase(mine);
    other.erase(theirs);
  }
  return std::ranges::max(own, {}, figure);
}

/// `judged` is the figure that changed, and `shown` the one to give.
culprit culprit_of(const matched_activity& row, row_figure judged, row_figure shown,
                   const std::string& unit) {
  const bool rose = row.after.*judged > row.before.*judged;
  const double calls = row.after.calls / row.before.calls;
  // Of a change in both, the larger factor names it.
  const double each = row.after.*judged / row.before.*judged / calls;
  shift how = rose ? shift::more_frequent : shift::less_frequent;
  if (row.before.calls == 0 || row.after.calls == 0) {
    how = rose ? shift::added : shift::gone;
  } else if (judged != &activity_row::calls && rose == (each > calls)) {
    how = judged == &activity_row::seconds ? (rose ? shift::slower : shift::faster)
                                           : (rose ? shift::larger : shift::smaller);
  }
  const activity_row line = rose ? line_of_excess(row.after.lines, row.before.lines, judged)
                                 : line_of_excess(row.before.lines, row.after.lines, judged);
  return {.kind = row.kind,
          .name = row.name,
          .place = line.place,
          .caller = line.caller,
          .how = how,
          .before = row.before.*shown,
          .after = row.after.*shown,
          .unit = unit};
}

bool differs(const matched_activity& row, row_figure figure) {
  return std::abs(row.after.*figure - row.before.*figure) > 0.03 * row.before.*figure;
}

std::vector<culprit> kernel_culprits(const std::vector<matched_activity>& rows,
                                     const std::string& unit, double total) {
  std::vector<culprit> found;
  for (const matched_activity* row : changed_kernels(rows)) {
    if (std::abs(row->after.seconds - row->before.seconds) > total / 1000)
      found.push_back(culprit_of(*row, &activity_row::seconds, &activity_row::seconds, unit));
  }
  return found;
}

/// A wait grows longer with the kernel that it waits for, so only calls that do more are to blame.
std::vector<culprit> step_culprits(const std::vector<matched_activity>& rows,
                                   const std::string& unit, double rise) {
  std::vector<culprit> found = kernel_culprits(rows, unit, 0);
  for (const matched_activity& row : rows) {
    if (row.kind == location_kind::kernel) continue;
    for (const row_figure figure :
         {&activity_row::calls, &activity_row::uploaded, &activity_row::downloaded}) {
      if (!differs(row, figure) || row.after.*figure < row.before.*figure) continue;
      found.push_back(culprit_of(row, figure, &activity_row::seconds, unit));
      break;
    }
  }
  double explained = 0;
  for (const culprit& each : found) explained += each.after - each.before;
  std::erase_if(found, [&](const culprit& c) { return c.after - c.before < rise / 20; });
  return rise > 0 && explained > rise / 3 ? found : std::vector<culprit>{};
}

}  // namespace

bool has_culprits(std::string_view metric) {
  return metric == kernel_time.name || metric == step_time.name ||
         std::ranges::count(count_columns, metric, &count_column::metric) > 0;
}

std::vector<culprit> find_culprits(const std::vector<matched_activity>& rows,
                                   std::string_view metric, const std::string& unit, double before,
                                   double after) {
  constexpr std::size_t most = 5;
  std::vector<culprit> found;
  if (metric == kernel_time.name) found = kernel_culprits(rows, unit, before);
  if (metric == step_time.name) found = step_culprits(rows, unit, after - before);
  for (const count_column& column : count_columns) {
    if (column.metric != metric) continue;
    for (const matched_activity& row : rows) {
      const double change = std::abs(row.after.*column.figure - row.before.*column.figure);
      if (row.kind == column.kind.value_or(row.kind) && change > std::abs(after - before) / 100)
        found.push_back(culprit_of(row, column.figure, column.figure, unit));
    }
  }
  order_by(found, [&](const culprit& c) {
    return std::pair{(c.after > c.before) != (after >= before), -std::abs(c.after - c.before)};
  });
  found.resize(std::min(found.size(), most));
  return found;
}

std::string culprit_text(const culprit& found) {
  std::string text = shortened(found.name, 120) + " is " + words_for(found.how) + ": ";
  if (found.how == shift::added || found.how == shift::gone) {
    text += amount_text(std::max(found.before, found.after), found.unit);
  } else {
    text += figures_text(found.before, found.after, found.unit);
  }
  return text + place_text(found.place, found.caller);
}

std::string markdown_note(const std::string& remark, const std::vector<culprit>& culprits) {
  std::string cell = markdown_text(remark);
  for (const culprit& each : culprits) append_item(cell, markdown_text(culprit_text(each)), "<br>");
  return cell;
}

void write_culprits(json_writer& out, const std::vector<culprit>& culprits) {
  out.key("culprits").objects(culprits, [&](const culprit& found) {
    out.member("kind", detail::name_of(found.kind));
    out.member("name", found.name);
    write_place(out, found.place);
    write_caller(out, found.caller);
    out.member("before", found.before);
    out.member("after", found.after);
    out.member("unit", found.unit);
    out.member("change", words_for(found.how));
  });
}

}  // namespace gpuvitals::detail::tool
