#pragma once

#include <utility>
#include <vector>

#include <gpuvitals/record/process_tree.hpp>

namespace gpuvitals::cli {

/// Says when to walk the job's tree again. Every thread has its own list of children, so that is
/// the costly part. It is skipped if the PIDs given out since the last look all went to strangers.
class census {
 public:
  bool is_due(detail::timestamp time, detail::timestamp age, const std::vector<int>& members) {
    using detail::second;
    const bool starting = age <= second;
    if (!starting && time < looked_ + second) return false;
    looked_ = time;
    const int before = std::exchange(newest_, newest_pid());
    bool changed = starting || time > walked_ + 30 * second || newest_ <= 0 || newest_ < before ||
                   newest_ - before > 200;
    for (int pid = before + 1; !changed && pid <= newest_; ++pid) {
      const auto state = detail::read_process(pid);
      changed = state && (state->parent == ::getpid() || detail::contains(members, state->parent));
    }
    if (changed) walked_ = time;
    return changed;
  }

 private:
  /// The PID that the system gave out last.
  static int newest_pid() {
    const std::string load = detail::read_file("/proc/loadavg").value_or("");
    return detail::parse_number<int>(detail::trimmed(load.substr(load.rfind(' ') + 1))).value_or(0);
  }

  int newest_ = 0;
  detail::timestamp looked_ = 0, walked_ = 0;
};

}  // namespace gpuvitals::cli
