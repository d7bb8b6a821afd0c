#pragma once

#include <functional>
#include <gpuvitals/gpuvitals.hpp>
#include <gpuvitals/workload/workload.hpp>
#include <memory>
#include <string>

namespace catalogue {

namespace gv = gpuvitals;
using namespace gv::literals;

/// The mean loss of the last tenth of the steps, and that over the first tenth's.
inline constexpr gv::metric<> loss{"loss"};
inline constexpr gv::metric<gv::ratio> loss_ratio{"loss_ratio"};

/// What a scenario adds to each step. It may set the loader's cache budget.
struct step_context {
  gv::workload::network& net;
  gv::bytes data_size;  ///< decoded
  std::function<void(gv::bytes)> set_cache_budget;
};
using step_hook = std::function<void(const step_context&)>;

/// The job of every built-in scenario: the conv net, trained from an HDF5 file.
struct training {
  int epochs = 4;
  int steps = 64;
  gv::data::loader_options loader{.workers = 1, .cache = 256_MiB};
  gv::pool_policy pool{};
  bool soft_placement = false;
  bool chunk_per_sample = false;  ///< of the generated file
  int chunk_multiple = 1;         ///< the same samples, in chunks this many times `chunk`
  /// The fault needs a loader that is slow without its cache; it is skipped on data that is not.
  bool needs_costly_chunks = false;
  gv::workload::side_input side_input{};

  // Fitted to the device by size(), unless they are set.
  int filters = 0;          ///< so that a step takes 2 to 4 ms
  int chunk = 0;            ///< samples, so that a batch with no cache costs about 30 steps
  int fallback_pieces = 0;  ///< so that a step with soft placement costs about 60 steps

  void operator()(gv::run_context& context) const;

  void size(gv::run_context& context);

  /// The least time that a step of the sized net takes on its own.
  [[nodiscard]] double step_seconds(const gv::run_context& context) const;

  /// Opens one of the run's devices with this job's pool.
  [[nodiscard]] std::unique_ptr<gv::workload::engine> open(gv::run_context& context,
                                                           int index = 0) const;

  /// Trains to the last epoch, or until five seconds have gone into slow steps.
  void train(gv::run_context& context, gv::workload::engine& on,
             const step_hook& each_step = {}) const;

  /// The user's file, or the generated one, which it writes if it is not there yet.
  [[nodiscard]] std::string data_file(const gv::run_context& context) const;

  /// Skips the run unless loading a batch with no cache takes far longer than a step.
  void require_costly_chunks(gv::run_context& context) const;
};

/// Gives a job that derives from `training` the axes that all share.
template <class Job>
struct training_job : training {  // NOLINT(bugprone-crtp-constructor-accessibility): an aggregate
  static std::vector<gv::axis<Job>> axes() {
    return {{"epochs", &Job::epochs}, {"steps", &Job::steps}};
  }
  static std::vector<gv::axis<Job>> sized() {
    return {{"filters", &Job::filters},
            {"chunk", &Job::chunk},
            {"fallback_pieces", &Job::fallback_pieces}};
  }
};

struct plain_training : training_job<plain_training> {};

/// `Job{}` with changes: designated initializers cannot reach the members of a base.
template <class Job, class Change>
Job with(const Change& change) {
  Job job;
  change(job);
  return job;
}

/// Throws `error`, naming the file, unless the net can be trained on it.
void check_data(const std::string& path);

}  // namespace catalogue
