// gpuvitals' own result files, with the runs as they were judged then.

#include "diagnose/file_format.hpp"
#include "read/scan.hpp"
#include "results/result_file.hpp"

namespace gpuvitals::cli {
namespace {

constexpr std::size_t largest_result = 64U << 20U;

int whole(json_value value) {
  const double number = value.number().value_or(0);
  return number >= 0 && number < 2e9 ? static_cast<int>(number) : 0;
}

/// What comparisons have no use for.
void read_the_rest(json_value stored, result& run) {
  const std::vector<json_value> findings = stored["findings"].items();
  for (std::size_t i = 0; i < run.findings.size(); ++i) {
    run.findings[i].cured_step_time = findings[i]["cured_step_time"].number();
  }
  const std::vector<json_value> processes = stored["processes"].items();
  for (std::size_t i = 0; i < run.internals.processes.size(); ++i) {
    if (!processes[i]["gpu"].number()) run.internals.processes[i].device = -1;
  }
  for (const json_value& kernel : stored["kernels"].items()) {
    run.internals.kernels.push_back(
        {kernel["name"].text(), kernel["seconds"].number().value_or(0), whole(kernel["count"])});
  }
  if (const json_value dataset = stored["dataset"]; dataset["samples"]) {
    run.internals.dataset = {whole(dataset["samples"]), dataset["mean"].number()};
    for (const auto& [key, value] : dataset["details"].members())
      run.internals.dataset->details.emplace_back(key, value.text());
  }
  for (const json_value& remark : stored["remarks"].items())
    run.internals.remarks.push_back(remark.text());
  run.internals.next = stored["next"].text();
}

bool is_stored_result(const opened_file& file) {
  const std::string_view head = detail::trimmed(file.content.head());
  return head.starts_with('{') && has(head, "\"gpuvitals-result\"");
}

std::vector<result> stored_results(const opened_file& opened) {
  source& input = opened.content;
  std::string text;
  for (std::string_view piece = input.next(); !piece.empty(); piece = input.next()) {
    text += piece;
    if (text.size() > largest_result) throw error("it is over the limit of 64 MiB for a result");
  }
  json_parser parser;
  const json_value root = parser.parse(std::move(text));
  const result_file file = read_gpuvitals(root, in_full::yes);
  const std::vector<json_value> stored = root["runs"].items();
  std::vector<result> runs(file.runs.begin(), file.runs.end());
  for (std::size_t i = 0; i < runs.size(); ++i) read_the_rest(stored[i], runs[i]);
  if (runs.empty()) throw error("the result holds no runs");
  return runs;
}

const bool stored_added = add_file_format(
    {.about = "gpuvitals' results", .claims = is_stored_result, .read = stored_results});

}  // namespace
}  // namespace gpuvitals::cli
