#pragma once

#include <functional>
#include <string>
#include <vector>

#include <gpuvitals/result.hpp>

namespace gpuvitals::detail::tool {

/// A job that has ended well, and is yet to be judged.
struct ended_job {
  /// The lines of calls take `addr2line`, and longer than all the rest.
  std::function<result(const std::vector<check>& limits, bool with_lines)> judge;
  std::string why_no_gpu{};  ///< empty on a machine that has one
  bool may_have_used_cuda = false;
};

struct watch_options {
  std::vector<std::string> command{};
  int pid = 0;                        ///< a running process, in place of a command
  double duration = 0;                ///< seconds for which that process is watched
  double grace = 0;                   ///< seconds that workers get to leave after the job
  std::string name{};                 ///< empty for the job's default name
  std::vector<std::string> limits{};  ///< such as "utilization>=80%"
  std::string folder{};               ///< for the result; empty for none
  bool quiet = false;
  bool kernels = false;          ///< record inside the job too, through CUDA's injection
  bool hook = false;             ///< and in its Python processes
  std::string step_pattern{};    ///< for a line that ends a step; empty for none
  bool fail_on_finding = false;  ///< on one that is more than a guess

  /// Takes the place of the report, and gives our exit code. No steps are then looked for, so the
  /// counts are totals. It is not called for a job that failed.
  std::function<int(const ended_job&)> judge_totals{};
};

/// Throws if one is no limit on what `watch` measures, or they cannot all be kept.
std::vector<check> parse_watch_limits(const std::vector<std::string>& texts);

/// Watches a job and reports on standard error. Returns the job's exit code, or ours if that is 0,
/// and dies of the signal that ended the job. Bad options throw before anything runs.
int watch_job(const watch_options& options);

}  // namespace gpuvitals::detail::tool
