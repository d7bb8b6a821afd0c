#include <gpuvitals/detail/output/json.hpp>

#include "dates.hpp"
#include "gate/shares.hpp"
#include "metric_names.hpp"
#include "readers/formats.hpp"
#include "result_file.hpp"

namespace gpuvitals::detail::tool {
namespace {

std::vector<double> numbers(json_value array) {
  std::vector<double> found;
  for (const json_value& item : array.items()) {
    if (const auto value = item.number()) found.push_back(*value);
  }
  return found;
}

named_values texts(json_value object) {
  named_values found;
  for (const auto& [key, value] : object.members()) found.emplace_back(key, value.text());
  return found;
}

/// A list's items, each as `read` gives it.
template <class Read>
auto list_of(json_value array, const Read& read) {
  std::vector<std::invoke_result_t<Read, json_value>> found;
  std::ranges::transform(array.items(), std::back_inserter(found), read);
  return found;
}

/// The one of `choices` that has the stored name.
template <class Enum>
std::optional<Enum> choice_of(json_value stored, std::initializer_list<Enum> choices) {
  const auto found =
      std::ranges::find(choices, stored.text(), [](Enum each) { return name_of(each); });
  return found == choices.end() ? std::nullopt : std::optional{*found};
}

int whole_number(json_value stored) {
  const double number = stored.number().value_or(0);
  return number >= 0 && number <= INT32_MAX ? static_cast<int>(number) : 0;
}

void read_metrics(json_value metrics, benchmark_run& run, in_full whole) {
  const auto members = metrics.members();
  if (members.size() > most_metrics)
    throw error("a run is over the limit of " + std::to_string(most_metrics) + " metrics");
  for (const auto& [name, stored] : members) {
    auto direction = choice_of(stored["better"], {better::lower, better::higher});
    if (!direction) direction = direction_from_name(name);
    measurement measured{std::string(name),          stored["value"].number(),
                         stored["unit"].text(),      direction.value_or(better::lower),
                         stored["source"].text(),    stored["reason"].text(),
                         numbers(stored["samples"]), std::max(1, whole_number(stored["revision"]))};
    run.knows_counts = run.knows_counts || (measured.source != "job" && traits_of(name).counted);
    // A time of zero is a job that did not run, never a fast one.
    const bool never_ran = measured.value <= 0.0 && std::ranges::count(pace_metrics, name) > 0;
    if (measured.value && !never_ran)
      run.readings.emplace_back(reading_of(measured)).direction = direction;
    if (whole == in_full::yes) run.metrics.push_back(std::move(measured));
  }
}

gpu_summary read_gpu(json_value stored) {
  return {whole_number(stored["index"]),
          stored["name"].text(),
          stored["memory_total"].number(),
          stored["memory_used"].number(),
          stored["utilization"].number(),
          stored["sm_clock"].number(),
          stored["power"].number(),
          stored["temperature"].number(),
          list_of(stored["throttle_reasons"], &json_value::text),
          stored["utilization_period"].text() == "steady"};
}

location_kind read_kind(json_value item) {
  return choice_of(item["kind"],
                   {location_kind::sync, location_kind::allocation, location_kind::copy,
                    location_kind::function, location_kind::variable})
      .value_or(location_kind::kernel);
}

source_line read_place(json_value item) {
  return {item["function"].text(), item["file"].text(), whole_number(item["line"])};
}

location read_location(json_value item) {
  return {read_place(item),
          read_kind(item),
          item["name"].text(),
          item["share"].number().value_or(0),
          item["amount"].number().value_or(0),
          item["unit"].text(),
          read_place(item["caller"])};
}

activity_row read_activity(json_value item) {
  const auto figure = [&](const char* key) { return item[key].number().value_or(0); };
  const bool kernel = read_kind(item) == location_kind::kernel;
  return {.kind = read_kind(item),
          .name = item["name"].text(),
          .place = read_place(item),
          .caller = read_place(item["caller"]),
          .calls = figure(kernel ? "launches" : "calls"),
          .seconds = figure(kernel ? "kernel_time" : "seconds"),
          .uploaded = figure("upload_bytes"),
          .downloaded = figure("download_bytes"),
          .samples = numbers(item["samples"]),
          .blocks = whole_number(item["blocks"]),
          .threads = whole_number(item["threads"]),
          .collective = item["collective"].is_true(),
          .rest = item["rest"].is_true(),
          .total_calls = whole_number(item["count"]),
          .total_seconds = kernel ? figure("seconds") : 0};
}

check_result read_check(json_value item) {
  const relation needs = item["needs"].text() == ">=" ? relation::at_least : relation::at_most;
  const check limit{item["metric"].text(), needs, item["limit"].number().value_or(0),
                    item["unit"].text()};
  return {limit,
          item["passed"].is_true(),
          item["value"].number(),
          item["reason"].text(),
          item["role"].text(),
          list_of(item["where"], read_location)};
}

finding read_finding(json_value item) {
  const auto level = choice_of(item["certainty"], {certainty::certain, certainty::likely});
  return {item["cause"].text(),
          level.value_or(certainty::possible),
          item["evidence"].text(),
          item["fix"].text(),
          item["at"].number(),
          item["time_lost"].number(),
          item["cured_step_time"].number(),
          list_of(item["where"], read_location)};
}

run_timeline read_timeline(json_value stored) {
  const auto row = [&](const char* name) { return list_of(stored[name], &json_value::number); };
  const double bucket = stored["bucket_seconds"].number().value_or(0);
  return {bucket,        row("busy"),        row("input_wait"),
          row("memory"), row("host_memory"), numbers(stored["epoch_starts"])};
}

/// What comparisons have no use for.
void read_the_rest(json_value stored, result& run) {
  run.epochs = numbers(stored["epochs"]);
  run.internals.timeline = read_timeline(stored["timeline"]);
  for (const json_value& item : stored["processes"].items()) {
    const int device = item["gpu"].number() ? whole_number(item["gpu"]) : -1;
    run.internals.processes.push_back(
        {device, whole_number(item["pid"]), item["name"].text(), item["memory"].number()});
  }
  for (const json_value& item : stored["ranks"].items()) {
    run.internals.ranks.push_back({.rank = whole_number(item["rank"]),
                                   .pid = whole_number(item["pid"]),
                                   .run_time = item["run_time"].number(),
                                   .utilization = item["utilization"].number(),
                                   .rank_wait = item["rank_wait"].number(),
                                   .cpu_active = item["cpu_active"].number(),
                                   .cpu_wait = item["cpu_wait"].number(),
                                   .peak_host_memory = item["peak_host_memory"].number()});
  }
  if (const json_value dataset = stored["dataset"]; dataset["samples"]) {
    run.internals.dataset = {whole_number(dataset["samples"]), dataset["mean"].number(),
                             texts(dataset["details"])};
  }
  run.internals.next = stored["next"].text();
}

benchmark_run read_run(json_value stored, in_full whole) {
  benchmark_run run;
  run.name = stored["name"].text();
  if (run.name.empty()) throw error("a run has no name");
  const auto outcome =
      choice_of(stored["status"], {status::passed, status::failed, status::skipped, status::error});
  if (!outcome) throw error("a run has the unknown status '" + stored["status"].text() + "'");
  run.status = *outcome;
  run.reason = stored["reason"].text();
  run.device = stored["device"].text();
  run.device_name = stored["device_name"].text();
  run.parameters = texts(stored["parameters"]);
  run.software = texts(stored["software"]);
  read_metrics(stored["metrics"], run, whole);
  run.checks = list_of(stored["checks"], read_check);
  run.findings = list_of(stored["findings"], read_finding);
  run.disturbances = list_of(stored["disturbances"], &json_value::text);
  run.internals.remarks = list_of(stored["remarks"], &json_value::text);
  run.internals.former_name = stored["former_name"].text();
  run.internals.gpus = list_of(stored["gpus"], read_gpu);
  if (whole == in_full::no) return run;
  for (const char* table : {"kernels", "calls"}) {
    for (const json_value& item : stored[table].items())
      run.internals.activities.push_back(read_activity(item));
  }
  if (whole == in_full::yes) read_the_rest(stored, run);
  return run;
}

bool is_stored_result(const opened_file& file) {
  const std::string_view head = trimmed(file.content.head());
  return head.starts_with('{') && has(head, "\"gpuvitals-result\"");
}

file_content read_stored_result(const opened_file& opened) {
  opened.content.limit_to(64U << 20U, " for a result");
  json_parser parser;
  const result_file file = read_gpuvitals(parser.parse(opened.content.read_all()), in_full::yes);
  if (file.runs.empty()) throw error("the result holds no runs");
  return std::vector<result>(file.runs.begin(), file.runs.end());
}

}  // namespace

const file_format stored_result_format{"gpuvitals' results", is_stored_result, read_stored_result};

result_file read_gpuvitals(json_value root, in_full whole) {
  const auto stored_version = root["version"].number();
  if (!stored_version) throw error("the result has no format version");
  if (*stored_version > result_format_version) {
    throw newer_format("it has format version " + exact_text(*stored_version) +
                       ", and this gpuvitals reads up to version " +
                       std::to_string(result_format_version) + "; update gpuvitals");
  }
  if (!root["runs"].is_array()) throw error("the result has no list of runs");
  const json_value context = root["context"];
  result_file file{.time = parse_time(context["time"].text()),
                   .commit = context["commit"].text(),
                   .machine = context["machine"].text()};
  for (const json_value& stored : root["runs"].items())
    file.runs.push_back(read_run(stored, whole));
  return file;
}

}  // namespace gpuvitals::detail::tool
