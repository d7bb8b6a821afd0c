#pragma once

// A diagnosis for people: what the file shows, then why and what to do.

#include <cmath>
#include <map>

#include <gpuvitals/detail/judge/measurement.hpp>
#include <gpuvitals/detail/output/terminal.hpp>
#include <gpuvitals/detail/text/location_text.hpp>
#include <gpuvitals/metrics.hpp>

namespace gpuvitals::detail::tool {

class diagnosis_text {
 public:
  diagnosis_text(const result& run, const terminal_style& style) : run_(run), style_(style) {
    // Without a limit to keep, nothing has passed.
    const bool judged = !run.checks.empty() || !run.passed();
    const std::string device = run.device.empty() ? "" : " (on " + run.device + ")";
    text =
        judged ? heading(run, style) : style.paint(ink::bold, printable(run.name + device)) + '\n';
    if (!run.reason.empty()) add("Reason", run.reason);
    if (run.internals.dataset) text += dataset_rows(*run.internals.dataset);
    add_gpus();
    add_ranks();
    add_epochs();
    add_metrics();
    add_kernels();
    add_uncounted();
    for (const std::string& remark : run.internals.remarks) add("Note", remark);
    if (!run.checks.empty())
      text += "  " + style.paint(ink::bold, "Limits:") + '\n' + metric_rows(run, style);
    const std::string why = explanation(run, style);
    text += why;
    if (why.empty() && run.passed())
      add("Found", run.internals.next.empty() ? "nothing wrong." : "no cause in what this shows.");
    if (!run.internals.next.empty()) add("Next", run.internals.next);
  }

  std::string text;

 private:
  void add(const std::string& label, std::string_view words) {
    text += paragraph(label, words, style_);
  }

  void add_gpus() {
    const bool series = run_.internals.timeline.bucket_seconds > 0;
    for (const gpu_summary& gpu : run_.internals.gpus) {
      std::string facts = gpu.name;
      if (gpu.utilization) append_item(facts, percent_text(*gpu.utilization) + " busy");
      if (gpu.memory_used) {
        append_item(facts, (series ? "up to " : "") + bytes_text(*gpu.memory_used) +
                               (gpu.memory_total ? " of " + bytes_text(*gpu.memory_total) : "") +
                               " in use");
      }
      if (gpu.power) append_item(facts, rounded_text(*gpu.power) + " W");
      if (gpu.temperature) append_item(facts, rounded_text(*gpu.temperature) + " C");
      if (!facts.empty()) add("GPU " + std::to_string(gpu.index), facts);
    }
    std::string holders;
    int desktop = 0, listed = 0;
    for (const holder& process : run_.internals.processes) {
      desktop += process.graphics ? 1 : 0;
      if (process.graphics || ++listed > 8) continue;
      append_item(holders,
                  "PID " + std::to_string(process.pid) + " (" + process.name + ")" +
                      (process.memory ? " with " + bytes_text(*process.memory) : "") +
                      (run_.internals.gpus.size() > 1 && process.device >= 0
                           ? " on GPU " + std::to_string(process.device)
                           : ""),
                  "; ");
    }
    if (listed > 8) holders += "; " + std::to_string(listed - 8) + " more";
    if (desktop > 0) append_item(holders, std::to_string(desktop) + " of the desktop", "; ");
    if (!holders.empty()) add("Processes", holders);

    if (series && !run_.internals.timeline.busy.empty() && run_.find("step_time") != nullptr &&
        !run_.find("step_time")->value && run_.internals.activities.empty()) {
      std::vector<double> busy;
      for (const auto& share : run_.internals.timeline.busy) busy.push_back(share.value_or(0));
      add("Busy over time", sparkline(downsampled(busy), 100));
    }
  }

