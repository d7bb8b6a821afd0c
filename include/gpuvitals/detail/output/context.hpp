#pragma once

// When, of what and where a result was made.

#include <sys/utsname.h>

#include <array>
#include <ctime>
#include <string>

#include "../os/process.hpp"
#include "../os/spool.hpp"

namespace gpuvitals::detail {

inline std::string utc_time() {
  timespec time{};
  ::clock_gettime(CLOCK_REALTIME, &time);
  std::tm parts{};
  ::gmtime_r(&time.tv_sec, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &parts);
  return text.data() + ("." + std::to_string(1000 + time.tv_nsec / millisecond).substr(1) + "Z");
}

/// The commit checked out in that folder; empty outside a repository.
inline std::string git_head(const std::string& folder = ".") try {
  spool answer{"gpuvitals-git"};
  const int git = spawn({"git", "-C", folder, "rev-parse", "HEAD"},
                        {.redirections = {{.stream = STDOUT_FILENO, .file = answer.file()},
                                          {.stream = STDERR_FILENO}}});
  std::string head;
  if (wait_for(git) == 0) answer.read_into(head);
  return std::string(trimmed(head));
} catch (const error&) {
  return {};  // there is no git
}

inline std::string current_commit(const std::string& folder = ".") {
  if (std::string given = environment("GPUVITALS_COMMIT"); !given.empty()) return given;
  if (std::string head = git_head(folder); !head.empty()) return head;
  const std::string github = environment("GITHUB_SHA");
  return github.empty() ? environment("CI_COMMIT_SHA") : github;
}

inline std::string cpu_model() {
  const std::string info = read_file("/proc/cpuinfo").value_or("");
  for (std::string_view rest = info; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (trimmed(take_until(line, ':')) == "model name") return std::string(trimmed(line));
  }
  utsname system{};
  ::uname(&system);
  return static_cast<const char*>(system.machine);
}

/// What keys a series: models, and never the host name or the driver, which change under CI.
inline std::string machine_name(const std::string& gpu_model) {
  if (std::string given = environment("GPUVITALS_MACHINE"); !given.empty()) return given;
  return gpu_model.empty() ? cpu_model() : gpu_model + ", " + cpu_model();
}

}  // namespace gpuvitals::detail
