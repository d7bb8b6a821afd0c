#include "activities.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace gpuvitals::detail::tool {
namespace {

using activity_identity = std::tuple<location_kind, bool, std::string, std::string>;
using side_table = std::map<activity_identity, matched_activity::side>;

activity_identity rest_of(location_kind kind) { return {kind, true, "", ""}; }

activity_identity identity_in_table(const activity_row& row) {
  if (row.rest) return rest_of(row.kind);
  return {row.kind, false, row.name,
          row.place.function.empty() ? row.place.file : row.place.function};
}

side_table mean_table(benchmark_runs runs) {
  std::erase_if(runs, [](const benchmark_run* run) { return run->internals.activities.empty(); });
  side_table table;
  std::size_t earlier_parts = 0;
  for (const benchmark_run* run : runs) {
    std::size_t parts = 1;
    for (activity_row row : run->internals.activities) {
      if (row.samples.empty()) row.samples = {row.seconds};
      parts = std::max(parts, row.samples.size());
      row.samples.insert(row.samples.begin(), earlier_parts, 0);
      for (double* figure : {&row.calls, &row.seconds, &row.uploaded, &row.downloaded})
        *figure /= static_cast<double>(runs.size());
      matched_activity::side& sum = table[identity_in_table(row)];
      add_figures(sum, row);
      sum.collective = row.collective;
      row.samples = {};
      const auto line_of = [](const activity_row& r) {
        return std::tie(r.place.line, r.caller.function, r.caller.line);
      };
      const auto line = std::ranges::find(sum.lines, line_of(row), line_of);
      if (line == sum.lines.end()) {
        sum.lines.push_back(row);
      } else {
        add_figures(*line, row);
      }
    }
    earlier_parts += parts;
  }
  for (auto& [identity, row] : table) row.samples.resize(earlier_parts);
  return table;
}

/// A row that only one side lists may be among the other side's rest, and is then not new or gone.
void fold_borderline_rows(side_table& own, const side_table& other) {
  const auto rank = [](location_kind kind, const activity_row& row) {
    return kind == location_kind::kernel ? row.seconds : row.calls;
  };
  std::map<location_kind, double> least_listed;
  for (const auto& [identity, row] : other) {
    const location_kind kind = std::get<location_kind>(identity);
    if (std::get<bool>(identity) || !other.contains(rest_of(kind))) continue;
    double& least = least_listed.try_emplace(kind, rank(kind, row)).first->second;
    least = std::min(least, rank(kind, row));
  }
  for (auto each = own.begin(); each != own.end();) {
    const location_kind kind = std::get<location_kind>(each->first);
    if (other.contains(each->first) || !least_listed.contains(kind) ||
        rank(kind, each->second) > 1.5 * least_listed[kind]) {
      ++each;
      continue;
    }
    if (!each->second.collective) add_figures(own[rest_of(kind)], each->second);
    each = own.erase(each);
  }
}

}  // namespace

void add_figures(activity_row& sum, const activity_row& more) {
  sum.calls += more.calls;
  sum.seconds += more.seconds;
  sum.uploaded += more.uploaded;
  sum.downloaded += more.downloaded;
  sum.samples.resize(std::max(sum.samples.size(), more.samples.size()));
  for (std::size_t i = 0; i < more.samples.size(); ++i) sum.samples[i] += more.samples[i];
}

std::vector<matched_activity> match_activities(const benchmark_runs& baseline,
                                               const benchmark_runs& candidate) {
  side_table before = mean_table(baseline), after = mean_table(candidate);
  if (before.empty() || after.empty()) return {};
  fold_borderline_rows(before, after);
  fold_borderline_rows(after, before);
  const auto absent = [](const side_table& table) {
    matched_activity::side none;
    none.samples.resize(table.begin()->second.samples.size());
    return none;
  };
  for (const auto& [identity, row] : before) after.try_emplace(identity, absent(after));
  std::vector<matched_activity> rows;
  for (auto& [identity, row] : after) {
    const auto& [kind, rest, name, function] = identity;
    const auto old = before.find(identity);
    rows.push_back({.kind = kind,
                    .name = rest ? "(all others)" : name,
                    .before = old == before.end() ? absent(before) : old->second,
                    .after = std::move(row),
                    .rest = rest});
  }
  return rows;
}

}  // namespace gpuvitals::detail::tool