  void add_ranks() {
    for (const rank_summary& one : run_.internals.ranks) {
      std::string facts = "PID " + std::to_string(one.pid);
      if (one.run_time) append_item(facts, seconds_text(*one.run_time));
      if (one.utilization) append_item(facts, "GPU " + percent_text(*one.utilization) + " busy");
      if (one.cpu_active) append_item(facts, "CPU " + percent_text(*one.cpu_active) + " active");
      if (one.rank_wait) append_item(facts, percent_text(*one.rank_wait) + " in collectives");
      if (one.peak_host_memory) append_item(facts, bytes_text(*one.peak_host_memory));
      add("Rank " + std::to_string(one.rank), facts);
    }
  }

  /// Means of neighbours, few enough for a line.
  static std::vector<double> downsampled(const std::vector<double>& values) {
    const std::size_t count = std::min<std::size_t>(values.size(), 50);
    std::vector<double> means(count);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t from = i * values.size() / count, to = (i + 1) * values.size() / count;
      for (std::size_t k = from; k < to; ++k)
        means[i] += values[k] / static_cast<double>(to - from);
    }
    return means;
  }

  /// Progress bars print whole seconds.
  static std::string epoch_text(double seconds) {
    return seconds == 0 ? "<1" : rounded_text(seconds);
  }

  void add_epochs() {
    const std::vector<double>& epochs = run_.epochs;
    if (epochs.empty()) return;
    std::string list;
    if (epochs.size() <= 12) {
      for (const double seconds : epochs) append_item(list, epoch_text(seconds));
      list += " s";
    } else {
      const auto [least, most] = std::minmax_element(epochs.begin(), epochs.end());
      list = std::to_string(epochs.size()) + ", of " + epoch_text(*least) + " to " +
             epoch_text(*most) + " s " + sparkline(downsampled(epochs));
    }
    add("Epochs", list);
  }

  void add_metrics() {
    std::size_t width = 0;
    for (const measurement& m : run_.metrics)
      width = std::max(width, m.value ? columns(m.name) : 0);
    std::string shares;
    for (const measurement& m : run_.metrics) {
      // nvidia-smi's figures have been given for each card.
      if (!m.value || (m.source.starts_with("nvml") && run_.device.empty())) continue;
      const metric_entry* known = find_metric(m.name);
      if (m.source != "profile" || known == nullptr ||
          !(known->traits.only_from || m.name == input_wait.name)) {
        text += metric_row(m.name, &m, "", width) + '\n';
      } else {
        const measurement bare{m.name, m.value, m.unit};
        shares += metric_row(m.name, &bare, known->description, width) + '\n';
      }
    }
    text += shares;
  }

  /// For a step, where there are steps and all their kernels were recorded.
  void add_kernels() {
    const measurement* counted = run_.find(launches.name);
    const bool per_step = counted != nullptr && counted->value && counted->unit == launches.unit;
    std::size_t shown = 0;
    for (const activity_row& kernel : run_.internals.activities) {
      if (kernel.kind != location_kind::kernel || shown == 5) return;
      if (shown++ == 0) {
        text +=
            "  " +
            style_.paint(ink::bold, per_step ? "Top kernels, a step:" : "Top kernels, in all:") +
            '\n';
      }
      const std::string name = kernel.name.substr(kernel.name.starts_with("void ") ? 5 : 0);
      const double calls = per_step ? kernel.calls : static_cast<double>(kernel.total_calls);
      const std::string times =
          calls == std::round(calls) ? std::to_string(std::llround(calls)) : rounded_text(calls);
      text += "    " + padded(seconds_text(per_step ? kernel.seconds : kernel.total_seconds), 10) +
              padded(times + "x", 8) + ' ' + printable(shortened(name, style_.width - 24)) + '\n';
    }
  }

  /// Why a run with a device timeline lacks some counts.
  void add_uncounted() {
    if (run_.internals.activities.empty()) return;
    std::map<std::string, std::string> by_reason;
    for (const measurement& m : run_.metrics) {
      if (!m.value && traits_of(m.name).part != nullptr) append_item(by_reason[m.reason], m.name);
    }
    for (const auto& [reason, names] : by_reason)
      add("Unmeasured", (names + ": ").append(reason + "."));
  }

  const result& run_;
  const terminal_style& style_;
};

}  // namespace gpuvitals::detail::tool
