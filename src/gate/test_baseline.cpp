#include "test_baseline.hpp"

#include <algorithm>
#include <tuple>

#include <gpuvitals/detail/judge/measurement.hpp>
#include <gpuvitals/detail/output/store.hpp>
#include <gpuvitals/detail/text/location_text.hpp>

#include "output/wording.hpp"
#include "statistics/order.hpp"

namespace gpuvitals::detail::tool {
namespace {

void write_known(json_writer& out, const source_line& place, bool with_line) {
  if (!place.function.empty()) out.member("function", place.function);
  if (!place.file.empty()) out.member("file", place.file);
  if (place.line > 0 && with_line) out.member("line", place.line);
}

std::string row_text(const activity_row& row, bool with_line) {
  const bool kernel = row.kind == location_kind::kernel;
  json_writer out;
  out.object([&] {
    if (!kernel) out.member("kind", detail::name_of(row.kind));
    out.member("name", row.name);
    out.member(kernel ? "launches" : "calls", row.calls);
    if (row.uploaded > 0) out.member("upload_bytes", row.uploaded);
    if (row.downloaded > 0) out.member("download_bytes", row.downloaded);
    write_known(out, row.place, with_line);
    if (is_known(row.caller))
      out.key("caller").object([&] { write_known(out, row.caller, with_line); });
    if (row.rest) out.member("rest", true);
  });
  return out.text();
}

template <class Value>
std::string member_text(std::string_view name, const Value& content) {
  json_writer out;
  out.member(name, content);
  return out.text();
}

std::string baseline_text(benchmark_run run, bool with_lines) {
  std::string metrics, kernels, calls;
  for (const reading& each : run.readings) {
    if (!traits_of(each.metric).counted) continue;
    json_writer out;
    out.key(each.metric).object([&] {
      out.member("value", each.value);
      out.member("unit", each.unit);
      out.member("better", detail::name_of(better::lower));
    });
    append_item(metrics, "\n  " + out.text(), ",");
  }
  order_by(run.internals.activities, [](const activity_row& row) {
    return std::tuple{row.kind,        row.rest,        row.name,
                      row.place.file,  row.place.line,  row.place.function,
                      row.caller.file, row.caller.line, row.caller.function};
  });
  for (const activity_row& row : run.internals.activities) {
    append_item(row.kind == location_kind::kernel ? kernels : calls,
                "\n  " + row_text(row, with_lines), ",");
  }
  return std::string(stored_result.beginning) + ',' +
         member_text("version", result_format_version) + ",\"runs\":[{\n " +
         member_text("name", run.name) + ",\n " +
         member_text("status", detail::name_of(status::passed)) + ",\n " +
         member_text("device", run.device_kind()) + ",\n \"metrics\":{" + metrics +
         "\n },\n \"kernels\":[" + kernels + "\n ],\n \"calls\":[" + calls + "\n ]\n}]}\n";
}

}  // namespace

test_baseline::test_baseline(const std::string& folder, const std::string& test)
    : path(folder + (folder.ends_with('/') ? "" : "/") + file_name_for(test) + ".json") {}

std::optional<benchmark_run> test_baseline::read() const {
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  json_parser parser;
  result_file file = read_result_file(path, parser);
  if (file.runs.size() != 1 || !file.runs[0].knows_counts)
    throw error(path + " does not hold one test's counts; record it again");
  return std::move(file.runs[0]);
}

void test_baseline::record(const result& run) const {
  const benchmark_run fresh = file_of(publishable(std::vector{run})).runs[0];
  try {
    const std::optional<benchmark_run> old = read();
    if (old && baseline_text(*old, false) == baseline_text(fresh, false)) return;
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): recording is what mends a broken file
  }
  prepare_folder(folder_of(path));
  write_atomically(path, baseline_text(fresh, true));
}

}  // namespace gpuvitals::detail::tool
