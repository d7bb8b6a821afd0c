#pragma once

#include "../footprints.hpp"
#include "../measuring.hpp"

namespace gpuvitals::detail {

inline measurement without_memory(const analysis& job) {
  return unmeasured(job, {.usual = why_no_memory(job.run)});
}

inline measurement measure_peak_memory(const analysis& job) {
  std::optional<double> held;
  for (const footprint& on : footprints(job.run)) held = held.value_or(0) + on.held;
  return held ? measured(*held, name_of(job.run.facts.memory_from)) : without_memory(job);
}

inline measurement measure_memory_share(const analysis& job) {
  const std::vector<footprint> all = footprints(job.run);
  if (all.empty()) return without_memory(job);
  std::optional<double> share;
  for (const footprint& on : all) {
    if (on.capacity > 0.0) share = std::max(share.value_or(0), 100 * on.held / *on.capacity);
  }
  if (share) return measured(*share, name_of(job.run.facts.memory_from));
  return unmeasured(job, {.usual = "the device's capacity is unknown"});
}

inline measurement measure_unused_memory(const analysis& job) {
  std::optional<double> unused;
  for (const footprint& on : footprints(job.run)) {
    if (on.reserved && on.used) unused = unused.value_or(0) + *on.reserved - *on.used;
  }
  if (unused) return measured(*unused, "allocator");
  return unmeasured(job,
                    {.usual = "no allocator reports; use run.report_memory()",
                     .in_watch = hidden_from_outside,
                     .in_python = "no allocator of PyTorch or JAX reported its reserve on a GPU"});
}

/// The growth, or else what the run needs before that can be told.
inline measurement measure_growth(const analysis& job, const std::optional<growth>& found,
                                  const char* source) {
  if (found && found->is_known()) return measured(found->per_step, source);
  if (job.steps == 0) return without_steps(job);
  std::string why = "the run is too short to tell whether memory keeps growing; it needs ";
  const bool rose = found && found->verdict == growth_verdict::unclear;
  if (!rose && job.warm.steps >= least_steps_for_growth) {
    why += job.steps_were_read() ? "0.5 s after its warm-up" : "0.2 s after its warm-up";
  } else {
    const std::int64_t steps =
        rose ? 4 * job.steps : job.warm.steps_before + least_steps_for_growth + 1;
    why += std::to_string(steps) + " " + job.step_noun() + "s";
  }
  return unmeasured(job, {.usual = why});
}

inline measurement measure_memory_growth(const analysis& job) {
  const std::optional<growth>& found = job.device_growth;
  if (!found) return footprints(job.run).empty() ? without_memory(job) : without_steps(job);
  return measure_growth(job, found,
                        found->what == gauge::allocated ? name_of(job.run.facts.busy_from)
                        : is_exact(found->what)         ? "allocator"
                                                        : name_of(job.run.facts.memory_from));
}

inline measurement measure_host_memory_growth(const analysis& job) {
  const bool pinned = job.host_growth && job.host_growth->what == gauge::pinned_memory;
  return measure_growth(job, job.host_growth, pinned ? name_of(busy_source::cupti) : "proc");
}

inline measurement measure_leaked_memory(const analysis& job) {
  const std::optional<unfreed_memory>& left = job.run.unfreed;
  if (!left) return {.reason = needs_kernels};
  if (!left->why_unsure.empty()) return {.reason = left->why_unsure};
  return measured(left->bytes(), name_of(busy_source::cupti));
}

inline measurement measure_memory_after_exit(const analysis& job) {
  const std::optional<aftermath>& left = job.run.after_exit;
  if (!left) {
    return unmeasured(job, {.usual = "only a scenario's supervisor outlives the job",
                            .in_watch = "the job had not ended",
                            .in_python = "only `gpuvitals watch` outlives the job"});
  }
  if (!left->memory) return without_memory(job);
  const memory_source from = job.run.facts.memory_from;
  return measured(*left->memory, from == memory_source::allocator ? "proc" : name_of(from));
}

inline measurement measure_utilization_after_exit(const analysis& job) {
  const std::optional<aftermath>& left = job.run.after_exit;
  if (!left || !left->utilization) return {};
  return measured(*left->utilization,
                  job.run.all(gauge::device_utilization).empty() ? "proc" : "nvml");
}

}  // namespace gpuvitals::detail
