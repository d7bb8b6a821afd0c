#pragma once

// How a job talks to its supervisor. It is a file in memory and not a pipe: a writer never blocks,
// forked writers do not mix their messages, and no one waits for an orphan to close it.

#include <cstdint>
#include <string>

#include "../os/spool.hpp"
#include "wire.hpp"

namespace gpuvitals::detail {

inline constexpr const char* channel_variable = "GPUVITALS_DETAIL_CHANNEL";

enum class message : std::uint8_t {
  trace_part,  ///< a trace
  parameters,  ///< named_values
  excluded,    ///< the PID of a process that the job started and that is no part of it
  ended,       ///< a status, a reason, and whether the process lives on
};

template <class... Values>
std::string framed(message kind, const Values&... values) {
  wire_writer body;
  body(kind, values...);
  wire_writer frame;
  frame(body.bytes.size());
  return frame.bytes + body.bytes;
}

template <class... Values>
void send(int channel, message kind, const Values&... values) noexcept {
  // A job that carried on unheard would be judged on half of its trace.
  if (!write_all(channel, framed(kind, values...))) std::abort();
}

/// The supervisor's end.
class inbox {
 public:
  [[nodiscard]] int file() const { return spool_.file(); }

  /// Calls `handle(kind, reader)` for whole messages that have come. False if nothing had.
  template <class Handle>
  bool receive(const Handle& handle) {
    if (!spool_.read_into(pending_)) return false;
    std::string_view rest = pending_;
    constexpr std::size_t header = sizeof(std::size_t);
    while (rest.size() >= header) {
      const auto size = wire_reader{rest}.next<std::size_t>();
      if (rest.size() - header < size) break;
      wire_reader body{rest.substr(header, size)};
      rest.remove_prefix(header + size);
      handle(body.next<message>(), body);
    }
    pending_.erase(0, pending_.size() - rest.size());
    return true;
  }

 private:
  spool spool_{"gpuvitals-channel"};
  std::string pending_;
};

}  // namespace gpuvitals::detail
