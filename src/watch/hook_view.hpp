#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "inside/report.hpp"

namespace gpuvitals::detail::tool {

/// Gathers what the Python hook reports, in bounded memory. The steps are those of one process at
/// a time: the ranks of a job all take the same ones.
class hook_view {
 public:
  void take(const inside::process_status& status, const trace& part);

  /// Whether any process has reported anything.
  [[nodiscard]] bool was_heard() const { return heard_; }

  /// A trace for each loop that the hook has found. Only the last `most` have their steps.
  [[nodiscard]] std::vector<trace> fits(std::size_t most) const;

  /// All that is not tied to one loop: pauses, stacks, variables and packages.
  [[nodiscard]] const trace& notes() const { return notes_; }

  /// What the allocator of the process with the steps has reported.
  [[nodiscard]] const trace& allocator() const { return allocator_; }

 private:
  struct loop {
    loop_start start{};
    int pid = 0;
    std::int64_t steps = 0;
    timestamp last_step = 0;
    trace run{};
  };

  void begin_loop(const inside::process_status& from, loop_start start);
  void add_span(const inside::process_status& from, const span& reported);
  void add_readings(int pid, const trace& part);

  std::deque<loop> loops_;
  trace notes_, allocator_;
  bool heard_ = false, leader_ended_ = false;
};

}  // namespace gpuvitals::detail::tool
