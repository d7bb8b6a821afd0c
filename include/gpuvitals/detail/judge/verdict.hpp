#pragma once

#include <vector>

#include "../../causes.hpp"
#include "../../metrics.hpp"
#include "activities.hpp"
#include "checks.hpp"
#include "cure.hpp"
#include "gpus.hpp"
#include "judge.hpp"
#include "measurement.hpp"
#include "metrics/counts.hpp"
#include "metrics/host.hpp"
#include "python_places.hpp"
#include "ranking.hpp"
#include "ranks.hpp"
#include "survivors.hpp"
#include "timeline.hpp"

namespace gpuvitals::detail {

inline measurement measure_own(const own_metric& metric) {
  measurement made{metric.name, {}, metric.unit, metric.better, "job"};
  const std::vector<point>& points = metric.readings.points;
  const std::size_t stride = points.size() / 32 + 1;
  std::vector<weighted> values;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (!std::isfinite(points[i].sum)) {
      made.reason = "a reading was not a finite number";
      return made;
    }
    values.push_back({points[i].mean(), static_cast<double>(points[i].count)});
    if (i % stride == 0) made.samples.push_back(values.back().value);
  }
  made.value = quantile(std::move(values), 0.5);
  return made;
}

inline std::vector<measurement> measure(const analysis& job) {
  std::vector<measurement> all;
  for (const metric_entry& row : metric_table()) {
    if (!row.comes_from(job.run.facts.recorded_by)) continue;
    measurement made = row.measure(job);
    if (!made.value && made.reason.empty()) continue;
    all.push_back(labelled(row.what, std::move(made)));
    if (row.traits.summed && all.back().value) all.back().unit = job.work.unit_of(row.what.unit);
  }
  for (const check& limit : job.limits) {
    const auto wanted = as_kernel_limit(limit.metric);
    const auto same = [&](const measurement& known) { return known.name == limit.metric; };
    if (!wanted || std::ranges::any_of(all, same)) continue;
    all.push_back(measure_kernels(job, *wanted));
    all.back().name = limit.metric;
    all.back().unit = job.work.unit_of(wanted->unit());
  }
  return all;
}

/// Ends the fix with what it is worth, where the typical step would show it.
inline void tell_estimate(const analysis& job, const rule& by, finding& found) {
  if (!found.cured_step_time || job.slices.empty()) return;
  // A fault that began late is judged by the steps that it slowed.
  const timestamp onset = job.slices.front().begin + from_seconds(found.at.value_or(0));
  const slice since{.begin = std::max(onset - microsecond, job.steady.begin),
                    .end = job.steady.end};
  const bool turned = job.slowed && (job.slowed->cliff || by.about_slowest);
  const auto as_is = turned ? median_pace(job, job.slowed->slowest) : median_pace(job, since);
  if (as_is > 1.05 * *found.cured_step_time)
    found.fix += estimate_text(*found.cured_step_time, *as_is);
}

inline std::vector<finding> diagnose(const analysis& job) {
  std::vector<finding> ranked;
  for (const cause_entry& known : cause_list()) {
    const rule& by = known.by;
    std::optional<finding> found = by.find != nullptr ? by.find(job) : std::nullopt;
    const auto stated = std::ranges::find(job.run.stated, known.cause, &finding::cause);
    if (stated != job.run.stated.end() && found) {
      found->certainty = std::max(found->certainty, stated->certainty);
      found->evidence += " " + stated->evidence;
    } else if (stated != job.run.stated.end()) {
      found = *stated;
    }
    if (!found) continue;
    found->cause = known.cause;
    tell_estimate(job, by, *found);
    add_finding(ranked, std::move(*found));
  }
  return ranked;
}

GPUVITALS_DETAIL_INLINE result judge_trace(const trace& run, const std::vector<check>& limits) {
  analysis job{run};
  job.limits = limits;
  result out{.reason = run.facts.misuse,
             .device = run.facts.device,
             .device_name = run.facts.device_name,
             .metrics = measure(job),
             .findings = diagnose(job),
             .disturbances = run.disturbances,
             .software = run.software,
             .internals = {.gpus = summarize_gpus(job)}};
  out.internals.probed_in_cpp = run.facts.recorded_by == origin::probes &&
                                run.facts.written_in == framework::unknown &&
                                !run.facts.probed_in_python;
  out.internals.probed_in_python = run.facts.probed_in_python;
  // Even an incomplete profile is read for its costliest kernels.
  if (!why_uncounted(job) || run.facts.recorded_by == origin::profile)
    out.internals.activities = activity_table(run, job.work);
  for (const own_metric& metric : run.own_metrics) {
    if (traits_of(metric.name).replaceable)
      std::erase_if(out.metrics, [&](const measurement& m) { return m.name == metric.name; });
    if (out.find(metric.name) != nullptr) out.reason = "'" + metric.name + "' is a built-in metric";
    out.metrics.push_back(measure_own(metric));
  }
  if (const auto queued = job.watched() ? measure_cpu_wait(job).value : std::nullopt;
      queued >= crowded_percent) {
    out.disturbances.push_back("the job waited for a free CPU for " + percent_text(*queued) +
                               " of the time");
  }
  out.internals.remarks = run.python.unseen;
  if (job.fell_off_cliff() && has_less_to_do(job)) {
    out.internals.remarks.emplace_back(
        "the model was called far less often later on, and the job was idle in between. That is "
        "taken for a server with fewer requests; a limit on epoch_slowdown fails on it.");
  }
  if (!out.reason.empty()) out.status = status::error;
  for (const slice& epoch : job.epochs) out.epochs.push_back(to_seconds(epoch.length()));
  if (run.stated_epochs) out.epochs = *run.stated_epochs;
  if (!job.slices.empty()) out.internals.timeline = timeline_builder{job}.build();
  out.internals.ranks = summarize_ranks(job);
  if (run.after_exit && !run.after_exit->holders.empty()) {
    out.internals.processes = run.after_exit->holders;
  } else if (run.holders) {
    out.internals.processes = *run.holders;
  }
  for (const survivor& one : run.survivors) {
    if (!holds_card(run, one)) out.internals.processes.push_back(as_holder(one));
  }
  apply_checks(out, limits);
  for (check_result& tried : out.checks) {
    const counter part = traits_of(tried.metric).part;
    const bool too_high = !tried.passed && tried.value && tried.needs == relation::at_most;
    if (too_high && part != nullptr && out.find(tried.metric)->source != "job")
      tried.where = job.where(part, tried.unit);
    if (too_high && tried.metric == step_time.name && out.findings.empty())
      tried.where = functions_in(job, job.steady, stack_activity::loop);
  }
  return out;
}

}  // namespace gpuvitals::detail
