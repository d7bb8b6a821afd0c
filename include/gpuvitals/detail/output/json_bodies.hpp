#pragma once

#include <algorithm>
#include <span>

#include "../../version.hpp"
#include "../text/location_text.hpp"
#include "json.hpp"

namespace gpuvitals::detail {

/// Values that are numbers, written the plain way, are stored as numbers.
inline void write_parameters(json_writer& out, const named_values& values) {
  out.object([&] {
    for (const auto& [name, text] : values) {
      const auto number = parse_number<double>(text);
      if (number && std::isfinite(*number) && exact_text(*number) == text) {
        out.member(name, *number);
      } else {
        out.member(name, text);
      }
    }
  });
}

GPUVITALS_DETAIL_INLINE void write_place(json_writer& out, const source_line& place) {
  out.member("function", unless_empty(place.function));
  out.member("file", unless_empty(place.file));
  out.member("line", place.line > 0 ? std::optional<double>{place.line} : std::nullopt);
}

GPUVITALS_DETAIL_INLINE void write_caller(json_writer& out, const source_line& caller) {
  if (is_known(caller)) out.key("caller").object([&] { write_place(out, caller); });
}

inline void write_where(json_writer& out, const std::vector<location>& where) {
  out.key("where").objects(where, [&](const location& found) {
    out.member("kind", name_of(found.kind));
    out.member("name", found.name);
    write_place(out, found);
    out.member("share", found.share);
    out.member("amount", found.amount);
    out.member("unit", found.unit);
    write_caller(out, found.caller);
  });
}

inline void write_activity(json_writer& out, const activity_row& row) {
  out.member("name", row.name);
  if (row.kind == location_kind::kernel) {
    out.member("seconds", row.total_seconds);
    out.member("count", row.total_calls);
    out.member("launches", row.calls);
    out.member("kernel_time", row.seconds);
    out.member("samples", row.samples);
    if (row.blocks > 0) out.member("blocks", row.blocks);
    if (row.threads > 0) out.member("threads", row.threads);
    if (row.collective) out.member("collective", true);
  } else {
    out.member("kind", name_of(row.kind));
    write_place(out, row.place);
    write_caller(out, row.caller);
    out.member("calls", row.calls);
    out.member("seconds", row.seconds);
    if (row.uploaded > 0) out.member("upload_bytes", row.uploaded);
    if (row.downloaded > 0) out.member("download_bytes", row.downloaded);
  }
  if (row.rest) out.member("rest", true);
}

GPUVITALS_DETAIL_INLINE void write_finding(json_writer& out, const finding& f) {
  out.member("cause", f.cause);
  out.member("certainty", name_of(f.certainty));
  out.member("evidence", f.evidence);
  out.member("fix", f.fix);
  write_where(out, f.where);
}

inline void write_verdict(json_writer& out, const result& run) {
  out.key("metrics").object([&] {
    for (const measurement& m : run.metrics) {
      out.key(m.name).object([&] {
        out.member("value", m.value);
        out.member("unit", m.unit);
        out.member("better", name_of(m.better));
        out.member("source", unless_empty(m.source));
        if (!m.value) out.member("reason", m.reason);
        out.member("samples", m.samples);
        if (m.revision != 1) out.member("revision", m.revision);
      });
    }
  });
  out.key("checks").objects(run.checks, [&](const check_result& c) {
    out.member("metric", c.metric);
    out.member("needs", name_of(c.needs));
    out.member("limit", c.limit);
    out.member("unit", c.unit);
    out.member("value", c.value);
    out.member("passed", c.passed);
    out.member("role", c.role);
    if (!c.reason.empty()) out.member("reason", c.reason);
    if (!c.where.empty()) write_where(out, c.where);
  });
  out.key("findings").objects(run.findings, [&](const finding& f) {
    write_finding(out, f);
    out.member("at", f.at);
    out.member("time_lost", f.time_lost);
    out.member("cured_step_time", f.cured_step_time);
  });
}

inline void write_timeline(json_writer& out, const run_timeline& timeline) {
  out.object([&] {
    if (timeline.bucket_seconds <= 0) return;
    out.member("bucket_seconds", timeline.bucket_seconds);
    out.member("busy", timeline.busy);
    out.member("input_wait", timeline.input_wait);
    out.member("memory", timeline.memory);
    out.member("host_memory", timeline.host_memory);
    out.member("epoch_starts", timeline.epoch_starts);
  });
}

GPUVITALS_DETAIL_INLINE void write_gpu(json_writer& out, const gpu_summary& gpu) {
  out.member("index", gpu.index);
  out.member("name", unless_empty(gpu.name));
  out.member("memory_total", gpu.memory_total);
  out.member("memory_used", gpu.memory_used);
  out.member("utilization", gpu.utilization);
  out.member("utilization_period", gpu.steady ? "steady" : "whole_run");
  out.member("sm_clock", gpu.sm_clock);
  out.member("power", gpu.power);
  out.member("temperature", gpu.temperature);
  out.member("throttle_reasons", gpu.throttle_reasons);
}

GPUVITALS_DETAIL_INLINE void write_process(json_writer& out, const holder& process) {
  out.member("gpu", process.device >= 0 ? std::optional<double>{process.device} : std::nullopt);
  out.member("pid", process.pid);
  out.member("name", unless_empty(process.name));
  out.member("memory", process.memory);
}

GPUVITALS_DETAIL_INLINE void write_run(json_writer& out, const result& run) {
  out.member("name", run.name);
  if (!run.internals.former_name.empty()) out.member("former_name", run.internals.former_name);
  out.member("status", name_of(run.status));
  out.member("reason", unless_empty(run.reason));
  out.member("device", unless_empty(run.device));
  out.member("device_name", unless_empty(run.device_name));
  write_parameters(out.key("parameters"), run.parameters);
  write_verdict(out, run);
  out.member("epochs", run.epochs);
  write_timeline(out.key("timeline"), run.internals.timeline);
  out.member("disturbances", run.disturbances);
  out.member("software", run.software);
  out.key("gpus").objects(run.internals.gpus, [&](const gpu_summary& gpu) { write_gpu(out, gpu); });
  out.key("processes").objects(run.internals.processes, [&](const holder& one) {
    write_process(out, one);
  });
  if (!run.internals.ranks.empty()) {
    out.key("ranks").objects(run.internals.ranks, [&](const rank_summary& one) {
      out.member("rank", one.rank);
      out.member("pid", one.pid);
      out.member("run_time", one.run_time);
      out.member("utilization", one.utilization);
      out.member("rank_wait", one.rank_wait);
      out.member("cpu_active", one.cpu_active);
      out.member("cpu_wait", one.cpu_wait);
      out.member("peak_host_memory", one.peak_host_memory);
    });
  }
  const std::span rows{run.internals.activities};
  const auto kernels = static_cast<std::size_t>(
      std::ranges::count(rows, location_kind::kernel, &activity_row::kind));
  const auto write_row = [&](const activity_row& row) { write_activity(out, row); };
  if (kernels > 0) out.key("kernels").objects(rows.first(kernels), write_row);
  if (kernels < rows.size()) out.key("calls").objects(rows.subspan(kernels), write_row);
  if (!run.internals.remarks.empty()) out.member("remarks", run.internals.remarks);
  if (!run.internals.next.empty()) out.member("next", run.internals.next);
  if (run.internals.dataset) {
    out.key("dataset").object([&] {
      out.member("samples", run.internals.dataset->samples);
      out.member("mean", run.internals.dataset->mean);
      write_parameters(out.key("details"), run.internals.dataset->details);
    });
  }
}

GPUVITALS_DETAIL_INLINE std::string to_json(const result_context& context,
                                            const std::vector<result>& runs) {
  json_writer out;
  out.object([&] {
    out.member("format", "gpuvitals-result");
    out.member("version", result_format_version);
    out.key("context").object([&] {
      out.member("time", unless_empty(context.time));
      out.member("commit", unless_empty(context.commit));
      out.member("machine", unless_empty(context.machine));
      out.member("gpuvitals", version);
    });
    out.key("runs").objects(runs, [&](const result& run) { write_run(out, run); });
  });
  return out.text() + '\n';
}

}  // namespace gpuvitals::detail
