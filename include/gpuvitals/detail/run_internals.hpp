#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "../location.hpp"
#include "named_values.hpp"

namespace gpuvitals::detail {

/// Enough to draw a run: equal buckets, empty where a quantity is unmeasured.
struct run_timeline {
  using row = std::vector<std::optional<double>>;
  double bucket_seconds = 0;
  row busy{};         ///< percent
  row input_wait{};   ///< percent
  row memory{};       ///< device bytes
  row host_memory{};  ///< anonymous bytes of the largest process
  std::vector<double> epoch_starts{};
};

struct gpu_summary {
  int index = 0;
  std::string name{};
  std::optional<double> memory_total{};
  std::optional<double> memory_used{};  ///< peak
  std::optional<double> utilization{};  ///< mean, like the clock and power
  std::optional<double> sm_clock{};
  std::optional<double> power{};
  std::optional<double> temperature{};  ///< peak
  std::vector<std::string> throttle_reasons{};
  bool steady = false;  ///< the means leave out start-up and warm-up
};

/// A process that holds a device.
struct holder {
  int device = 0;  ///< -1 for a process that was left behind, and holds none
  int pid = 0;
  std::string name{};
  std::optional<double> memory{};
  bool of_job = false;    ///< started by the run
  bool graphics = false;  ///< a desktop process, with no compute context
  bool orphan = false;    ///< its parent has exited
};

/// A row of a run's table of kernels, or of its waits, allocations and copies by place. Figures
/// are the means for a steady step, or without steps the run's totals.
struct activity_row {
  location_kind kind = location_kind::kernel;
  std::string name{};
  source_line place{};
  source_line caller{};
  double calls = 0;
  double seconds = 0;
  double uploaded = 0;
  double downloaded = 0;
  std::vector<double> samples{};  ///< a kernel's seconds over successive parts of the run
  std::int64_t blocks = 0;        ///< of a kernel's last launch; 0 if unknown
  std::int64_t threads = 0;
  bool collective = false;
  bool rest = false;             ///< the sum of those of its kind that the table has no room for
  std::int64_t total_calls = 0;  ///< over the whole run
  double total_seconds = 0;
};

/// One of the ranks that a watched launcher started on this machine. Shares are in percent.
struct rank_summary {
  int rank = 0;
  int pid = 0;
  std::optional<double> step_time{};
  std::optional<double> run_time{};
  std::optional<double> utilization{};  ///< of its cards
  std::optional<double> input_wait{};
  std::optional<double> rank_wait{};  ///< in collectives
  std::optional<double> cpu_active{};
  std::optional<double> cpu_wait{};
  std::optional<double> peak_host_memory{};
};

struct dataset_summary {
  std::int64_t samples = 0;
  std::optional<double> mean{};
  named_values details{};
};

/// The parts of a result that are promised as JSON, and not as C++.
struct run_internals {
  run_timeline timeline{};
  std::vector<gpu_summary> gpus{};
  std::vector<holder> processes{};
  std::vector<rank_summary> ranks{};
  std::optional<dataset_summary> dataset{};
  std::vector<activity_row> activities{};  ///< by kind, the largest first
  std::vector<std::string> remarks{};      ///< on how a file was read
  std::string next{};                      ///< what to capture, where a file shows too little
  bool probed_in_cpp = false;              ///< so advice may name the library's calls
  bool probed_in_python = false;
  std::string former_name{};  ///< what earlier versions called this run, if not its name
};

}  // namespace gpuvitals::detail
