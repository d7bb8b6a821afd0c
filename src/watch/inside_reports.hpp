#pragma once

#include <string>
#include <string_view>

#include <gpuvitals/detail/named_values.hpp>
#include <gpuvitals/detail/os/spool.hpp>

#include "inside/report.hpp"

namespace gpuvitals::detail::tool {

/// Our end of the file to which the job's processes report.
class inside_reports {
 public:
  inside_reports() { address_ = inside::address_of(spool_.file()); }

  /// The value of inside::report_variable.
  [[nodiscard]] const std::string& address() const { return address_; }

  void say_leak_is_unexplained() const {
    ::fchmod(spool_.file(), S_IRUSR | S_IWUSR | inside::leak_unexplained_bit);
  }

  /// Calls `handle(status, part)` for the reports that have come, and skips what is damaged.
  /// `last` says that the rest of an unfinished one will not come.
  template <class Handle>
  void receive(bool last, const Handle& handle) {
    // A job that writes as fast as we read must not keep us from its signals.
    for (int rounds = 0; rounds < 64 && spool_.read_into(pending_); ++rounds) unpack(false, handle);
    if (last) unpack(true, handle);
  }

 private:
  static constexpr std::size_t word = sizeof(std::uint64_t);
  static constexpr std::uint64_t largest_body = 256U << 20U;

  template <class Handle>
  void unpack(bool last, const Handle& handle) {
    const std::string_view mark{reinterpret_cast<const char*>(&inside::frame_mark), word};
    std::string_view rest = pending_;
    while (rest.size() >= 3 * word) {
      rest.remove_prefix(std::min(rest.find(mark), rest.size() - word));
      if (rest.size() < 3 * word) break;
      const auto size = wire_reader{rest.substr(word)}.next<std::uint64_t>();
      const bool all_here = size <= rest.size() - 3 * word;
      if (!all_here && size <= largest_body && !last) break;
      const bool whole =
          all_here && wire_reader{rest.substr(2 * word + size)}.next<std::uint64_t>() ==
                          (inside::frame_mark ^ size);
      if (whole) {
        wire_reader body{rest.substr(2 * word, size)};
        inside::process_status status;
        inside::process_status::each_member(body, status);
        handle(status, body.next<trace>());
      }
      rest.remove_prefix(whole ? 3 * word + size : 1);
    }
    pending_.erase(0, pending_.size() - rest.size());
  }

  spool spool_{"gpuvitals-reports"};
  std::string address_, pending_;
};

}  // namespace gpuvitals::detail::tool
