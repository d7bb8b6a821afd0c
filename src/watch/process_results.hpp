#pragma once

#include <vector>

#include <gpuvitals/result.hpp>

#include "inside_view.hpp"

namespace gpuvitals::detail::tool {

/// The processes of a job, each judged by its own steps.
class process_results {
 public:
  /// Takes the processes' traces out of `inside`.
  process_results(const trace& outside, bool only_fit, inside_record& inside,
                  const std::vector<check>& limits);

  /// Gives the job's result the highest counts and growth of any process, and tries its limits
  /// again. `has_their_steps` if its times are those of the processes' steps too.
  void correct(result& run, bool has_their_steps) const;

 private:
  /// The process in which the metric is highest. Null if none has it.
  [[nodiscard]] const result* highest(std::string_view metric) const;

  void take_highest(result& run) const;
  void take_leak(result& run, std::string_view cause, std::string_view metric) const;
  void take_slowdown(result& run) const;

  std::vector<check> limits_;
  step_source steps_from_;
  bool cover_job_;
  std::vector<result> all_;
};

}  // namespace gpuvitals::detail::tool
