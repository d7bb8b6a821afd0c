#include "joining.hpp"

#include <gpuvitals/causes.hpp>
#include <gpuvitals/detail/judge/checks.hpp>
#include <gpuvitals/detail/judge/judge.hpp>
#include <gpuvitals/detail/judge/measurement.hpp>
#include <gpuvitals/detail/judge/ranking.hpp>
#include <gpuvitals/detail/trace/merge.hpp>
#include <gpuvitals/metrics.hpp>

#include "process_results.hpp"

namespace gpuvitals::detail::tool {
namespace {

result judge_as_one(trace& run, inside_record& inside, const std::vector<check>& limits) {
  run.spans = std::move(inside.run.spans);
  run.past = std::move(inside.run.past);
  run.names = std::move(inside.run.names);
  run.sites = std::move(inside.run.sites);
  run.unfreed = std::move(inside.run.unfreed);
  run.facts.update(inside.run.facts);
  run.facts.steps_from = inside.run.facts.steps_from;
  run.facts.counted = step_unit::step;
  run.facts.whole_run = !inside.has_steps;
  run.gauges.merge(inside.run.gauges);
  return judge_trace(run, limits);
}

/// Whether the figure from inside is the one to show.
bool is_better(const measurement& inner, const measurement* outer, bool has_steps) {
  if (outer == nullptr) return inner.value || inner.name.starts_with("kernel(");
  if (!outer->value)
    return inner.value || traits_of(inner.name).summed || inner.name == leaked_memory.name;
  return inner.value && has_steps &&
         (inner.name == utilization.name || inner.name == memory_growth.name);
}

void take_findings(result& run, const result& inner, bool spliced) {
  for (finding found : inner.findings) {
    const auto same = std::ranges::find(run.findings, found.cause, &finding::cause);
    if (same != run.findings.end() && found.where.empty()) continue;
    if (same != run.findings.end()) run.findings.erase(same);
    // From outside, an idle GPU is only a symptom.
    if (found.time_lost) {
      std::erase_if(run.findings, [](const finding& f) { return f.cause == cause::idle_gpu.name; });
    }
    if (spliced) found.at.reset();
    add_finding(run.findings, std::move(found));
  }
}

result judge_apart(const trace& outside, inside_record& inside, const std::vector<check>& limits) {
  run_facts& facts = inside.run.facts;
  facts.recorded_by = origin::watch;
  facts.written_in = outside.facts.written_in;
  facts.whole_run = !inside.has_steps;
  inside.run.devices = outside.devices;
  const result inner = judge_trace(inside.run, limits);
  result run = judge_trace(outside, {});
  for (const measurement& measured : inner.metrics) {
    if (!is_better(measured, run.find(measured.name), inside.has_steps)) continue;
    const auto old = std::ranges::find(run.metrics, measured.name, &measurement::name);
    (old != run.metrics.end() ? *old : run.metrics.emplace_back()) = measured;
  }
  take_findings(run, inner, inside.spliced);
  run.internals.activities = inner.internals.activities;
  apply_checks(run, limits);
  for (std::size_t i = 0; i < limits.size(); ++i) run.checks[i].where = inner.checks[i].where;
  return run;
}

}  // namespace

result judge_both(trace& outside, bool only_fit, inside_record inside,
                  const std::vector<check>& limits) {
  const bool printed_steps = outside.past.steps > 0 || !outside.spans.empty();
  const bool printed_epochs =
      !only_fit || (outside.stated_epochs && !outside.stated_epochs->empty());
  // Where no kernel was seen, `inside` only has the hook's steps again, those of all ranks.
  const bool hooked = outside.facts.steps_from == step_source::hook ||
                      outside.facts.steps_from == step_source::calls;
  const bool as_one = !inside.spliced && (!hooked || inside.run.facts.calls_recorded) &&
                      (!printed_steps || (inside.has_steps && !printed_epochs));
  merge(outside, inside.readings);
  const process_results processes{outside, only_fit, inside, limits};
  result run =
      as_one ? judge_as_one(outside, inside, limits) : judge_apart(outside, inside, limits);
  processes.correct(run, as_one && inside.has_steps);
  run.internals.remarks.insert(run.internals.remarks.end(), inside.remarks.begin(),
                               inside.remarks.end());
  // They were only lent, and the next call brings them anew.
  std::erase_if(outside.gauges, [](const auto& each) {
    const gauge what = each.first.first;
    return what == gauge::allocated || what == gauge::pool_used || what == gauge::pool_reserved ||
           what == gauge::pinned_memory;
  });
  return run;
}

}  // namespace gpuvitals::detail::tool
