#include "child_process.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include <gpuvitals/record/clock.hpp>
#include <gpuvitals/record/posix.hpp>
#include <gpuvitals/trace/text.hpp>

#include "../command.hpp"

namespace gpuvitals::cli {
namespace {

/// Between SIGTERM and SIGKILL. A scenario program needs it to end the job that it supervises.
constexpr double grace_seconds = 2;

/// Holds back signals, so that waiting for one needs neither a handler nor polling.
class held_signals {
 public:
  held_signals() {
    ::sigemptyset(&held_);
    std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, exit codes would be lost
    for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) {
      struct sigaction present{};
      ::sigaction(number, nullptr, &present);
      if (present.sa_handler != SIG_IGN) ::sigaddset(&held_, number);
    }
    ::sigprocmask(SIG_BLOCK, &held_, &before);
  }
  held_signals(const held_signals&) = delete;
  held_signals& operator=(const held_signals&) = delete;
  ~held_signals() { ::sigprocmask(SIG_SETMASK, &before, nullptr); }

  /// False if the time ran out, or if we were told to stop.
  bool wait_for(pid_t child, int& state, double until) {
    while (::waitpid(child, &state, WNOHANG) == 0) {
      const double left = std::min(until - clock_seconds(), 3600.0);
      if (left <= 0) return false;
      const timespec pause{static_cast<time_t>(left), static_cast<long>(std::fmod(left, 1) * 1e9)};
      const int number = ::sigtimedwait(&held_, nullptr, &pause);
      if (number <= 0 || number == SIGCHLD) continue;
      stopped_by = number;
      return false;
    }
    return true;
  }

  sigset_t before{};
  int stopped_by = 0;

 private:
  sigset_t held_{};
};

pid_t start(std::vector<std::string>& command, const std::string& output, const std::string& errors,
            const sigset_t& mask) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  constexpr int fresh = O_WRONLY | O_CREAT | O_TRUNC;
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(), fresh, 0600);
  ::posix_spawn_file_actions_addopen(&files, STDERR_FILENO, errors.c_str(), fresh, 0600);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  ::posix_spawnattr_setsigmask(&attributes, &mask);

  pid_t child = 0;
  const int problem = ::posix_spawnp(&child, words[0], &files, &attributes, words.data(), environ);
  ::posix_spawn_file_actions_destroy(&files);
  ::posix_spawnattr_destroy(&attributes);
  errno = problem;
  if (problem != 0) detail::throw_system_error("cannot run " + command[0]);
  return child;
}

}  // namespace

double clock_seconds() { return detail::to_seconds(detail::now()); }

std::string ending::describe() const {
  std::string text =
      timed_out  ? "did not end within " + detail::seconds_text(seconds)
      : code < 0 ? "was ended by signal " + std::to_string(-code) + " (" + ::strsignal(-code) + ")"
                 : "exited with " + std::to_string(code);
  std::string_view said = detail::trimmed(errors);
  said.remove_prefix(said.rfind('\n') + 1);
  return said.empty() ? text : text.append(": ").append(said.substr(0, 300));
}

ending run_child(std::vector<std::string> command, const std::string& scratch, double timeout) {
  const std::string output = scratch + "/output", errors = scratch + "/errors";
  held_signals signals;
  const double began = clock_seconds();
  const pid_t child = start(command, output, errors, signals.before);
  int state = 0;
  const bool ended = signals.wait_for(child, state, began + timeout);
  const double seconds = clock_seconds() - began;
  if (!ended) {
    ::kill(-child, SIGTERM);
    const bool obeyed = signals.wait_for(child, state, clock_seconds() + grace_seconds);
    ::kill(-child, SIGKILL);
    if (!obeyed) ::waitpid(child, &state, 0);
  }
  if (signals.stopped_by != 0) {
    show_progress("");
    throw interrupted{signals.stopped_by};
  }
  return {!ended, WIFEXITED(state) ? WEXITSTATUS(state) : -WTERMSIG(state), seconds,
          detail::read_file(output).value_or(""), detail::read_file(errors).value_or("")};
}

}  // namespace gpuvitals::cli
