#pragma once

#include "../measuring.hpp"
#include "../pauses.hpp"
#include "../step_quantile.hpp"

namespace gpuvitals::detail {

inline constexpr const char* only_queued =
    "a step may only queue its work; on a GPU, `watch --kernels` shows when that is done";

inline double step_time_of(const analysis& /*job*/, const slice& part) { return part.step_time(); }
inline double latency_of(const analysis& /*job*/, const slice& part) {
  return to_seconds(part.latencies) / static_cast<double>(part.steps);
}

inline measurement measure_step_time(const analysis& job) {
  if (job.steps == 0) return without_steps(job);
  if (job.run.facts.counted != step_unit::step)
    return {.reason = "the log counts " + job.step_noun() + "s, not steps"};
  double time = step_quantile(job, step_time_of, job.run.past.step_times, 0.5);
  if (job.runs_ahead()) {
    // Most steps may only have queued their work, and then only the mean says what it took.
    double length = to_seconds(job.warm.length());
    for (const gauge pause : {gauge::evaluation_time, gauge::checkpoint_time})
      length -= paused_during(job.run, pause, job.warm);
    const double mean =
        length * static_cast<double>(job.workers) / static_cast<double>(job.warm.steps);
    if (mean > 1.5 * time) time = mean;
  }
  return with_samples(job, time, step_time_of);
}

inline measurement measure_step_time_p99(const analysis& job) {
  if (job.steps == 0 || job.run.facts.counted != step_unit::step) return measure_step_time(job);
  if (job.runs_ahead()) return {.reason = only_queued};
  if (job.run.past.steps > 0 && job.run.past.step_times.empty())
    return {.reason = "a log gives only averages over steps"};
  return measured(step_quantile(job, step_time_of, job.run.past.step_times, 0.99),
                  time_source(job));
}

template <int Percentile>
measurement measure_latency(const analysis& job) {
  if (job.run.facts.steps_from == step_source::log || job.run.facts.recorded_by == origin::text)
    return {};
  if (job.steps == 0) return without_steps(job);
  if (job.run.facts.steps_from == step_source::launches)
    return {.reason = "the repetition of launches does not show where a step begins"};
  // A step would seem to be over as soon as the host had queued its work.
  if (job.missed_work()) return unmeasured(job, {.usual = job.run.facts.why_no_busy});
  if (job.runs_ahead()) return {.reason = only_queued};
  const double time = step_quantile(job, latency_of, job.run.past.latencies, Percentile / 100.0);
  return Percentile == 50 ? with_samples(job, time, latency_of) : measured(time, time_source(job));
}

inline measurement measure_throughput(const analysis& job) {
  if (job.steps == 0) return without_steps(job);
  if (job.steady.samples == 0) {
    return unmeasured(job,
                      {.usual = "no step has a size; use run.step(batch_size)",
                       .in_watch = "the job's output does not count samples",
                       .in_python = "no step has a size; use `with vitals.step(batch_size):`"});
  }
  const auto per_second = [](const analysis&, const slice& part) {
    return static_cast<double>(part.samples) / to_seconds(std::max<timestamp>(part.length(), 1));
  };
  return with_samples(job, per_second(job, job.steady), per_second);
}

inline measurement measure_epoch_slowdown(const analysis& job) {
  if (job.steps == 0) return without_steps(job);
  if (job.slowed) return measured(job.slowed->ratio, time_source(job));
  const std::int64_t needed = slowdown_finder{job}.steps_needed();
  std::string why = "the run is too short to compare its parts; it needs ";
  if (job.steps < needed) why += std::to_string(needed) + " " + job.step_noun() + "s or ";
  return unmeasured(job, {.usual = why + "3 epochs"});
}

}  // namespace gpuvitals::detail
