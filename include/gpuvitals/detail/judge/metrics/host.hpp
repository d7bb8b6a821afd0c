#pragma once

// The job's processes, as /proc shows them.

#include "../measuring.hpp"
#include "../totals.hpp"

namespace gpuvitals::detail {

/// How fast one process's total of seconds rose while it lived in the steady state, in percent.
inline std::optional<double> process_share(const analysis& job, gauge what, int pid) {
  const series* total = job.run.find(what, pid);
  const point* last = total != nullptr ? total->at(job.steady.end) : nullptr;
  if (last == nullptr) return std::nullopt;
  const point* first = total->at(job.steady.begin);
  if (first == nullptr) first = total->points.data();
  // CPU time is counted in hundredths of a second.
  if (last->time - first->time < second / 2) return std::nullopt;
  return 100 * (last->last - first->last) / to_seconds(last->time - first->time);
}

/// The process that holds the GPU, or is the MPI rank. Otherwise that which used the most CPU time.
inline int trainer_of(const analysis& job) {
  if (job.run.holders) {
    for (const holder& process : *job.run.holders) {
      if (process.of_job) return process.pid;
    }
  }
  if (job.run.facts.mpi_process != 0) return job.run.facts.mpi_process;
  int busiest = 0;
  double most = -1;
  for (const series* cpu : job.run.all(gauge::cpu_time)) {
    if (cpu->points.back().last <= most || !process_share(job, gauge::cpu_time, cpu->subject))
      continue;
    most = cpu->points.back().last;
    busiest = cpu->subject;
  }
  return busiest;
}

/// Running or ready to, in percent.
inline double activity_of(const analysis& job, int pid) {
  return std::min(100.0, process_share(job, gauge::cpu_time, pid).value_or(0) +
                             process_share(job, gauge::run_queue_wait, pid).value_or(0));
}

inline measurement from_proc(std::optional<double> value) {
  return value ? measured(*value, "proc")
               : measurement{.reason = "the job was too short to sample"};
}

inline measurement measure_run_time(const analysis& job) {
  const series* seen = job.run.find(gauge::threads, 0);
  if (seen == nullptr) return from_proc({});
  return from_proc(to_seconds(seen->points.back().time - seen->points.front().time));
}

inline measurement measure_peak_host_memory(const analysis& job) {
  std::optional<double> largest;
  for (const series* memory : job.run.all(gauge::anonymous_memory)) {
    largest = std::max(largest.value_or(0), memory->overall().high);
  }
  return from_proc(largest);
}

inline measurement measure_cpu_active(const analysis& job) {
  const int trainer = trainer_of(job);
  if (trainer == 0 || !process_share(job, gauge::cpu_time, trainer)) return from_proc({});
  return from_proc(activity_of(job, trainer));
}

inline measurement measure_cpu_wait(const analysis& job) {
  return from_proc(process_share(job, gauge::run_queue_wait, trainer_of(job)));
}

/// From this percentage of waiting for a CPU, a run is disturbed.
inline constexpr double crowded_percent = 25;

template <gauge Total>
measurement measure_reads(const analysis& job) {
  const auto read = rise_during(job.run, Total, job.steady);
  if (read || !measure_run_time(job).value) return from_proc(read);
  return {.reason = "the system does not show the job's reads"};
}

}  // namespace gpuvitals::detail
