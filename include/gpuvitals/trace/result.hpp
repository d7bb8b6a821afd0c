#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpuvitals {

/// Which way a metric improves.
enum class better { lower, higher };

/// A metric's value in one run. Without a value, `reason` says why it is unmeasured.
struct measurement {
  std::string name{};
  std::optional<double> value{};
  std::string unit{};
  gpuvitals::better better = gpuvitals::better::lower;
  std::string source{};
  std::string reason{};
  std::vector<double> samples{};  ///< the value over successive parts of the run
};

enum class relation { at_most, at_least };

/// A limit on a metric, as made by `utilization >= 80_pct`.
struct check {
  std::string metric{};
  relation needs = relation::at_most;
  double limit = 0;
  std::string unit{};
};

/// A check, tried. It fails if the metric is unmeasured or the limit impossible; see `reason`.
struct check_result : check {
  bool passed = false;
  std::optional<double> value{};
  std::string reason{};
  std::string role = "expect";  ///< or "symptom", in a faulty run
};

enum class certainty { possible, likely, certain };

/// Why a run went wrong.
struct finding {
  std::string cause{};
  gpuvitals::certainty certainty = gpuvitals::certainty::possible;
  std::string evidence{};
  std::string fix{};
  std::optional<double> at{};               ///< seconds into the timeline at which it began
  std::optional<double> time_lost{};        ///< seconds
  std::optional<double> cured_step_time{};  ///< an estimate, in seconds, of step_time once fixed
};

enum class status { passed, failed, skipped, error };

/// Names with values, in the order given.
using named_values = std::vector<std::pair<std::string, std::string>>;

namespace detail {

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

/// All launches of one kernel.
struct kernel_total {
  std::string name{};
  double seconds = 0;
  std::int64_t count = 0;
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
  std::optional<dataset_summary> dataset{};
  std::vector<kernel_total> kernels{};  ///< a profile's longest
  std::vector<std::string> remarks{};   ///< on how a file was read
  std::string next{};                   ///< what to capture, where a file shows too little
};

}  // namespace detail

/// All that is known of one run, once judged.
struct result {
  std::string name{};
  gpuvitals::status status = gpuvitals::status::passed;
  std::string reason{};       ///< why it was skipped, is an error, or failed beyond its checks
  std::string device{};       ///< "host", "cuda:0" or "stand-in"
  std::string device_name{};  ///< the model
  named_values parameters{};
  std::vector<measurement> metrics{};
  std::vector<check_result> checks{};
  std::vector<finding> findings{};
  std::vector<double> epochs{};             ///< seconds
  std::vector<std::string> disturbances{};  ///< what else was going on; empty for a quiet run
  named_values software{};                  ///< versions: driver, cuda, cudnn
  detail::run_internals internals{};        ///< only for printing and storing; may change

  [[nodiscard]] bool passed() const { return status == gpuvitals::status::passed; }
  explicit operator bool() const { return passed(); }

  /// The measurement of that name, or null.
  [[nodiscard]] const measurement* find(std::string_view metric) const {
    for (const measurement& m : metrics) {
      if (m.name == metric) return &m;
    }
    return nullptr;
  }
};

namespace detail {

constexpr const char* name_of(status outcome) {
  switch (outcome) {
    case status::passed:
      return "passed";
    case status::failed:
      return "failed";
    case status::skipped:
      return "skipped";
    default:
      return "error";
  }
}

constexpr const char* name_of(certainty level) {
  if (level == certainty::certain) return "certain";
  return level == certainty::likely ? "likely" : "possible";
}

constexpr const char* name_of(better direction) {
  return direction == better::lower ? "lower" : "higher";
}

constexpr const char* name_of(relation needs) { return needs == relation::at_most ? "<=" : ">="; }

inline const std::string* find_value(const named_values& values, std::string_view name) {
  for (const auto& [key, value] : values) {
    if (key == name) return &value;
  }
  return nullptr;
}

inline void set_value(named_values& values, std::string_view name, std::string value) {
  for (auto& entry : values) {
    if (entry.first == name) {
      entry.second = std::move(value);
      return;
    }
  }
  values.emplace_back(name, std::move(value));
}

/// The exit codes of every program.
inline constexpr int exit_fine = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_error = 2;
inline constexpr int exit_skipped = 77;

}  // namespace detail
}  // namespace gpuvitals
