#pragma once

// The signals that come to watch, which stands where the job would.

#include <poll.h>

#include <gpuvitals/detail/os/process_tree.hpp>
#include <gpuvitals/detail/os/signals.hpp>

#include "helper.hpp"

namespace gpuvitals::detail::tool {

inline bool is_stop_signal(int signal) {
  return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

inline bool is_stopped(int pid) { return read_process(pid).value_or(process_state{}).stopped; }

inline void stop_by(int signal) {
  const sigset_t set = only_signal(signal);
  ::raise(signal);
  ::sigprocmask(SIG_UNBLOCK, &set, nullptr);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
}

/// Does with a signal that is meant for us what its default would: ignores it, or suspends us.
/// Returns true if the default is to end the process, which is left to the caller.
inline bool take_own_signal(int signal) {
  if (is_stop_signal(signal)) {
    stop_by(signal);
    return false;
  }
  const bool harmless =
      signal == SIGCONT || signal == SIGCHLD || signal == SIGWINCH || signal == SIGURG;
  return !harmless && !is_ignored(signal);
}

/// Passes signals on to the job, and none twice. A signal does not say whether it was sent to us or
/// to our whole group, as Ctrl-C is, so a probe in the group is asked whether it got it too.
class signal_forwarder {
 public:
  signal_forwarder() {
    pipe_ends question, answer;
    const int in = question.reading.get(), out = answer.writing.get();
    probe_ = start_helper("signal-probe", {in, out}, [&] {
      for (unsigned char signal = 0; ::read(in, &signal, 1) == 1;) {
        const sigset_t wanted = only_signal(signal);
        const timespec patience{0, 20 * millisecond};  // some senders go one by one
        const char got = ::sigtimedwait(&wanted, nullptr, &patience) > 0 ? 1 : 0;
        if (::write(out, &got, 1) != 1) break;
      }
    });
    question_ = std::move(question.writing);
    answer_ = std::move(answer.reading);
  }

  void pass_on(const signalfd_siginfo& signal, int job) {
    if (static_cast<int>(signal.ssi_pid) == waker_) return;
    const auto number = static_cast<int>(signal.ssi_signo);
    const bool to_group = came_to_group(number);
    const int group = ::getpgid(job);
    // A stop that we passed on may have come after the group's SIGCONT.
    const bool owed = number == SIGCONT && std::exchange(passed_on_stop_, false);
    if (to_group && group == ::getpgrp() && !owed) return;
    passed_on_stop_ = passed_on_stop_ || is_stop_signal(number);
    if (signal.ssi_code == SI_QUEUE) {
      ::sigqueue(job, number, {.sival_int = signal.ssi_int});
    } else {
      ::kill(to_group && group == job ? -job : job, number);
    }
  }

  /// Stops this process by the signal that stopped the job, so that a shell sees it. Returns when
  /// either of the two is continued.
  void suspend_with(int job, int signal) {
    // Whoever knows the job's PID may continue it, or kill it, without a word to us.
    const int watcher = ::getpid();
    waker_ = start_helper("job-waker", {}, [&] {
      for (; ::getppid() == watcher; pause_for(50 * millisecond)) {
        if (!is_stopped(job) && is_stopped(watcher)) ::kill(watcher, SIGCONT);
      }
    });
    stop_by(signal);
    ::kill(waker_, SIGKILL);
    wait_for(waker_);
  }

 private:
  [[nodiscard]] bool came_to_group(int signal) const {
    bool woken = false;
    const auto ask = [&](int about) {
      auto byte = static_cast<unsigned char>(about);
      if (::write(question_.get(), &byte, 1) != 1) return false;
      // The group may have been stopped, and we alone continued. The probe stops only once it runs.
      pollfd answer{.fd = answer_.get(), .events = POLLIN, .revents = 0};
      while (::poll(&answer, 1, 5) != 1) {
        if (is_stopped(probe_) && ::kill(probe_, SIGCONT) == 0) woken = true;
      }
      return ::read(answer_.get(), &byte, 1) == 1 && byte != 0;
    };
    const bool got = ask(signal);
    if (!woken) return got;
    // Our own SIGCONT must not pass for the group's, now or later.
    if (signal != SIGCONT || !got) ask(SIGCONT);
    return got && signal != SIGCONT;
  }

  descriptor question_, answer_;
  int probe_ = 0, waker_ = -1;
  bool passed_on_stop_ = false;
};

}  // namespace gpuvitals::detail::tool
