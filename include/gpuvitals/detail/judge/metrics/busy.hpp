#pragma once

#include "../measuring.hpp"
#include "../sampled_load.hpp"

namespace gpuvitals::detail {

inline measurement measure_utilization(const analysis& job) {
  const run_facts& facts = job.run.facts;
  if (job.steps == 0 && !facts.whole_run) return without_steps(job);
  const auto busy = [](const analysis& of, const slice& part) { return of.utilization(part); };
  if (job.saw_device()) return with_samples(job, busy(job, job.steady), busy);
  // The driver averages over up to a second, so a shorter window says nothing of this run.
  // It also counts only kernels, so it cannot stand in for work that a timeline has missed.
  const auto sampled = job.missed_work() ? std::nullopt : sampled_utilization(job);
  if (sampled && (facts.cards_only || job.steady.length() >= second))
    return measured(sampled->mean, "nvml");
  std::string why = facts.why_no_busy;
  if (why.empty() && job.watched()) why = "there is no device timeline without `watch --kernels`";
  if (why.empty()) why = "no device timeline; give the recorder a cuda::timeline or a host::device";
  if (sampled) why += ", and the run is too short for NVML's samples";
  return unmeasured(job, {.usual = why, .in_files = !facts.why_no_busy.empty()});
}

inline measurement measure_busy_time(const analysis& job) {
  measurement share = measure_utilization(job);
  if (!share.value) return share;
  if (job.saw_device()) return measured(job.seconds_of(job.steady, &slice::busy), time_source(job));
  if (job.run.facts.cards_only)
    return {.reason = "the samples are not tied to the job's own window"};
  return measured(*share.value / 100 * to_seconds(job.steady.length()), "nvml");
}

inline measurement measure_input_wait(const analysis& job) {
  const run_facts& facts = job.run.facts;
  if (job.steps == 0 && !facts.whole_run) return without_steps(job);
  if (job.missed_work()) return unmeasured(job, {.usual = facts.why_no_busy});
  if (!facts.input_probed) {
    return unmeasured(
        job,
        {.usual = "no wait was marked; use run.wait_for_input()",
         .in_watch =
             job.steps_were_read() || job.steps == 0
                 ? hidden_from_outside
                 : "the loop has no loader that the hook knows, and "
                   "was never seen waiting for one; a limit on step_time names what takes the time",
         .in_python = "the hook saw no wait for a batch; mark it `with vitals.input_wait():`"});
  }
  const auto waiting = [](const analysis& of, const slice& part) {
    return of.share(part, &slice::idle_for_input);
  };
  return with_samples(job, waiting(job, job.steady), waiting);
}

}  // namespace gpuvitals::detail
