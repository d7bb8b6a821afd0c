#pragma once

// What each process of a job tells `watch`. All append to one file in memory that `watch` holds
// and that they open through /proc, so nothing is on a disk, and nothing outlives `watch`.

#include <sys/stat.h>

#include <map>
#include <string>

#include <gpuvitals/detail/os/posix.hpp>
#include <gpuvitals/detail/record/wire.hpp>

namespace gpuvitals::detail::inside {

/// Holds the file's identity_text(), a space and its path.
inline constexpr const char* report_variable = "GPUVITALS_DETAIL_REPORTS";
inline constexpr const char* injection_variable = "CUDA_INJECTION64_PATH";

/// All that `watch` says back is this bit of the file's mode: it has found a leak, and no variable
/// that holds it.
inline constexpr mode_t leak_unexplained_bit = S_IXUSR;

/// A path in /proc may lead elsewhere once `watch` is gone.
inline std::string identity_text(const struct stat& file) {
  return std::to_string(file.st_dev) + ':' + std::to_string(file.st_ino);
}

/// What an outbox needs to append to one of this process's files in memory.
inline std::string address_of(int file) {
  struct stat state{};
  if (::fchmod(file, S_IRUSR | S_IWUSR) != 0 || ::fstat(file, &state) != 0)
    throw_system_error("cannot create a channel to the job");
  return identity_text(state) + " /proc/" + link_target("/proc/self") + "/fd/" +
         std::to_string(file);
}

/// Where a process's recording stands after the part of the trace that comes with it.
struct process_status {
  int pid = 0;
  std::string name{};
  timestamp started = 0;         ///< tells a process from the program that it becomes by exec()
  timestamp complete_until = 0;  ///< all that was done or launched before has been reported
  bool uses_cuda = false;
  bool paused = false;           ///< between two windows; complete_until is the last one's end
  timestamp window_begin = 0;    ///< 0 in the first
  bool ended = false;            ///< it has run its exit handlers
  bool left_work = false;        ///< and the device had not finished by then
  std::string why_no_records{};  ///< its kernels and copies are incomplete
  std::string why_no_calls{};    ///< and so are its allocations
  std::map<int, std::string> devices{};  ///< UUIDs, by CUDA's ordinals in this process

  template <class Io, class Self>
  static void each_member(Io& io, Self& s) {
    io(s.pid, s.name, s.started, s.complete_until, s.uses_cuda, s.paused, s.window_begin, s.ended,
       s.left_work, s.why_no_records, s.why_no_calls, s.devices);
  }
};

/// A process may be killed halfway through a write, so a frame is marked at both ends: this mark,
/// the body's size, the body, and the two XORed. A library of another build has another mark.
inline constexpr std::uint64_t frame_mark = 0x9D6776'1A7C5EF1U << 8U ^ sizeof(trace);

inline std::string frame_of(const process_status& status, const trace& part) {
  wire_writer frame;
  frame.bytes.reserve(part.spans.size() * sizeof(span) + 1024);
  frame(frame_mark, std::uint64_t{0});
  const std::size_t header = frame.bytes.size();
  process_status::each_member(frame, status);
  frame(part);
  const std::uint64_t size = frame.bytes.size() - header;
  std::memcpy(frame.bytes.data() + sizeof frame_mark, &size, sizeof size);
  frame(frame_mark ^ size);
  return std::move(frame.bytes);
}

}  // namespace gpuvitals::detail::inside
