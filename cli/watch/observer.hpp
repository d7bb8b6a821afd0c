#pragma once

#include <memory>
#include <string>
#include <vector>

#include <gpuvitals/record/process_sampler.hpp>

#include "read/training_log.hpp"

namespace gpuvitals::cli {

/// A process that outlived the job.
struct survivor {
  int pid = 0;
  std::string name{};
  double host_memory = 0;  ///< anonymous, of which a forked worker shares much with its siblings
  bool stopped = false;
};

/// Reads `--expect`. Throws on a limit that is malformed or that no run could keep.
std::vector<check> parse_watch_limits(const std::vector<std::string>& texts);

/// Gathers what can be seen of a job from outside, in bounded memory, and judges it.
class observer {
 public:
  /// Notes the level from which the cards start. `running` are the processes of a job under way.
  explicit observer(const std::vector<int>& running);

  /// Reads the job's output.
  void read(std::string_view output, detail::timestamp arrival) { log_.feed(output, arrival); }
  void finish_reading() { log_.finish(); }

  /// Takes one sample, and drops from `members` those that have ended.
  void sample(detail::timestamp time, std::vector<int>& members);

  /// Looks at which libraries the processes have loaded, for the framework and for MPI.
  void identify(const std::vector<int>& members);

  /// Notes what the processes that outlived the job hold.
  void note_survivors(const std::vector<int>& pids);

  /// A result for each fit() so far, and at least one. None has a name or a check yet.
  [[nodiscard]] std::vector<result> results();

  detail::trace sampled;

 private:
  void forget_departed();
  void hide_unused_cards(detail::trace& into);

  detail::process_sampler processes_{/*job_has_probes=*/false};
  std::unique_ptr<detail::sampler> cards_;
  training_log log_;
  std::vector<int> members_;
  std::vector<survivor> survivors_;
  std::string framework_;
  bool attached_;
};

}  // namespace gpuvitals::cli
