#pragma once

// The table of a run's kernels, and of its calls by place. Comparisons find culprits in it.

#include <algorithm>
#include <map>
#include <vector>

#include "counts.hpp"

namespace gpuvitals::detail {

inline activity_row row_of(const steady_work& work, const activity_key& key,
                           const activity_total& whole) {
  const auto within = [&](const tally& part) {
    const auto found = part.totals.find(key);
    return found != part.totals.end() ? found->second : activity_total{};
  };
  const activity_total steady = within(work.all);
  activity_row row{.calls = work.mean(static_cast<double>(steady.calls)),
                   .seconds = work.mean(to_seconds(steady.time)),
                   .uploaded = work.mean(count_uploads(key, steady)),
                   .downloaded = work.mean(count_downloads(key, steady)),
                   .total_calls = whole.calls,
                   .total_seconds = to_seconds(whole.time)};
  if (key.kind != span_kind::kernel) return row;
  for (const tally_period& part : work.parts) {
    row.samples.push_back(to_seconds(within(part).time) / static_cast<double>(part.steps));
  }
  const launch_shape shape = launch_shape::of(whole.amount);
  row.blocks = shape.blocks;
  row.threads = shape.threads;
  row.collective = key.role == span_role::collective;
  return row;
}

inline void add_row(activity_row& sum, const activity_row& more) {
  sum.calls += more.calls;
  sum.seconds += more.seconds;
  sum.uploaded += more.uploaded;
  sum.downloaded += more.downloaded;
  sum.total_calls += more.total_calls;
  sum.total_seconds += more.total_seconds;
  sum.samples.resize(more.samples.size());
  for (std::size_t i = 0; i < more.samples.size(); ++i) sum.samples[i] += more.samples[i];
}

/// Kernels by their time, and other rows by their calls. Only kernels are listed though they ran
/// in no steady step.
inline std::vector<activity_row> activity_table(const trace& run, const steady_work& work) {
  std::map<std::string, activity_row> rows;
  for (const auto& [key, whole] : work.whole_run.totals) {
    if (key.kind == span_kind::memset || key.role == span_role::cached_memory) continue;
    activity_row row = row_of(work, key, whole);
    if (key.kind != span_kind::kernel && row.calls == 0) continue;
    const location found = location_of(run, key);
    row.kind = found.kind;
    row.name = found.name;
    row.place = static_cast<const source_line&>(found);
    row.caller = found.caller;
    const auto [known, is_new] = rows.try_emplace(identity_of(found), row);
    if (!is_new) add_row(known->second, row);
  }

  std::vector<const activity_row*> ranked;
  ranked.reserve(rows.size());
  for (const auto& [identity, row] : rows) ranked.push_back(&row);
  std::sort(ranked.begin(), ranked.end(), [](const activity_row* a, const activity_row* b) {
    if (a->kind != b->kind) return a->kind < b->kind;
    if (a->kind != location_kind::kernel && a->calls != b->calls) return a->calls > b->calls;
    if (a->seconds != b->seconds) return a->seconds > b->seconds;
    return a->total_seconds != b->total_seconds ? a->total_seconds > b->total_seconds
                                                : a->name < b->name;
  });
  std::vector<activity_row> table;
  std::size_t of_kind = 0;
  for (const activity_row* row : ranked) {
    if (table.empty() || table.back().kind != row->kind) of_kind = 0;
    const std::size_t most = row->kind == location_kind::kernel ? 128 : 48;
    if (++of_kind <= most) {
      table.push_back(*row);
      continue;
    }
    if (!table.back().rest)
      table.push_back({.kind = row->kind, .name = "(all others)", .rest = true});
    activity_row more = *row;
    // The table's times must add up to kernel_time once its collectives are left out.
    if (more.collective) {
      more.seconds = 0;
      more.samples.assign(more.samples.size(), 0);
    }
    add_row(table.back(), more);
  }
  return table;
}

}  // namespace gpuvitals::detail
