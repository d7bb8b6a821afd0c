#pragma once

#include <sys/inotify.h>

#include <functional>
#include <string_view>
#include <vector>

#include <gpuvitals/detail/os/files.hpp>
#include <gpuvitals/detail/os/process.hpp>
#include <gpuvitals/detail/os/process_tree.hpp>

#include "relay.hpp"

namespace gpuvitals::detail::tool {

using text_block = std::array<char, std::size_t{1} << 16U>;

/// So that the report never waits long for a log to be read.
inline constexpr off_t longest_backlog = off_t{256} << 20U;

/// Those of `gpuvitals watch` that neither run under this one nor above it.
inline std::vector<int> other_watchers() {
  const int self = ::getpid();
  const std::string own = read_process(self).value_or(process_state{}).name;
  std::vector<int> found = all_processes();
  std::erase_if(found, [&](int pid) {
    if (pid == self || read_process(pid).value_or(process_state{}).name != own) return true;
    const std::vector<std::string> command = command_of(pid);
    return command.size() < 2 || command[1] != "watch" || contains(with_descendants({pid}), self) ||
           contains(with_descendants({self}), pid);
  });
  return found;
}

using output_reader = std::function<void(std::string_view)>;

/// Our view of what a job prints. A log file is the job's own, and is read as it grows. Reading a
/// pipe or a terminal would take the text from whoever it is for, so those need a relay.
class job_output {
 public:
  /// Of a job that is about to start with our standard output and error.
  job_output() : started_here_(true) {
    bool denied = false;
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      const std::string path = "/proc/self/fd/" + std::to_string(stream);
      if (is_plain_file(path)) {
        denied = !add_log(path) || denied;
      } else if (!relay::suits(stream)) {
        continue;
      } else if (!relays.empty() && leads_to(path, STDOUT_FILENO)) {
        relays.front().streams.push_back(stream);  // which keeps their order
      } else {
        relays.emplace_back(stream);
      }
    }
    unreadable = denied && logs_.empty() && relays.empty();
  }

  /// Of a running process, as far as it goes to files.
  explicit job_output(int pid) {
    for (const char* stream : {"fd/1", "fd/2"}) {
      if (const std::string path = proc_path(pid, stream); is_plain_file(path)) add_log(path);
    }
  }

  /// What the job is to be started with.
  [[nodiscard]] std::vector<redirection> redirections() const {
    std::vector<redirection> all;
    for (const relay& one : relays) {
      for (const int stream : one.streams) all.push_back({stream, one.inlet.get()});
    }
    return all;
  }

  /// One of these can be read whenever there is more.
  [[nodiscard]] std::vector<int> files_to_poll() const {
    std::vector<int> files{changes_.get()};
    for (const relay& one : relays) files.push_back(one.tap.get());
    return files;
  }

  /// Whether a log has more already.
  [[nodiscard]] bool is_behind() const {
    return std::ranges::any_of(logs_, [](const log_file& log) { return log.position < log.end; });
  }

  /// Hands over some of what is new, and never waits.
  void read(const output_reader& reader) {
    text_block block;
    for (relay& one : relays) {
      descriptor& tap = one.tap;
      const ssize_t got = tap ? ::read(tap.get(), block.data(), block.size()) : -1;
      if (got == 0) tap = {};
      if (got >= 0) skipped = skipped || one.has_skipped();
      if (got > 0) reader({block.data(), static_cast<std::size_t>(got)});
    }
    if (logs_.empty()) return;
    // The events only wake us.
    if (changes_ && ::read(changes_.get(), block.data(), block.size()) == 0) changes_ = {};
    if (!draining_) measure_logs();
    if (!draining_ && now() >= look_due_) look_for_sharers();
    for (log_file& log : logs_) {
      if (log.position >= log.end) continue;
      const auto wanted = std::min(block.size(), static_cast<std::size_t>(log.end - log.position));
      const ssize_t got = ::pread(log.file.get(), block.data(), wanted, log.position);
      log.position = got > 0 ? log.position + got : log.end;
      if (got > 0) reader({block.data(), static_cast<std::size_t>(got)});
    }
  }

  /// What is written from now on is of no interest.
  void drain() {
    for (relay& one : relays) one.drain();
    measure_logs();
    look_for_sharers();
    draining_ = true;
    changes_ = {};
  }

  [[nodiscard]] bool is_drained() const {
    const auto is_open = [](const relay& one) { return static_cast<bool>(one.tap); };
    return !is_behind() && std::ranges::none_of(relays, is_open);
  }

  std::vector<relay> relays;
  bool skipped = false;     ///< some came faster than it could be read
  bool shared = false;      ///< another watched job writes to one of the logs
  bool unreadable = false;  ///< it all goes to logs that we may not open

 private:
  struct log_file {
    descriptor file;
    off_t position = 0, end = 0;
  };

  bool add_log(const std::string& path) {
    if (!logs_.empty() && leads_to(path, logs_.front().file.get())) return true;
    descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file) return false;
    if (!changes_) changes_ = descriptor{::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
    ::inotify_add_watch(changes_.get(), path.c_str(), IN_MODIFY);
    const off_t end = ::lseek(file.get(), 0, SEEK_END);
    logs_.push_back({std::move(file), end, end});
    return true;
  }

  void measure_logs() {
    for (log_file& log : logs_) {
      log.end = ::lseek(log.file.get(), 0, SEEK_END);
      if (log.end < log.position) log.position = 0;  // it was rotated, or the job began it anew
      if (log.end - log.position <= longest_backlog) continue;
      log.position = log.end - longest_backlog;
      skipped = true;
    }
  }

  void look_for_sharers() {
    look_interval_ = std::clamp(look_interval_ * 3 / 2, second / 4, 10 * second);
    look_due_ = now() + look_interval_;
    if (shared || !started_here_ || logs_.empty()) return;
    for (const int pid : other_watchers()) {
      for (const log_file& log : logs_) {
        shared = shared || leads_to(proc_path(pid, "fd/1"), log.file.get()) ||
                 leads_to(proc_path(pid, "fd/2"), log.file.get());
      }
    }
  }

  std::vector<log_file> logs_;
  descriptor changes_;  ///< inotify; without it, logs are read as often as we sample
  bool draining_ = false;
  bool started_here_ = false;
  timestamp look_due_ = 0, look_interval_ = 0;
};

}  // namespace gpuvitals::detail::tool
