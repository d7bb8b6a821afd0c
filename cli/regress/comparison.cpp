#include "comparison.hpp"

#include <algorithm>
#include <map>

#include <gpuvitals/trace/text.hpp>

#include "../results/cost_scale.hpp"
#include "../results/wording.hpp"

namespace gpuvitals::cli {
namespace {

using runs = std::vector<const placed_run*>;
using readings = std::vector<const reading*>;

constexpr std::size_t advised_runs = 5;

std::size_t count_of(std::span<const placed_run> side, status outcome) {
  return static_cast<std::size_t>(
      std::ranges::count(side, outcome, [](const placed_run& each) { return each.run.status; }));
}

std::string first_reason(std::span<const placed_run> side, status outcome) {
  for (const placed_run& each : side) {
    if (each.run.status == outcome) return failure_text(each.run);
  }
  return {};
}

/// One error is enough. A broken limit can be a noisy moment, so it must be the rule.
std::optional<comparison> failure_of(const std::string& name, std::span<const placed_run> side) {
  const status kind = count_of(side, status::error) > 0 ? status::error : status::failed;
  const std::size_t count = count_of(side, kind);
  if (count == 0 || (kind == status::failed && 2 * count < side.size())) return std::nullopt;
  std::string reason = first_reason(side, kind);
  if (side.size() > 1)
    reason += " (in " + std::to_string(count) + " of " + counted(side.size(), "run") + ")";
  return comparison{.name = name, .outcome = verdict::failed, .reason = reason};
}

std::map<std::string, runs> measured_by_setup(std::span<const placed_run> side, bool with_machine) {
  std::map<std::string, runs> groups;
  for (const placed_run& each : side) {
    if (each.run.status == status::error || each.run.status == status::skipped) continue;
    std::string setup = with_machine ? each.machine : "";
    if (const std::string own = each.run.setup(); !own.empty()) detail::append_item(setup, own);
    groups[setup].push_back(&each);
  }
  return groups;
}

/// The parts of one setup that the other lacks.
std::string only_in(std::string_view setup, const std::string& other) {
  std::string found;
  while (!setup.empty()) {
    const std::string part{detail::trimmed(detail::take_until(setup, ','))};
    if ((", " + other + ",").find(", " + part + ",") == std::string::npos)
      detail::append_item(found, part);
  }
  return found.empty() ? "nothing" : found;
}

readings readings_of(const runs& side, const std::string& metric) {
  readings found;
  for (const placed_run* each : side) {
    const auto match = std::ranges::find(each->run.readings, metric, &reading::metric);
    if (match != each->run.readings.end()) found.push_back(&*match);
  }
  return found;
}

std::vector<double> all_values(const readings& baseline, const readings& candidate) {
  std::vector<double> values;
  for (const readings* side : {&baseline, &candidate}) {
    for (const reading* each : *side) {
      values.push_back(each->value);
      values.insert(values.end(), each->samples.begin(), each->samples.end());
    }
  }
  return values;
}

std::vector<process_costs> costs_of(const readings& side, const cost_scale& scale) {
  std::vector<process_costs> found;
  for (const reading* each : side) {
    process_costs& process = found.emplace_back(process_costs{.spread = each->spread});
    for (const double sample : each->samples) process.costs.push_back(scale.cost(sample));
    if (process.costs.empty()) process.costs.push_back(scale.cost(each->value));
    if (each->samples_are_parts) process.level = scale.cost(each->value);
  }
  return found;
}

void explain_doubt(comparison& row, const reading& sample, bool interleaved) {
  row.needs_runs = true;
  if (std::min(row.baseline_runs, row.candidate_runs) < advised_runs) {
    const bool lone = sample.samples.size() < 2 && !sample.spread;
    row.reason = lone ? "too few readings" : "too few runs for this noise";
    row.next = "give each side a folder of five runs or more, or let `gpuvitals ab` take them";
    if (lone && !sample.samples_are_parts) row.next += "; --benchmark_repetitions=10 helps too";
  } else if (!interleaved) {
    row.reason = "too noisy for runs taken apart";
    row.next = "let the two builds take turns, with `gpuvitals ab`";
  } else {
    row.reason = "too noisy";
    row.next = "add runs, or raise the tolerance in gpuvitals.toml";
  }
}

std::optional<comparison> compare_metric(comparison row, const runs& baseline,
                                         const runs& candidate, const settings& wanted,
                                         comparison_options options) {
  const readings before = readings_of(baseline, row.metric),
                 after = readings_of(candidate, row.metric);
  const reading& latest = after.empty() ? *before.back() : *after.back();
  const tolerance judged = wanted.tolerance_of(row.name, latest);
  if (judged.ignored || (after.empty() && !judged.direction)) return std::nullopt;
  row.unit = latest.unit;
  if (after.empty() || before.back()->unit != row.unit) {
    row.reason = after.empty() ? "unmeasured in the candidate" : "its unit changed";
    row.next = "see that both sides measure the metric alike, or ignore it in gpuvitals.toml";
    return row;
  }

  const std::vector<double> values = all_values(before, after);
  const auto [low, high] = std::ranges::minmax(values);
  // Most counters without a direction state the problem's size. They would pad the tally.
  if (!judged.direction && low == high) return std::nullopt;
  const cost_scale scale{judged, values};
  const auto old_costs = costs_of(before, scale);
  const decision decided =
      decide(old_costs, costs_of(after, scale),
             {judged.change, options.interleaved, judged.exact, options.alpha});
  // Rounding in the logarithm must not turn a zero into a very small amount.
  const auto level = [&](double cost) {
    const double value = scale.value(cost);
    return !scale.is_proportional() && std::abs(cost - scale.cost(0)) < 1e-12 ? 0 : value;
  };
  row.outcome = decided.outcome;
  row.baseline = level(typical_cost(old_costs));
  row.candidate = level(typical_cost(old_costs) + decided.effect);
  row.baseline_runs = before.size();
  row.candidate_runs = after.size();

  if (!judged.direction && row.outcome != verdict::unchanged) {
    row.outcome = verdict::inconclusive;
    row.reason = "its direction is unknown";
    row.next = R"(give the counter `better = "lower"` or "higher" in gpuvitals.toml, or ignore it)";
  } else if (row.outcome == verdict::inconclusive) {
    explain_doubt(row, latest, options.interleaved);
  } else if (row.outcome == verdict::regressed) {
    row.accepted = wanted.acceptance_of(row.name, row.metric, row.unit, *judged.direction,
                                        row.candidate, {candidate.back()->commit});
  }
  return row;
}

std::vector<std::string> metrics_of(const runs& side) {
  std::vector<std::string> names;
  for (const placed_run* each : side) {
    for (const reading& read : each->run.readings) {
      if (std::ranges::count(names, read.metric) == 0) names.push_back(read.metric);
    }
  }
  return names;
}

std::optional<comparison> lack_of(const std::string& name, std::span<const placed_run> baseline,
                                  std::span<const placed_run> candidate, bool baseline_measured) {
  comparison row{.name = name};
  if (baseline_measured && candidate.empty()) {
    row.reason = "absent from the candidate";
    row.next = "if a benchmark was renamed or retired, say so in gpuvitals.toml";
  } else if (baseline_measured) {
    row.reason = "skipped in the candidate: " + first_reason(candidate, status::skipped);
    row.next = "run both sides where the benchmark is not skipped";
  } else if (count_of(baseline, status::error) > 0) {
    row.reason = "the baseline failed: " + first_reason(baseline, status::error);
    row.next = "take a baseline in which the benchmark runs";
  } else {
    return std::nullopt;
  }
  return row;
}

placed_run placed(benchmark_run run, const result_file& file) {
  return {std::move(run), file.machine_is_guessed ? "" : file.machine, file.commit};
}

}  // namespace

std::vector<placed_run> runs_named(const std::string& name, const result_file& file) {
  std::vector<placed_run> found;
  for (const benchmark_run& run : file.runs) {
    if (run.name == name) found.push_back(placed(run, file));
  }
  return found;
}

std::vector<comparison> compare_runs(const std::string& name, std::span<const placed_run> baseline,
                                     std::span<const placed_run> candidate, const settings& wanted,
                                     comparison_options options) {
  std::vector<comparison> rows;
  if (wanted.ignores(name)) return rows;
  const std::optional<comparison> failure = failure_of(name, candidate);
  if (failure) rows.push_back(*failure);
  const auto names_machine = [](const placed_run& each) { return !each.machine.empty(); };
  const bool with_machine =
      std::ranges::any_of(baseline, names_machine) && std::ranges::any_of(candidate, names_machine);
  const auto before = measured_by_setup(baseline, with_machine);
  const auto after = measured_by_setup(candidate, with_machine);
  if (before.empty() || after.empty()) {
    const auto lack = lack_of(name, baseline, candidate, !before.empty());
    if (lack && !failure) rows.push_back(*lack);
    return rows;
  }

  for (const auto& [setup, candidate_runs] : after) {
    const auto match = before.find(setup);
    if (match == before.end()) {
      if (failure) continue;
      const std::string& other = before.begin()->first;
      rows.push_back(
          {.name = name,
           .reason = "the baseline has " + only_in(other, setup) + " where the candidate has " +
                     only_in(setup, other),
           .next = "run both sides on one device with the same parameters (--sizing pins them)",
           .setup = setup});
      continue;
    }
    for (const std::string& metric : metrics_of(match->second)) {
      const auto row = compare_metric({.name = name, .metric = metric, .setup = setup},
                                      match->second, candidate_runs, wanted, options);
      // A run that failed may have been quick because it did less.
      if (row && (!failure || row->outcome == verdict::regressed)) rows.push_back(*row);
    }
  }
  return rows;
}

comparisons compare_files(std::vector<result_file> baseline, std::vector<result_file> candidate,
                          const settings& wanted, comparison_options options) {
  struct sides {
    std::vector<placed_run> baseline, candidate;
  };
  std::map<std::string, sides> benchmarks;
  std::vector<std::string> order;
  const auto take = [&](std::vector<result_file>& files, std::vector<placed_run> sides::* side) {
    std::erase_if(files, [&](const result_file& file) { return wanted.excludes(file); });
    for (result_file& file : files) {
      for (benchmark_run& run : file.runs) {
        const auto [found, is_new] = benchmarks.try_emplace(wanted.current_name(run.name));
        if (is_new) order.push_back(found->first);
        (found->second.*side).push_back(placed(std::move(run), file));
      }
    }
  };
  take(baseline, &sides::baseline);
  take(candidate, &sides::candidate);

  comparisons found;
  for (const std::string& name : order) {
    const sides& both = benchmarks[name];
    if (both.baseline.empty() && !wanted.ignores(name)) found.added.push_back(name);
    for (comparison& row : compare_runs(name, both.baseline, both.candidate, wanted, options)) {
      found.rows.push_back(std::move(row));
    }
  }
  if (baseline.empty() || candidate.empty()) {
    found.remarks.emplace_back("gpuvitals.toml excludes every file of one side.");
  } else if (baseline[0].machine_is_guessed && baseline[0].machine != candidate[0].machine) {
    found.remarks.push_back("The machines seem to differ (" + baseline[0].machine + "; " +
                            candidate[0].machine + "), so a change may not be the code's.");
  }
  return found;
}

}  // namespace gpuvitals::cli
