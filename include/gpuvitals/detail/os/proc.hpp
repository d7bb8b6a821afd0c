#pragma once

// What /proc says of a process. Any process may vanish between two reads.

#include <sched.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../text/text.hpp"
#include "posix.hpp"

namespace gpuvitals::detail {

inline std::string proc_path(int pid, std::string_view file) {
  return "/proc/" + std::to_string(pid) + "/" + std::string(file);
}

/// The first number on the line that starts with `key`, in a file such as `status` or `io`.
inline std::optional<double> proc_field(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    if (!line.starts_with(key)) continue;
    std::string_view rest = trimmed(line.substr(key.size()));
    return parse_number<double>(take_until(rest, ' '));
  }
  return std::nullopt;
}

/// The number after `skipped` others, in a line such as that of `statm`.
inline std::optional<double> nth_number(std::string_view line, int skipped) {
  for (; skipped > 0; --skipped) take_until(line, ' ');
  return parse_number<double>(trimmed(take_until(line, ' ')));
}

/// A short file in /proc. Keeping it open halves the cost of a reading.
class proc_file {
 public:
  using buffer = std::array<char, 1024>;

  proc_file(std::string path, bool keep_open) : path_(std::move(path)), keep_open_(keep_open) {}

  /// Empty if it cannot be read.
  std::string_view read(buffer& into) {
    if (!file_) file_ = descriptor{::open(path_.c_str(), O_RDONLY | O_CLOEXEC)};
    const ssize_t got = ::pread(file_.get(), into.data(), into.size(), 0);
    if (!keep_open_) file_ = descriptor{};
    return {into.data(), got > 0 ? static_cast<std::size_t>(got) : 0};
  }

 private:
  std::string path_;
  bool keep_open_;
  descriptor file_;
};

struct process_state {
  std::string name{};
  int parent = 0;
  bool ended = false;    ///< a zombie, which holds nothing
  bool blocked = false;  ///< in an uninterruptible wait, which is mostly for storage
  bool stopped = false;
  double cpu_seconds = 0;
  double user_seconds = 0;
  double major_faults = 0;  ///< with those of the children that it has collected
  double threads = 0;
};

/// Reads the text of a `stat` file.
inline std::optional<process_state> parse_process(std::string_view text) {
  // The name may hold spaces and brackets.
  const auto open = text.find('(');
  const auto close = text.rfind(')');
  if (open == std::string_view::npos || close == std::string_view::npos) return std::nullopt;
  constexpr std::size_t parent = 1, faults = 9, childrens_faults = 10, user_ticks = 11,
                        system_ticks = 12, threads = 17;
  std::array<double, threads + 1> fields{};
  std::string_view rest = trimmed(text.substr(close + 1));
  const std::string_view state = take_until(rest, ' ');
  for (std::size_t i = 1; i < fields.size(); ++i) {
    if (rest.empty()) return std::nullopt;
    fields[i] = parse_number<double>(take_until(rest, ' ')).value_or(0);
  }
  const auto ticks_a_second = static_cast<double>(::sysconf(_SC_CLK_TCK));
  return process_state{.name = std::string(text.substr(open + 1, close - open - 1)),
                       .parent = static_cast<int>(fields[parent]),
                       .ended = (state == "Z" || state == "X") && fields[threads] <= 1,
                       .blocked = state == "D",
                       .stopped = state == "T",
                       .cpu_seconds = (fields[user_ticks] + fields[system_ticks]) / ticks_a_second,
                       .user_seconds = fields[user_ticks] / ticks_a_second,
                       .major_faults = fields[faults] + fields[childrens_faults],
                       .threads = fields[threads]};
}

inline std::optional<process_state> read_process(int pid) {
  return parse_process(read_file(proc_path(pid, "stat")).value_or(""));
}

/// For `cpu_now`, which gives the time of all its threads in nanoseconds, where `stat` has ticks.
inline std::optional<clockid_t> cpu_clock_of(int pid) {
  clockid_t clock = 0;
  return ::clock_getcpuclockid(pid, &clock) == 0 ? std::optional{clock} : std::nullopt;
}

/// The command line of a running process.
inline std::vector<std::string> command_of(int pid) {
  const std::string line = read_file(proc_path(pid, "cmdline")).value_or("");
  std::vector<std::string> words;
  for (std::string_view rest = line; !rest.empty();) words.emplace_back(take_until(rest, '\0'));
  return words;
}

inline bool has_blocked_thread(int pid) {
  const std::string tasks = proc_path(pid, "task/");
  for (const std::string& thread : list_folder(tasks).value_or(std::vector<std::string>{})) {
    if (thread == std::to_string(pid)) continue;
    const auto state = parse_process(read_file(tasks + thread + "/stat").value_or(""));
    if (state && state->blocked) return true;
  }
  return false;
}

/// What the system can give without swapping, page cache included, in bytes.
inline std::optional<double> available_system_memory() {
  const auto kibibytes = proc_field(read_file("/proc/meminfo").value_or(""), "MemAvailable:");
  return kibibytes ? std::optional{*kibibytes * 1024} : std::nullopt;
}

/// How many CPUs the process may run on; 0 if that is unknown.
inline int allowed_cpus_of(int pid) {
  cpu_set_t cpus;
  return ::sched_getaffinity(pid, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 0;
}

inline bool contains(const std::vector<int>& pids, int pid) {
  return std::find(pids.begin(), pids.end(), pid) != pids.end();
}

/// The PID that the system gave out last, by the text of /proc/loadavg; 0 if that is unknown.
inline int newest_pid(std::string_view load) {
  return parse_number<int>(trimmed(load.substr(load.rfind(' ') + 1))).value_or(0);
}

/// Every PID that this process can see.
inline std::vector<int> all_processes() {
  std::vector<int> pids;
  for (const std::string& name : list_folder("/proc").value_or(std::vector<std::string>{})) {
    if (const auto pid = parse_number<int>(name)) pids.push_back(*pid);
  }
  return pids;
}

}  // namespace gpuvitals::detail
