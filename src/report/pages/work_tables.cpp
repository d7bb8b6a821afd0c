// What a step does: of one run, and of the runs before and after a change.

#include <algorithm>
#include <array>

#include <gpuvitals/detail/output/privacy.hpp>
#include <gpuvitals/detail/text/location_text.hpp>
#include <gpuvitals/metrics.hpp>

#include "pages.hpp"
#include "statistics/order.hpp"

namespace gpuvitals::detail::tool {
namespace {

using table_rows = std::vector<markup>;

std::size_t length_without_tags(const markup& text) {
  std::size_t length = 0;
  for (std::string_view rest = text.html; !rest.empty(); take_until(rest, '>'))
    length += take_until(rest, '<').size();
  return length;
}

/// A long name gets the table's whole width, above its figures.
markup table_row(const markup& name, const filling& first, const filling& second,
                 const filling& third) {
  constexpr std::size_t longest = 24;
  return fill(length_without_tags(name) > longest
                  ? R"(<tr><th colspan="4">{}</th></tr><tr class="under"><td></td>)"
                  : R"(<tr><th scope="row">{}</th>)",
              {name}) +
         fill("<td>{}</td><td>{}</td><td>{}</td></tr>", {first, second, third});
}

/// The rows past `shown` are folded away. Nothing, if there are none at all.
markup figure_table(const std::array<const char*, 4>& heads, const table_rows& rows,
                    std::size_t shown) {
  const auto table = [&](std::size_t first, std::size_t end) {
    markup body;
    for (std::size_t i = first; i < end; ++i) body += rows[i];
    return fill(R"(<table><thead><tr><th>{}</th><th>{}</th><th>{}</th><th>{}</th></tr></thead>)"
                "<tbody>{}</tbody></table>",
                {heads[0], heads[1], heads[2], heads[3], body});
  };
  if (rows.empty()) return {};
  if (rows.size() <= shown + 1) return table(0, rows.size());
  return table(0, shown) +
         details(std::to_string(rows.size() - shown) + " more", table(shown, rows.size()));
}

markup activity_name(const std::string& name, const markup& remark) {
  const std::string clean = publishable(name);
  return fill(R"(<code>{}</code> <span class="faint">{}</span>)",
              {shortened(clean.substr(clean.starts_with("void ") ? 5 : 0), 120), remark});
}

/// The heading says whether it is of a step or of the run.
std::string bare_amount(double value, std::string_view unit) {
  if (unit.starts_with("1/")) return amount_text(value, "");
  return amount_text(value, unit.substr(0, unit.find('/')));
}

markup paired_row(const markup& name, std::optional<double> before, std::optional<double> after,
                  std::string_view unit, bool blamed) {
  const auto text = [&](std::optional<double> value) {
    return value ? bare_amount(*value, unit) : "unmeasured";
  };
  std::string moved;
  if (before && after && before != after)
    moved = *before == 0 ? "new" : *after == 0 ? "gone" : change_text(*before, *after, unit);
  return table_row(name, text(before), text(after),
                   fill(R"(<span class="{}">{}</span>)", {blamed ? "toned bad" : "faint", moved}));
}

table_rows paired_activities(const std::vector<matched_activity>& rows,
                             const std::vector<culprit>& culprits) {
  table_rows blamed, others;
  for (const matched_activity& row : rows) {
    const activity_row& known = row.after.lines.empty() && row.before.lines.empty() ? row.after
                                : row.after.lines.empty() ? row.before.lines[0]
                                                          : row.after.lines[0];
    const bool is_blamed = std::ranges::any_of(culprits, [&](const culprit& each) {
      return each.kind == row.kind && each.name == row.name && each.after > each.before &&
             each.place.function == known.place.function;
    });
    table_rows& into = is_blamed ? blamed : others;
    if (row.kind != location_kind::kernel) {
      const std::string place =
          known.place.function.empty() ? known.place.file : known.place.function + "()";
      into.push_back(paired_row(activity_name(row.name, fill("{}", {place})), row.before.calls,
                                row.after.calls, "", is_blamed));
      continue;
    }
    const std::string times = levels_text(row.before.calls, row.after.calls, "") + " launches";
    const bool same = amount_text(row.before.calls, "") == amount_text(row.after.calls, "");
    into.push_back(paired_row(activity_name(row.name, same ? markup{} : fill("{}", {times})),
                              row.before.seconds, row.after.seconds, "s", is_blamed));
  }
  blamed.insert(blamed.end(), others.begin(), others.end());
  return blamed;
}

markup kernel_row(const activity_row& row, double all_seconds) {
  const std::string shape =
      row.blocks > 0 ? std::to_string(row.blocks) + " × " + std::to_string(row.threads) : "";
  const std::string share = all_seconds > 0 ? percent_text(100 * row.seconds / all_seconds) : "";
  return table_row(activity_name(row.name, fill("{}", {shape})), amount_text(row.calls, ""),
                   amount_text(row.seconds, "s"), share);
}

/// A page may have hundreds of runs, so each lists only its costliest kernels.
table_rows kernel_rows(const benchmark_run& run, bool by_step) {
  constexpr std::size_t most = 20;
  std::vector<activity_row> listed;
  activity_row rest{.name = "(all others)"};
  double all_seconds = 0;
  for (activity_row row : run.internals.activities) {
    if (row.kind != location_kind::kernel) continue;
    if (!by_step) {
      row.calls = static_cast<double>(row.total_calls);
      row.seconds = row.total_seconds;
    }
    all_seconds += row.seconds;
    if (row.rest || listed.size() == most) {
      add_figures(rest, row);
    } else {
      listed.push_back(std::move(row));
    }
  }
  if (rest.calls > 0) listed.push_back(rest);
  table_rows rows;
  for (const activity_row& row : listed) rows.push_back(kernel_row(row, all_seconds));
  return rows;
}

table_rows call_rows(const benchmark_run& run, const code_links& code) {
  std::vector<const activity_row*> listed;
  for (const activity_row& row : run.internals.activities) {
    if (row.kind != location_kind::kernel && row.calls > 0) listed.push_back(&row);
  }
  order_by(listed, [](const activity_row* row) { return -row->seconds; });
  table_rows rows;
  for (const activity_row* row : listed) {
    const double moved = row->uploaded + row->downloaded;
    const markup remark = row->rest ? fill("{}", {name_of(row->kind)})
                                    : code.place(row->place) + code.phrase(", from ", row->caller);
    rows.push_back(table_row(activity_name(row->rest ? "(all others)" : row->name, remark),
                             amount_text(row->calls, ""), amount_text(row->seconds, "s"),
                             moved > 0 ? amount_text(moved, "B") : ""));
  }
  return rows;
}

}  // namespace

markup before_and_after(const side_by_side& both, std::span<const change> changes) {
  std::vector<culprit> culprits;
  for (const change& each : changes) {
    if (each.tables.get() == &both)
      culprits.insert(culprits.end(), each.culprits.begin(), each.culprits.end());
  }
  table_rows counts;
  bool by_step = false;
  for (const side_by_side::count& row : both.counts) {
    by_step = by_step || row.unit.ends_with("/step");
    const bool blamed = std::ranges::any_of(changes, [&](const change& each) {
      return each.tables.get() == &both && each.series->metric == row.metric;
    });
    counts.push_back(paired_row(fill("{}", {row.metric}), row.before, row.after, row.unit, blamed));
  }
  return figure_table({by_step ? "A step" : "The run", "Before", "After", "Change"}, counts, 6) +
         figure_table({"Kernel", "Before", "After", "Change"},
                      paired_activities(both.kernels, culprits), 3) +
         figure_table({"Call", "Before", "After", "Change"},
                      paired_activities(both.calls, culprits), 2);
}

markup work_tables(const benchmark_run& run, const code_links& code) {
  const bool by_step = std::ranges::any_of(run.readings, [](const reading& read) {
    return read.built_in && read.metric == launches.name && read.unit == launches.unit;
  });
  return figure_table({by_step ? "Kernels of a step" : "Kernels", "Count", "Time", "Share"},
                      kernel_rows(run, by_step), 5) +
         figure_table({by_step ? "Calls of a step" : "Calls", "Count", "Time", "Copied"},
                      call_rows(run, code), 5);
}

}  // namespace gpuvitals::detail::tool
