#pragma once

// From call stacks to the user's lines. binutils' addr2line reads the debug information, and is
// run only for the stacks that a result will show.

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "../os/process.hpp"
#include "../os/spool.hpp"
#include "../text/location_text.hpp"
#include "../text/names.hpp"
#include "../trace/count.hpp"

namespace gpuvitals::detail {

inline std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

inline bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return text.starts_with(start); });
}

inline bool is_library(const code_address& frame) {
  return starts_with_any(
      base_name(frame.module),
      {"libc.so",  "libc-",        "libpthread",  "libstdc++",   "libc++",     "libgcc_s",
       "ld-linux", "libcuda.",     "libcudart",   "libcupti",    "libcublas",  "libcudnn",
       "libcufft", "libcurand",    "libcusolver", "libcusparse", "libnccl",    "libnvidia",
       "librmm",   "libgpuvitals", "libffi",      "_ctypes.",    "libpython3", "python3"});
}

/// Header libraries, and a CUDA runtime that is linked statically, are part of the user's program.
inline bool is_library(const source_line& frame) {
  const std::string& name = frame.function;
  const bool cuda_call =
      name.starts_with("cuda") && name.size() > 4 && name[4] >= 'A' && name[4] <= 'Z';
  const auto in = [&](const char* folder) { return frame.file.find(folder) != std::string::npos; };
  return ((name.empty() || cuda_call) && frame.line == 0) ||
         starts_with_any(
             name, {"gpuvitals::", "std::", "thrust::", "cub::", "cuda::", "rmm::", "doctest::",
                    "testing::", "benchmark::", "Catch::", "libcudart_", "__", "_start"}) ||
         in("/include/gpuvitals/") || in("/include/c++/") || in("/include/cuda_runtime") ||
         in("/include/cccl/") || in("/include/thrust/") || in("/include/rmm/") ||
         base_name(frame.file) == "gpuvitals.hpp" || frame.file.starts_with("/usr/include/");
}

/// A stored path says nothing of the machine: it is from the repository's root, or a bare name.
inline std::string path_in_repository(const std::string& path) {
  char* const found = ::realpath(path.c_str(), nullptr);
  const std::string real = found != nullptr ? found : "";
  std::free(found);
  for (std::size_t end = real.rfind('/'); end != std::string::npos && end > 0;
       end = real.rfind('/', end - 1)) {
    if (::access((real.substr(0, end) + "/.git").c_str(), F_OK) == 0) return real.substr(end + 1);
  }
  return std::string(base_name(path));
}

/// The user's frames at each offset of a module, innermost first. Inlining can make several.
using frames_by_offset = std::map<std::uint64_t, std::vector<source_line>>;

/// Leaves the user's frames, with their paths as they are stored.
inline void keep_own_frames(std::vector<source_line>& frames) {
  // Inlined code that begins where its host does keeps the host's name, however often one asks.
  if (frames.size() > 1 && frames.front().function.ends_with(frames.back().function))
    frames.front().function.clear();
  std::erase_if(frames, [](const source_line& frame) { return is_library(frame); });
  for (source_line& frame : frames)
    frame.file = frame.line > 0 ? path_in_repository(frame.file) : "";
}

/// Reads addr2line's answer: for each offset its own line, and then a function and a place for
/// each frame. The last answer for an offset counts.
inline frames_by_offset read_frames(std::string_view answer) {
  frames_by_offset found;
  std::vector<source_line>* frames = nullptr;
  while (!answer.empty()) {
    const std::string first{take_until(answer, '\n')};
    if (first.starts_with("0x")) {
      frames = &found[std::strtoull(first.c_str(), nullptr, 16)];
      frames->clear();
      continue;
    }
    const std::string_view place = take_until(answer, '\n');
    const std::size_t colon = std::min(place.rfind(':'), place.size());
    source_line frame{first == "??" ? "" : short_function_name(demangled(first)),
                      std::string(place.substr(0, colon))};
    if (colon < place.size())
      std::from_chars(place.data() + colon + 1, place.data() + place.size(), frame.line);
    if (frames != nullptr) frames->push_back(std::move(frame));
  }
  for (auto& [offset, all] : found) keep_own_frames(all);
  return found;
}

/// Without addr2line, or the module, its frames stay unknown.
inline void look_up(const std::string& module, const std::set<std::uint64_t>& offsets,
                    frames_by_offset& known) try {
  std::vector<std::string> command{"addr2line", "-a", "-f", "-i", "-e", module};
  for (const std::uint64_t offset : offsets) {
    std::array<char, 20> digits{};
    if (!known.try_emplace(offset).second) continue;
    // At first, binutils names an inlined lambda or static function after the function that it
    // was inlined into, which may be a library's. Asked again, it gives the right name.
    command.insert(command.end(), 2,
                   {digits.data(),
                    std::to_chars(digits.data(), digits.data() + digits.size(), offset, 16).ptr});
  }
  if (command.back() == module) return;
  spool output{"gpuvitals-lines"};
  // Nothing may be fetched: a test must not wait for the network.
  const int child = spawn(
      command, {.environment = {{"DEBUGINFOD_URLS", ""}},
                .redirections = {{STDIN_FILENO}, {STDOUT_FILENO, output.file()}, {STDERR_FILENO}}});
  // A job that ignores SIGCHLD makes this fail, but only once the child has ended.
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
  std::string answer;
  while (output.read_into(answer)) continue;
  for (auto& [offset, frames] : read_frames(answer)) known[offset] = std::move(frames);
} catch (const error&) {
  return;
}

/// Gives these of a trace's sites their lines.
inline void resolve_sites(trace& run, const std::set<std::uint32_t>& wanted) {
  static std::mutex mutex;
  static std::map<std::string, frames_by_offset> known;  // by module
  std::map<std::string, std::set<std::uint64_t>> offsets;
  for (auto& [key, site] : run.sites) {
    if (!wanted.contains(key)) site.stack.clear();
    std::erase_if(site.stack, [](const code_address& frame) { return is_library(frame); });
    for (const code_address& frame : site.stack) offsets[frame.module].insert(frame.offset);
  }
  if (offsets.empty()) return;
  const std::lock_guard lock{mutex};
  for (const auto& [module, in_module] : offsets) look_up(module, in_module, known[module]);
  for (auto& [key, site] : run.sites) {
    for (const code_address& address : std::exchange(site.stack, {})) {
      for (const source_line& frame : known[address.module][address.offset]) {
        if (!is_known(site.place)) {
          site.place = frame;
        } else if (!is_known(site.caller) && frame.function != site.place.function) {
          site.caller = frame;
        }
      }
    }
  }
}

/// The same for all that judging can name: the calls after the first step, or without one all.
inline void resolve_sites(trace& run) {
  if (run.sites.empty()) return;
  const work_counts counts = count_work(run, complete_steps(run));
  tally named = counts.periods.size() > 1 ? tally{} : counts.whole_run();
  for (const tally_period& period : counts.periods) {
    if (period.steps_before + period.steps > 1) named.absorb(period);
  }
  std::set<std::uint32_t> wanted;
  for (const auto& [key, total] : named.totals) wanted.insert(key.site);
  resolve_sites(run, wanted);
}

}  // namespace gpuvitals::detail
