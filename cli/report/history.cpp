#include "history.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include <gpuvitals/trace/text.hpp>

#include "../results/order.hpp"
#include "../results/wording.hpp"
#include "../statistics/statistics.hpp"

namespace gpuvitals::cli {
namespace {

using key = std::tuple<std::string, std::string, std::string>;
using repetitions = std::vector<const benchmark_run*>;

/// Takes files in any order, and puts them in time order at the end.
class history_builder {
 public:
  history_builder(history& built, const settings& wanted) : built_(built), wanted_(wanted) {}

  void add(result_file file) {
    if (file.machine.empty()) file.machine = "unknown machine";
    built_.files.push_back({file.path, file.time, file.commit, file.machine});
    std::map<key, repetitions> measured;
    for (benchmark_run& run : file.runs) {
      run.name = wanted_.current_name(run.name);
      note_ending(run);
      if (run.status == status::error || run.status == status::skipped) continue;
      if (!wanted_.ignores(run.name))
        measured[{file.machine, run.name, run.setup()}].push_back(&run);
    }
    for (const auto& [which, runs] : measured) add_runs(benchmarks_[which], runs);
  }

  void finish() {
    std::vector<std::size_t> order(built_.files.size()), place(order.size());
    std::iota(order.begin(), order.end(), 0);
    order_by(order, [&](std::size_t file) { return built_.files[file].time; });
    std::vector<stored_file> sorted;
    for (const std::size_t file : order) {
      place[file] = sorted.size();
      sorted.push_back(std::move(built_.files[file]));
    }
    built_.files = std::move(sorted);

    std::map<key, std::size_t> newest_start;
    for (auto& [which, benchmark] : benchmarks_) {
      if (benchmark.metrics.empty()) continue;
      std::tie(benchmark.machine, benchmark.name, benchmark.setup) = which;
      renumber(benchmark, place);
      std::size_t& start = newest_start[{benchmark.machine, benchmark.name, benchmark.device}];
      start = std::max(start, benchmark.first_file);
      built_.benchmarks.push_back(std::move(benchmark));
    }
    for (benchmark_history& each : built_.benchmarks) {
      each.superseded = each.last_file < newest_start[{each.machine, each.name, each.device}];
    }
    for (auto& [which, run] : last_runs_) {
      run.file = place[run.file];
      built_.last_runs.push_back(std::move(run));
    }
  }

 private:
  [[nodiscard]] std::size_t this_file() const { return built_.files.size() - 1; }

  void note_ending(const benchmark_run& run) {
    const stored_file& file = built_.files.back();
    const auto [known, is_new] =
        last_runs_.try_emplace({file.machine, run.name, run.device_kind()});
    last_run& last = known->second;
    const bool broke_here = last.file == this_file() && last.broke();
    if (!is_new && (file.time < built_.files[last.file].time || broke_here)) return;
    last = {file.machine,
            run.name,
            run.device_kind(),
            this_file(),
            run.status,
            run.passed() ? "" : failure_text(run),
            run.findings.empty() ? "" : run.findings[0].cause};
  }

  void add_runs(benchmark_history& benchmark, const repetitions& runs) {
    benchmark.device = runs[0]->device_kind();
    std::map<std::size_t, std::vector<double>> values;
    circumstances around{.software = runs[0]->software};
    for (const benchmark_run* run : runs) {
      for (const reading& read : run->readings) {
        auto series = std::ranges::find_if(benchmark.metrics, [&](const metric_series& known) {
          return known.metric == read.metric && known.unit == read.unit;
        });
        if (series == benchmark.metrics.end()) {
          const tolerance judged = wanted_.tolerance_of(run->name, read);
          if (judged.ignored) continue;
          series = benchmark.metrics.insert(series, {read.metric, read.unit, judged});
        }
        values[static_cast<std::size_t>(series - benchmark.metrics.begin())].push_back(read.value);
      }
      for (const finding& found : run->findings) {
        if (std::ranges::count(around.findings, found.cause, &finding::cause) == 0)
          around.findings.push_back(found);
      }
      if (!run->internals.gpus.empty()) around.clock = run->internals.gpus[0].sm_clock;
      if (!run->disturbances.empty()) around.disturbances = run->disturbances;
    }
    for (auto& [series, found] : values) {
      benchmark.metrics[series].points.push_back({this_file(), median(std::move(found))});
    }
    if (!around.findings.empty() || !around.software.empty() || around.clock ||
        !around.disturbances.empty()) {
      benchmark.recorded.emplace(this_file(), std::move(around));
    }
  }

  static void renumber(benchmark_history& benchmark, const std::vector<std::size_t>& place) {
    benchmark.first_file = place.size();
    for (metric_series& series : benchmark.metrics) {
      for (metric_series::point& each : series.points) each.file = place[each.file];
      std::ranges::sort(series.points, {}, &metric_series::point::file);
      benchmark.first_file = std::min(benchmark.first_file, series.points.front().file);
      benchmark.last_file = std::max(benchmark.last_file, series.points.back().file);
    }
    for (auto& [file, around] : std::exchange(benchmark.recorded, {})) {
      benchmark.recorded.emplace(place[file], std::move(around));
    }
  }

  history& built_;
  const settings& wanted_;
  std::map<key, benchmark_history> benchmarks_;
  std::map<key, last_run> last_runs_;
};

}  // namespace

std::vector<double> metric_series::values() const {
  std::vector<double> found;
  found.reserve(points.size());
  for (const point& each : points) found.push_back(each.value);
  return found;
}

history read_history(const std::string& folder, const settings& wanted,
                     const std::string& machines) {
  history built;
  history_builder builder{built, wanted};
  json_parser parser;
  for (const std::string& path : find_result_files(folder)) {
    result_file file;
    try {
      file = read_result_file(path, parser);
    } catch (const error& problem) {
      if (wanted.excludes({.path = path})) continue;
      built.left_out.emplace_back(problem.what());
      built.has_newer_format |= dynamic_cast<const newer_format*>(&problem) != nullptr;
      warn("left out " + built.left_out.back());
      continue;
    }
    if (wanted.excludes(file) || !detail::matches(machines, file.machine)) {
      ++built.excluded;
    } else {
      builder.add(std::move(file));
    }
  }
  if (built.files.empty()) {
    throw error(folder + (built.excluded > 0 ? ": every readable result is excluded"
                                             : ": no result could be read"));
  }
  builder.finish();
  return built;
}

}  // namespace gpuvitals::cli
