#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <system_error>
#include <thread>

#include "../../error.hpp"
#include "../timestamp.hpp"

namespace gpuvitals::detail {

/// Calls a function periodically on a thread of its own, which takes none of the job's signals.
class ticker {
 public:
  ticker() = default;
  ticker(const ticker&) = delete;
  ticker& operator=(const ticker&) = delete;
  ~ticker() { stop(); }

  template <class Tick>
  void start(timestamp period, Tick tick) try {
    const blocked_signals inherited;
    thread_ = std::thread([this, period, tick] {
      while (!stops_within(period)) tick();
    });
  } catch (const std::system_error& problem) {
    throw error(std::string("cannot start the recorder's thread: ") + problem.what());
  }

  /// Brings the next call forward, unless one is under way.
  void hurry() noexcept {
    hurried_ = true;
    wake_.notify_one();
  }

  void stop() noexcept {
    if (!thread_.joinable()) return;
    {
      const std::lock_guard lock{mutex_};
      stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

 private:
  struct blocked_signals {
    blocked_signals() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~blocked_signals() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }

    sigset_t before{};
  };

  bool stops_within(timestamp period) {
    std::unique_lock lock{mutex_};
    wake_.wait_for(lock, std::chrono::nanoseconds(period),
                   [this] { return stopping_ || hurried_.exchange(false); });
    return stopping_;
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::atomic<bool> hurried_{false};
  std::thread thread_;
};

}  // namespace gpuvitals::detail
