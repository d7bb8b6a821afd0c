#pragma once

#include <string>
#include <vector>

namespace gpuvitals::cli {

struct ending {
  bool timed_out = false;
  int wait_status = 0;
  double seconds = 0;
  std::string output{};  ///< standard output
  std::string errors{};

  /// Such as "exited with code 3: the last line that it printed".
  [[nodiscard]] std::string describe() const;
};

/// Runs a command without a shell, in a process group that is ended after `timeout` seconds.
/// Its output goes through files in `scratch`, so that nothing it leaves behind can hold us up.
/// Throws `interrupted`, once the child is gone, if this program was told to stop.
ending run_child(std::vector<std::string> command, const std::string& scratch, double timeout);

/// Seconds on a clock that only goes forward.
double clock_seconds();

}  // namespace gpuvitals::cli
