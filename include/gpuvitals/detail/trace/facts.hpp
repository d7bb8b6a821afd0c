#pragma once

// What is known of a run as a whole, and of how it was recorded.

#include <cstdint>
#include <optional>
#include <string>

#include "driver_remedy.hpp"

namespace gpuvitals::detail {

/// Who made a trace.
enum class origin : std::uint8_t {
  probes,   ///< the recorder inside the job
  watch,    ///< a monitor, with no probe in the job
  profile,  ///< a reader of trace events
  text,     ///< a reader of logs and of nvidia-smi's output
};

/// Where the spans of device work come from.
enum class busy_source : std::uint8_t {
  none,       ///< the device's work was not recorded, which is not the same as there being none
  withdrawn,  ///< the spans turned out to leave work out
  cupti,
  events,  ///< an upper bound
  stream,  ///< of the host device
  profile,
  exported,  ///< a trace that save_chrome_trace() wrote
};

/// Where gauge::job_memory comes from.
enum class memory_source : std::uint8_t { allocator, nvml, nvml_device_wide, proc };

enum class step_source : std::uint8_t {
  probes,
  hook,     ///< in a Python job: a trainer's steps, an optimizer's updates or a loader's batches
  calls,    ///< the same hook's calls of a model, between which a server may just be idle
  profile,  ///< its own marks
  log,      ///< which has only averages over steps
  nvtx,
  annotations,  ///< ranges in a PyTorch profile
  loader,       ///< from one wait for a batch to the next
  launches,     ///< their repetition, which does not show where in the loop a step begins
};

/// What a log counts.
enum class step_unit : std::uint8_t { step, sample, epoch };

enum class framework : std::uint8_t { unknown, pytorch, tensorflow, jax, keras };

/// How far a job was when it was judged. Only a monitor knows.
enum class job_fate : std::uint8_t {
  unknown,
  running,
  returned,
  failed,     ///< by an error or a signal
  bus_error,  ///< it or a worker died of SIGBUS
  timed_out,  ///< it was ended for taking too long
};

/// A member that has its default value is not known.
struct run_facts {
  origin recorded_by = origin::probes;
  std::string device{};       ///< "host", "cuda:0" or "stand-in"
  std::string device_name{};  ///< the model
  bool on_host = false;       ///< the device is the host device
  busy_source busy_from = busy_source::none;
  std::string why_no_busy{};
  std::string why_no_counts{};  ///< some device work has no span, so its counts would be low
  std::string why_no_bytes{};   ///< the same of copies alone, or of their sizes
  memory_source memory_from = memory_source::allocator;
  std::string why_no_memory{};
  step_source steps_from = step_source::probes;
  std::string why_no_steps{};
  std::int64_t untimed_steps = 0;  ///< a log counted them before its first slice
  step_unit counted = step_unit::step;
  framework written_in = framework::unknown;
  bool probed_in_python = false;  ///< by its package, so advice names that package's calls
  bool calls_recorded = false;    ///< the job's waits and allocations are among the spans
  bool input_probed = false;      ///< waits for input are marked
  bool input_sampled = false;  ///< some only by samples of the stack, so single steps are not exact
  bool whole_run = false;      ///< busy time covers all that was recorded: there is no warm-up
  /// The device gauges were read by a tool that knew nothing of the job, on a clock of their own.
  bool cards_only = false;
  bool untimed = false;  ///< those readings had no times, and were placed a second apart
  int mpi_process = 0;   ///< the PID of the job's process that loaded MPI
  int machine_cpus = 0;
  bool opened_no_gpu = false;                  ///< though the machine has one
  bool earlier_fit = false;                    ///< the same processes went on to train again
  std::optional<std::string> out_of_memory{};  ///< the fatal error's text
  std::optional<std::string> driver_fault{};   ///< what the driver said
  std::string why_no_cupti{};
  driver_problem driver_fault_kind = driver_problem::other;
  job_fate fate = job_fate::unknown;
  std::string misuse{};  ///< why this trace cannot be judged

  /// Calls `visit` with a pointer to each member.
  template <class Visit>
  static void each_member(const Visit& visit) {
    using self = run_facts;
    [&](auto... members) { (visit(members), ...); }(
        &self::device, &self::device_name, &self::on_host, &self::busy_from, &self::why_no_busy,
        &self::memory_from, &self::why_no_memory, &self::steps_from, &self::counted,
        &self::written_in, &self::calls_recorded, &self::input_probed, &self::whole_run,
        &self::cards_only, &self::untimed, &self::mpi_process, &self::out_of_memory,
        &self::driver_fault, &self::why_no_counts, &self::why_no_bytes, &self::misuse,
        &self::why_no_cupti, &self::recorded_by, &self::why_no_steps, &self::machine_cpus,
        &self::opened_no_gpu, &self::earlier_fit, &self::driver_fault_kind, &self::fate,
        &self::input_sampled, &self::probed_in_python, &self::untimed_steps);
  }

  /// Takes all that `later` knows.
  void update(const run_facts& later) {
    const run_facts unknown;
    each_member([&](auto member) {
      if (later.*member != unknown.*member) this->*member = later.*member;
    });
  }
};

constexpr const char* name_of(busy_source source) {
  constexpr const char* names[]{"", "", "cupti", "events", "stream", "profile", "export"};
  return names[static_cast<int>(source)];
}

constexpr const char* name_of(memory_source source) {
  constexpr const char* names[]{"allocator", "nvml", "nvml-device-wide", "proc"};
  return names[static_cast<int>(source)];
}

constexpr const char* name_of(step_source source) {
  constexpr const char* names[]{"probes", "hook",        "calls",  "profile", "log",
                                "nvtx",   "annotations", "loader", "launches"};
  return names[static_cast<int>(source)];
}

constexpr const char* name_of(step_unit unit) {
  constexpr const char* names[]{"step", "sample", "epoch"};
  return names[static_cast<int>(unit)];
}

}  // namespace gpuvitals::detail
