#pragma once

#include <cstdint>

namespace gpuvitals::detail {

/// What a series measures. Sizes are bytes and times seconds; a "total" only ever rises.
enum class gauge : std::uint8_t {
  // Of a device, from its driver.
  device_utilization,  ///< percent
  device_memory,       ///< in use by everyone
  sm_clock,            ///< MHz
  power,               ///< watts
  temperature,         ///< Celsius
  sm_active,           ///< percent of its multiprocessors that had work
  tensor_active,       ///< percent of its tensor cores' cycles
  memory_active,       ///< percent of its memory's bandwidth
  // Of a device, from the driver's or the kernel's list of who holds it.
  job_memory,  ///< held by the job's processes together
  // Of a device, from the calls that the recorder has seen.
  allocated,      ///< and not yet freed
  unknown_frees,  ///< total, of memory that was allocated before the recorder
  // Of a device, from the job's own allocator.
  pool_used,
  pool_reserved,
  pool_limit,
  pool_refused,  ///< the size of a request for which there was no room
  // Of a process.
  anonymous_memory,
  heap_used,       ///< handed out by malloc, which only the process itself can see
  heap_kept,       ///< the same as a step ends, so without that step's temporaries
  pinned_memory,   ///< from the calls that the recorder has seen; its pages are not anonymous
  cpu_time,        ///< total
  work_time,       ///< total, cpu_time without the recorder's own and without spinning in waits
  user_time,       ///< total, the part of cpu_time outside the kernel
  run_queue_wait,  ///< total, of its main thread
  disk_wait,       ///< total, estimated from how often a thread was found blocked
  // Of a Python process. Each is a total, read as a pause begins and as it ends.
  collection_time,
  checkpoint_time,
  compilation_time,
  evaluation_time,
  // Of a rank's process, if it uses Gloo.
  collective_wait,     ///< total, estimated from how often a collective was found under way
  collective_pending,  ///< for how long the present one has not moved
  // Of the host device's thread.
  stream_queue_wait,  ///< total
  // Of the job's processes together.
  bytes_read,         ///< total, page cache included
  disk_bytes,         ///< total, from storage
  disk_written,       ///< total, for storage
  write_time,         ///< total, estimated from how often they were found writing or flushing
  major_faults,       ///< total
  processes_started,  ///< total
  swapped_memory,
  threads,
  allowed_cpus,  ///< of the process that may use the fewest
  // Of the job's container.
  cpu_quota,           ///< in CPUs
  quota_periods,       ///< total, of those in which anything ran
  throttled_periods,   ///< total, of those in which the quota ran out
  throttled_time,      ///< total, summed over CPUs
  shared_memory_used,  ///< of /dev/shm
  shared_memory_size,
  // Of the job's loader.
  loader_decoded,    ///< total
  loader_delivered,  ///< total, counted as stored, before any conversion
  loader_cache,      ///< held now
};

constexpr const char* name_of(gauge what) {
  constexpr const char* names[]{
      "device_utilization", "device_memory",      "sm_clock",          "power",
      "temperature",        "sm_active",          "tensor_active",     "memory_active",
      "job_memory",         "allocated",          "unknown_frees",     "pool_used",
      "pool_reserved",      "pool_limit",         "pool_refused",      "anonymous_memory",
      "heap_used",          "heap_kept",          "pinned_memory",     "cpu_time",
      "work_time",          "user_time",          "run_queue_wait",    "disk_wait",
      "collection_time",    "checkpoint_time",    "compilation_time",  "evaluation_time",
      "collective_wait",    "collective_pending", "stream_queue_wait", "bytes_read",
      "disk_bytes",         "disk_written",       "write_time",        "major_faults",
      "processes_started",  "swapped_memory",     "threads",           "allowed_cpus",
      "cpu_quota",          "quota_periods",      "throttled_periods", "throttled_time",
      "shared_memory_used", "shared_memory_size", "loader_decoded",    "loader_delivered",
      "loader_cache"};
  static_assert(sizeof names / sizeof *names == static_cast<int>(gauge::loader_cache) + 1);
  return names[static_cast<int>(what)];
}

}  // namespace gpuvitals::detail
