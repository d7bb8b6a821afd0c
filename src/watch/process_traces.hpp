#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include <gpuvitals/detail/trace/trace.hpp>

namespace gpuvitals::detail::tool {

struct process_trace {
  int pid = 0;
  std::string name{};
  bool has_steps = false;
  trace run{};
  trace readings{};  ///< of its allocator and its pinned memory, on the machine's clock
};

/// A small trace for each process of a job, with its own steps, work and memory. Among the steps of
/// all, one process's leak seems to stop whenever another runs.
class process_traces {
 public:
  static constexpr std::size_t most = 64;

  /// The process has begun to work. Those after the first `most` get no trace.
  void begin(std::uint32_t process, int pid, const std::string& name);

  /// Null unless the process has one.
  process_trace* find(std::uint32_t process);

  /// Of `more_steps`, which are not among its `own` spans, the process gets those that it worked
  /// in.
  void add(std::uint32_t process, std::span<const span> own, std::span<const span> more_steps);

  /// Those that have steps.
  [[nodiscard]] std::vector<process_trace> take_stepped();

  [[nodiscard]] bool all_have_steps() const;
  [[nodiscard]] bool left_some_out() const { return left_some_out_; }

 private:
  std::map<std::uint32_t, process_trace> all_;
  bool left_some_out_ = false;
};

}  // namespace gpuvitals::detail::tool
