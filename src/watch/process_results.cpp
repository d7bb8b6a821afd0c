#include "process_results.hpp"

#include <gpuvitals/causes.hpp>
#include <gpuvitals/detail/judge/checks.hpp>
#include <gpuvitals/detail/judge/judge.hpp>
#include <gpuvitals/detail/judge/kernel_limit.hpp>
#include <gpuvitals/detail/judge/measurement.hpp>
#include <gpuvitals/detail/judge/ranking.hpp>
#include <gpuvitals/detail/trace/merge.hpp>
#include <gpuvitals/metrics.hpp>

namespace gpuvitals::detail::tool {
namespace {

const finding* finding_in(const result& run, std::string_view cause) {
  const auto found = std::ranges::find(run.findings, cause, &finding::cause);
  return found != run.findings.end() ? &*found : nullptr;
}

void drop_finding(result& run, std::string_view cause) {
  std::erase_if(run.findings, [&](const finding& found) { return found.cause == cause; });
}

}  // namespace

process_results::process_results(const trace& outside, bool only_fit, inside_record& inside,
                                 const std::vector<check>& limits)
    : limits_(limits),
      steps_from_(inside.has_steps ? inside.run.facts.steps_from : step_source::launches),
      // A printed step may hold the work of several processes.
      cover_job_(inside.has_steps && inside.all_processes_step && steps_from_ != step_source::log) {
  for (process_trace& one : std::exchange(inside.processes, {})) {
    trace own = std::move(one.run);
    own.names = inside.run.names;
    own.sites = inside.run.sites;
    own.devices = outside.devices;
    own.facts = inside.run.facts;
    own.facts.recorded_by = origin::watch;
    own.facts.written_in = outside.facts.written_in;
    own.facts.steps_from = steps_from_;
    if (!inside.spliced) merge(own, one.readings);
    // An earlier fit has its own result, which tells of its host memory.
    for (const gauge what : {gauge::anonymous_memory, gauge::heap_kept}) {
      const series* sampled = only_fit && !inside.spliced ? outside.find(what, one.pid) : nullptr;
      if (sampled != nullptr) own.series_of(what, one.pid) = *sampled;
    }
    result& judged = all_.emplace_back(judge_trace(own, limits));
    judged.internals = {};
    for (finding& found : judged.findings) {
      found.evidence += " That was in " + one.name + " (PID " + std::to_string(one.pid) + ").";
      found.at.reset();
    }
  }
}

const result* process_results::highest(std::string_view metric) const {
  const auto value_in = [&](const result& own) {
    const measurement* its = own.find(metric);
    return its != nullptr ? its->value : std::nullopt;
  };
  const result& found = *std::ranges::max_element(all_, {}, value_in);
  return value_in(found) ? &found : nullptr;
}

// Among the steps of all, one process's work is thinned out, and a later one's set-up counts.
void process_results::take_highest(result& run) const {
  for (measurement& shown : run.metrics) {
    const bool per_step = traits_of(shown.name).summed || as_kernel_limit(shown.name) ||
                          shown.name == memory_growth.name || shown.name == host_memory_growth.name;
    const result* own = per_step ? highest(shown.name) : nullptr;
    if (own == nullptr) continue;
    const measurement& its = *own->find(shown.name);
    if (its.unit != shown.unit) continue;
    // Only the calls of all processes are known, and not the host memory of their workers.
    const bool says_all = cover_job_ && its.source == shown.source && its.source != "proc";
    if (!says_all && its.value <= shown.value.value_or(0)) continue;
    shown = its;
    for (std::size_t i = 0; i < run.checks.size(); ++i) {
      if (run.checks[i].metric == shown.name) run.checks[i].where = own->checks[i].where;
    }
  }
}

void process_results::take_leak(result& run, std::string_view cause,
                                std::string_view metric) const {
  const result* own = highest(metric);
  const finding* leak = own != nullptr ? finding_in(*own, cause) : nullptr;
  if (leak == nullptr) return;
  // Only the job's own finding can name a variable.
  if (const finding* known = finding_in(run, cause);
      known != nullptr &&
      (known->certainty > leak->certainty ||
       (!known->where.empty() && known->where[0].kind == location_kind::variable)))
    return;
  drop_finding(run, cause);
  add_finding(run.findings, *leak);
}

// Steps that were only guessed may be those of different programs, one slower than the other.
void process_results::take_slowdown(result& run) const {
  const auto shown = std::ranges::find(run.metrics, epoch_slowdown.name, &measurement::name);
  const result* slowed = highest(epoch_slowdown.name);
  const result& own = slowed != nullptr ? *slowed : all_.front();
  const measurement* its = own.find(epoch_slowdown.name);
  if (shown == run.metrics.end() || its == nullptr) return;
  // Where they agree, the job's finding is the better one: it knows what the machine did meanwhile.
  if (shown->value <= 1.25 * its->value.value_or(0)) return;
  *shown = *its;
  if (finding_in(run, cause::epoch_slowdown.name) == nullptr) return;
  drop_finding(run, cause::epoch_slowdown.name);
  if (const finding* found = finding_in(own, cause::epoch_slowdown.name))
    add_finding(run.findings, *found);
}

void process_results::correct(result& run, bool has_their_steps) const {
  if (all_.empty()) return;
  take_highest(run);
  take_leak(run, cause::memory_leak.name, memory_growth.name);
  take_leak(run, cause::host_memory_leak.name, host_memory_growth.name);
  if (has_their_steps && steps_from_ == step_source::launches) take_slowdown(run);
  const std::vector<check_result> before = std::exchange(run.checks, {});
  if (run.status == status::failed) run.status = status::passed;
  apply_checks(run, limits_);
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (!run.checks[i].passed) run.checks[i].where = before[i].where;
  }
}

}  // namespace gpuvitals::detail::tool
