#pragma once

#include "../cure.hpp"
#include "../sampled_load.hpp"
#include "../totals.hpp"

namespace gpuvitals::detail {

inline constexpr framework_advice slow_storage_advice{
    .pytorch = "read shards in order through an `IterableDataset`, with more `num_workers`.",
    .tensorflow =
        "read TFRecord shards with `interleave(..., "
        "num_parallel_calls=tf.data.AUTOTUNE)`, and `cache()` what fits."};

/// Reading from a disk is no fault. It is one when the loop is held up and the readers are
/// blocked or in the kernel, where a loader that is slow at decoding would be running its own code.
inline std::optional<finding> find_slow_storage(const analysis& job) {
  const auto& slowed = job.slowed;
  const bool cliff = job.fell_off_cliff();
  const slice& window = cliff ? slowed->slowest : job.steady;
  const double length = to_seconds(window.length());
  const double from_disk = rise_during(job.run, gauge::disk_bytes, window).value_or(0);
  if (from_disk < mebi || length <= 0) return std::nullopt;
  const double blocked = 100 * largest_rise(job.run, gauge::disk_wait, window) / length;
  const double running = 100 * largest_rise(job.run, gauge::cpu_time, window) / length;

  finding found{
      .fix = advise(job,
                    "keep the data in memory or on a local SSD, or read it in large sequential "
                    "shards with several readers.",
                    slow_storage_advice),
      .at = job.offset(cliff ? slowed->cliff->begin : window.begin)};
  if (job.run.facts.input_probed) {
    const double waiting = job.share(window, &slice::idle_for_input);
    const double all_read = rise_during(job.run, gauge::bytes_read, window).value_or(0);
    // The host device's own work is CPU time too.
    const double computing =
        job.run.facts.busy_from == busy_source::stream ? job.share(window, &slice::busy) : 0;
    // Small reads from a fast disk keep a core busy too, but in the kernel. Where that part is not
    // recorded, all of the CPU time may have been decoding.
    const gauge own_code =
        job.run.all(gauge::user_time).empty() ? gauge::cpu_time : gauge::user_time;
    const double decoding = 100 * largest_rise(job.run, own_code, window) / length - computing;
    const bool only_reads = decoding < 0.75 * waiting && from_disk >= all_read / 4;
    if (waiting < 20 || (blocked < 25 && !only_reads)) return std::nullopt;
    found.certainty = blocked >= 25 && waiting >= 50 ? certainty::certain : certainty::likely;
    found.evidence = "The loop waited for input for " + percent_text(waiting) + " of the time. ";
    found.time_lost = job.seconds_of(job.steady, &slice::idle_for_input);
    found.cured_step_time = cured_pace(job, window, &slice::idle_for_input);
  } else {
    // Without steps the window includes the start, when any program is loaded from disk.
    if (blocked < 30 || length < (job.steps > 0 ? 1 : 30)) return std::nullopt;
    const auto busy = sampled_utilization(job);
    if (!cliff && busy && busy->busiest >= 70) return std::nullopt;
    const bool held_up = cliff || busy || running < 70;
    found.certainty = held_up && job.steps > 0 ? certainty::likely : certainty::possible;
  }
  found.evidence += bytes_text(from_disk) + " came from the disk, not the page cache, at " +
                    bytes_text(from_disk / length) + "/s. A reader was blocked for " +
                    percent_text(blocked) + " of the time, and the busiest process used " +
                    percent_text(running) + " of a core.";
  return found;
}

}  // namespace gpuvitals::detail
