#pragma once

// What the files under metrics/ have in common.

#include <string>

#include "analysis.hpp"

namespace gpuvitals::detail {

inline constexpr const char* no_steps = "no steps were recorded; open a run.step() in the loop";
inline constexpr const char* hidden_from_outside =
    "it cannot be seen from outside the job; a profile or the library's probes show it";
inline constexpr const char* needs_kernels =
    "it cannot be seen from outside the job; `watch --kernels` shows it";

inline measurement measured(double value, const char* source) {
  return {.value = value, .source = source};
}

/// Why a metric has no value. What to do about that depends on who recorded the run.
struct reasons {
  std::string_view usual{};
  std::string_view in_watch{};   ///< if it differs
  std::string_view in_python{};  ///< the same
  bool in_files = false;         ///< otherwise a file is just said not to show the metric
};

inline measurement unmeasured(const analysis& job, const reasons& why) {
  const run_facts& facts = job.run.facts;
  std::string_view said = job.watched() && !why.in_watch.empty() ? why.in_watch : why.usual;
  if (facts.probed_in_python && !why.in_python.empty()) said = why.in_python;
  if (!why.in_files && facts.recorded_by == origin::profile) {
    said = "this profile does not show it";
  } else if (!why.in_files && facts.recorded_by == origin::text) {
    said = facts.cards_only ? "this recording does not show it" : "a log does not show it";
  }
  return {.reason = std::string(said)};
}

inline measurement without_steps(const analysis& job) {
  std::string why = job.run.facts.why_no_steps;
  if (why.empty()) {
    why = "the job's output showed no progress bar, and no lines such as `step 12`";
    if (job.run.facts.calls_recorded) why += "; nor do its launches repeat evenly";
  }
  return unmeasured(
      job,
      {.usual = no_steps,
       .in_watch = why,
       .in_python = "the hook found no steps; mark each turn of the loop `with vitals.step():`"});
}

/// The device's timeline, or the host's probes where there is none.
inline const char* time_source(const analysis& job) {
  return job.saw_device() ? name_of(job.run.facts.busy_from) : name_of(job.run.facts.steps_from);
}

/// `value`, with what `of` gives for each ninth of the run as its samples.
inline measurement with_samples(const analysis& job, double value,
                                double (*of)(const analysis&, const slice&)) {
  measurement made = measured(value, time_source(job));
  for (const slice& part : job.parts(job.warm, 9)) made.samples.push_back(of(job, part));
  return made;
}

}  // namespace gpuvitals::detail
