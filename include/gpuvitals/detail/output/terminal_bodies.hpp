#pragma once

#include <algorithm>
#include <array>

#include "../text/limit_text.hpp"
#include "../text/location_text.hpp"
#include "../trace/facts.hpp"
#include "terminal.hpp"

namespace gpuvitals::detail {

GPUVITALS_DETAIL_INLINE std::string sparkline(const std::vector<double>& values, double top) {
  constexpr std::array bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  for (const double value : values) top = std::max(top, value);
  if (values.size() < 2 || !(top > 0)) return {};
  std::string line;
  for (const double value : values) {
    line += bars[static_cast<std::size_t>(std::clamp(value / top * 8, 0.0, 7.0))];
  }
  return line;
}

GPUVITALS_DETAIL_INLINE std::string heading(const result& run, const terminal_style& style) {
  const ink colour = run.status == status::passed    ? ink::green
                     : run.status == status::skipped ? ink::yellow
                                                     : ink::red;
  std::string device = run.device;
  if (!run.device_name.empty() && run.device_name.find(run.device) == std::string::npos) {
    device += " " + run.device_name;
  }
  const std::string name = printable(run.name);
  const std::size_t width = name.empty() && device.empty() ? 0 : 8;
  std::string line = verdict_line(padded(name_of(run.status), width), colour, name, style);
  if (!device.empty()) {
    const std::size_t room = std::min<std::size_t>(style.width, 80);
    const std::size_t used = 8 + columns(name) + columns(device);
    line += std::string(used + 2 <= room ? room - used : 2, ' ');
    line += style.paint(ink::faint, printable(device));
  }
  return line + '\n';
}

GPUVITALS_DETAIL_INLINE std::string metric_row(const std::string& name, const measurement* measured,
                                               const std::string& limit, std::size_t name_width) {
  const bool known = measured != nullptr && measured->value;
  const std::string value = known ? value_text(*measured->value, measured->unit) : "unmeasured";
  std::string row =
      "  " + padded(printable(name), name_width) + "  " + padded(printable(value), 13);
  row += " " + padded(limit, 28);
  if (known) row += " " + sparkline(measured->samples, measured->unit == "%" ? 100 : 0);
  if (known && measured->source == name_of(busy_source::events))
    row += " (from event pairs: busy at most this)";
  if (known && measured->source == name_of(memory_source::nvml_device_wide))
    row += " (of the whole device)";
  row.erase(row.find_last_not_of(' ') + 1);
  return row;
}

GPUVITALS_DETAIL_INLINE std::string metric_rows(const result& run, const terminal_style& style) {
  std::size_t width = 0;
  std::string rows;
  if (run.checks.empty()) {
    for (const measurement& m : run.metrics) width = std::max(width, m.value ? columns(m.name) : 0);
    for (const measurement& m : run.metrics) {
      if (m.value) rows += metric_row(m.name, &m, "", width) + '\n';
    }
  }
  for (const check_result& c : run.checks) width = std::max(width, columns(c.metric));
  for (const check_result& c : run.checks) {
    // In a faulty run that passes, a broken limit is the alarm that was meant to ring.
    const bool tripped = !c.passed && run.passed();
    const char* verb = c.role == "symptom" ? "symptom " : tripped ? "misses " : "needs ";
    const std::string limit = verb + limit_text(c);
    std::string row = metric_row(c.metric, run.find(c.metric), printable(limit), width);
    if (!c.passed && !tripped) row[0] = '!';  // for logs, which have no colour
    rows += (c.passed ? row : style.paint(tripped ? ink::yellow : ink::red, row)) + '\n';
    if (!c.reason.empty()) rows += paragraph("Unmeasured", c.reason + ".", style);
  }
  return rows;
}

GPUVITALS_DETAIL_INLINE std::string dataset_rows(const dataset_summary& data) {
  text_table rows{{"samples", std::to_string(data.samples)}};
  if (data.mean) rows.push_back({"mean", rounded_text(*data.mean)});
  for (const auto& [name, text] : data.details) rows.push_back({name, text});
  return table_text(rows);
}

/// What to record or look at when limits on time broke and no cause was found.
inline std::string next_step(const result& run) {
  const measurement* busy = run.find("busy_time");
  if (busy != nullptr && busy->value == 0.0) return "The device was given no work in the steps.";
  if (!run.internals.probed_in_cpp)
    return "To see more, profile a few steps and give the trace to `gpuvitals diagnose`.";
  const measurement* waiting = run.find("input_wait");
  if (waiting != nullptr && !waiting->value) {
    return "If the loop waits for data, wrap that in run.wait_for_input().";
  }
  return "See what the host does in the gaps, with gv::save_chrome_trace() or --trace.";
}

inline std::string where_text(const std::vector<location>& where, const terminal_style& style) {
  std::string out;
  for (const location& found : where) out += paragraph("Where", location_text(found), style);
  return out;
}

/// How to see the line of the call that is most to blame, if that is not known.
inline std::string line_hint(const result& run, const terminal_style& style) {
  const location* first = first_location(run);
  if (first == nullptr || first->line > 0 || first->kind == location_kind::kernel ||
      first->kind >= location_kind::function)
    return {};
  if (run.internals.probed_in_python) {
    return paragraph("Line",
                     "the Python line of a CUDA call is not recorded. In PyTorch, "
                     "`torch.cuda.set_sync_debug_mode(1)` warns at each line that waits. Build "
                     "CUDA code of your own with -g.",
                     style);
  }
  const measurement* counted = run.find("launches");
  return paragraph("Line",
                   counted != nullptr && counted->source == name_of(busy_source::profile)
                       ? "a profile does not hold it. A recorder in the job gives each call's line."
                       : "to see it, build with -g (or -g1), do not strip the program, and have "
                         "binutils' addr2line on the PATH.",
                   style);
}

GPUVITALS_DETAIL_INLINE std::string explanation(const result& run, const terminal_style& style) {
  bool memory_broke = false, other_broke = false;
  std::string counts;
  for (const check_result& c : run.checks) {
    if (c.passed || !c.value) continue;
    const auto says_it = [&](const finding& f) {
      return !f.where.empty() && f.where[0].name == c.where[0].name &&
             f.where[0].unit == c.where[0].unit;
    };
    if (!c.where.empty()) {
      if (std::ranges::none_of(run.findings, says_it)) counts += where_text(c.where, style);
      continue;
    }
    // A user's own metric tells what it is about only by its name.
    (c.metric.find("memory") != std::string::npos ? memory_broke : other_broke) = true;
  }
  std::string first, rest;
  for (const finding& found : run.findings) {
    // Lost time ranks highest, but it is not why a limit on memory broke.
    std::string& text = memory_broke && !other_broke && found.time_lost ? rest : first;
    text += paragraph("Why (" + std::string(name_of(found.certainty)) + ")",
                      cause_text(found.cause) + ". " + found.evidence, style);
    text += where_text(found.where, style);
    text += paragraph("Fix", found.fix, style);
  }
  std::string out = first + rest;
  if (out.empty() && run.status == status::failed && run.reason.empty() &&
      (memory_broke || other_broke)) {
    const std::string next = other_broke ? " " + next_step(run) : "";
    out += paragraph("Why", "nothing that was recorded shows a cause." + next, style);
  }
  out = counts + out + line_hint(run, style);
  for (const std::string& text : run.disturbances) out += paragraph("Disturbed", text, style);
  return out;
}

GPUVITALS_DETAIL_INLINE std::string render(const result& run, const terminal_style& style) {
  std::string out = heading(run, style);
  if (!run.reason.empty()) out += paragraph("Reason", run.reason, style);
  if (run.status == status::skipped) return out;
  if (run.internals.dataset) out += dataset_rows(*run.internals.dataset);
  const bool has_figures = run.status != status::error || !run.checks.empty();
  return out + (has_figures ? metric_rows(run, style) : "") + explanation(run, style);
}

}  // namespace gpuvitals::detail
