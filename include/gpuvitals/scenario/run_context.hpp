#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "../record/channel.hpp"
#include "../record/process_tree.hpp"
#include "../record/recorder.hpp"

namespace gpuvitals {
namespace detail {

/// What the runner tells a job's process.
struct job_order {
  std::string device{};
  std::string data{};
  std::string scratch{};
  named_values parameters{};
  bool faulty = false;
  int channel = -1;
};

struct job_state {
  job_order order{};
  std::unique_ptr<gpuvitals::recorder> recorder{};
  bool lives_on = false;
};

/// How a job ended.
struct job_ending {
  gpuvitals::status status = gpuvitals::status::passed;
  std::string reason{};
  bool out_of_memory = false;
};

template <class Job>
job_ending run_guarded(const Job& job) {
  try {
    job();
    return {};
  } catch (const skipped& why) {
    return {status::skipped, why.what()};
  } catch (const out_of_memory& problem) {
    return {status::error, problem.what(), true};
  } catch (const error& problem) {
    return {status::error, problem.what()};
  } catch (const std::exception& problem) {
    return {status::error, std::string("the job threw: ") + problem.what()};
  } catch (...) {
    return {status::error, "the job threw something that is no std::exception"};
  }
}

}  // namespace detail

/// What a job is given. The job opens its own device.
class run_context {
 public:
  /// Made on first use, since it starts a thread.
  gpuvitals::recorder& recorder() {
    if (!state_.recorder) {
      const auto send = [](int channel, const detail::trace& part) {
        detail::send(channel, detail::message::trace_part, part);
      };
      state_.recorder =
          std::make_unique<gpuvitals::recorder>(detail::access::make<gpuvitals::recorder>(
              std::make_unique<detail::collector>(send, state_.order.channel)));
    }
    return *state_.recorder;
  }

  /// "host" or "cuda". On CUDA, the card that was chosen for the run is device 0.
  [[nodiscard]] const std::string& device() const { return state_.order.device; }

  /// The path given with `--data`; empty without one.
  [[nodiscard]] const std::string& data() const { return state_.order.data; }

  /// A folder that the program's runs share, and that is removed after the last.
  [[nodiscard]] const std::string& scratch() const { return state_.order.scratch; }

  /// The values of this run's axes. They have been set in the job already.
  [[nodiscard]] const named_values& parameters() const { return state_.order.parameters; }

  /// Whether the scenario's fault is applied: for skipping where it cannot show.
  [[nodiscard]] bool faulty() const { return state_.order.faulty; }

  /// Keeps the process alive once the job has returned, like a notebook's kernel or a server.
  void keep_alive() { state_.lives_on = true; }

  /// Runs a part of the job in a child process, waits for that to exit, and throws what it threw.
  /// CUDA does not survive a fork, so call this before the job opens a device.
  void in_child(const std::function<void(run_context&)>& part) {
    detail::inbox answers;
    const int child = detail::fork_dependent();
    if (child == 0) {
      run_context own{state_.order};
      const detail::job_ending ending = detail::run_guarded([&] { part(own); });
      own.state_.recorder.reset();  // sends the rest of the trace
      detail::send(answers.file(), detail::message::ended, ending.status, ending.reason,
                   ending.out_of_memory);
      std::fflush(nullptr);
      ::_exit(0);
    }
    const int how = detail::wait_for(child);
    detail::job_ending ending{status::error, "the job's child " + detail::ending_text(how)};
    answers.receive([&](detail::message, detail::wire_reader& body) {
      body(ending.status, ending.reason, ending.out_of_memory);
    });
    if (ending.out_of_memory) throw out_of_memory(ending.reason);
    if (ending.status == status::skipped) throw skipped(ending.reason);
    if (ending.status != status::passed) throw error(ending.reason);
  }

 private:
  friend detail::access;

  explicit run_context(const detail::job_order& order) { state_.order = order; }

  detail::job_state& internals() { return state_; }
  [[nodiscard]] const detail::job_state& internals() const { return state_; }

  detail::job_state state_;
};

}  // namespace gpuvitals
