#pragma once

#include <string>
#include <utility>

#include <gpuvitals/detail/output/style.hpp>
#include <gpuvitals/detail/text/text.hpp>
#include <gpuvitals/metrics.hpp>

namespace gpuvitals::detail::tool {

/// For a run with no finding: what it was checked for, and what it could not be, with the reasons.
inline std::string coverage_text(const result& run, const terminal_style& style) {
  static constexpr std::pair<std::string_view, std::string_view> questions[]{
      {utilization.name, "an idle GPU"},
      {input_wait.name, "waits for input"},
      {syncs.name, "stalls in syncs, allocations and copies"},
      {epoch_slowdown.name, "a slowdown"},
      {memory_growth.name, "growing device memory"},
      {leaked_memory.name, "device memory never freed"},
      {host_memory_growth.name, "growing host memory"},
      {memory_after_exit.name, "device memory held after the end"}};
  std::string checked;
  named_values unchecked;  // by reason
  for (const auto& [name, question] : questions) {
    const measurement* shown = run.find(name);
    // A stall is something that comes back step after step.
    if (name == syncs.name && shown != nullptr && shown->value) shown = run.find(step_time.name);
    if (shown == nullptr) continue;
    if (shown->value) {
      append_item(checked, question, "; ");
      continue;
    }
    const std::string* before = find_value(unchecked, shown->reason);
    std::string list = before != nullptr ? *before : "";
    append_item(list, question, "; ");
    set_value(unchecked, shown->reason, list);
  }
  std::string text = checked.empty() ? "" : paragraph("Checked", checked + ".", style);
  for (const auto& [reason, list] : unchecked)
    text += paragraph("Not checked", (list + ". Reason: ").append(reason + "."), style);
  return text;
}

}  // namespace gpuvitals::detail::tool
