#pragma once

// A folder of runs, as series in time. Only the figures are kept, so that years of it fit.

#include <map>
#include <string>
#include <vector>

#include "../results/settings.hpp"

namespace gpuvitals::cli {

/// Files are known by their place in `history::files`.
struct stored_file {
  std::string path{};
  std::optional<double> time{};
  std::string commit{};
  std::string machine{};
};

/// What a run recorded beside its figures.
struct circumstances {
  std::vector<finding> findings{};
  named_values software{};
  std::optional<double> clock{};  ///< the GPU's, in MHz
  std::vector<std::string> disturbances{};
};

/// One point for each file. Repetitions within a file count as their median.
struct metric_series {
  struct point {
    std::size_t file;
    double value;
  };
  std::string metric{};
  std::string unit{};
  tolerance judged{};
  std::vector<point> points{};

  [[nodiscard]] std::vector<double> values() const;
};

/// One benchmark on one machine, with one device and one set of parameters.
struct benchmark_history {
  std::string machine{};
  std::string name{};
  std::string setup{};
  std::string device{};
  std::vector<metric_series> metrics{};
  std::map<std::size_t, circumstances> recorded{};  ///< by file, where there are any
  std::size_t first_file = 0;
  std::size_t last_file = 0;
  bool superseded = false;  ///< it has since been run with other parameters
};

/// How a benchmark's last run on a machine ended.
struct last_run {
  std::string machine{};
  std::string name{};
  std::string device{};
  std::size_t file = 0;
  gpuvitals::status status = gpuvitals::status::passed;
  std::string reason{};
  std::string cause{};

  [[nodiscard]] bool broke() const {
    return status == gpuvitals::status::failed || status == gpuvitals::status::error;
  }
};

struct history {
  std::vector<stored_file> files{};  ///< in time order
  std::vector<benchmark_history> benchmarks{};
  std::vector<last_run> last_runs{};
  std::vector<std::string> left_out{};  ///< each with its path and the cause
  bool has_newer_format = false;
  std::size_t excluded = 0;
};

/// `machines` is a pattern. Throws if no file can be used.
history read_history(const std::string& folder, const settings& wanted,
                     const std::string& machines);

}  // namespace gpuvitals::cli
