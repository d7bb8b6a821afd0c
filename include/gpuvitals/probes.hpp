#pragma once

// For a file that only marks its loop: take a `gpuvitals::probes&`, which every recorder is.

#include <cstdint>
#include <utility>

#include "detail/access.hpp"
#include "detail/record/probe_sink.hpp"
#include "units.hpp"

namespace gpuvitals {

/// Marks a stretch of time, from its creation to its end. It ends on the thread that began it,
/// and before any scope that was open there when it began. Keep it in a variable, or it ends at
/// once.
class [[nodiscard]] scope {
 public:
  scope(scope&& other) noexcept : open_(std::exchange(other.open_, {})) {}
  scope& operator=(scope&&) = delete;
  ~scope() { end(); }

  /// Ends the scope early. Further calls do nothing.
  inline void end() noexcept;

 private:
  friend detail::access;
  friend class probes;

  inline scope(detail::probe_sink& sink, detail::span_kind kind, std::int64_t amount = 0);

  detail::open_span open_;
};

/// The part of a recorder that a loop calls. Any thread may; no scope locks, allocates or waits
/// for a device, beyond a thread's first. At most every 25 ms, a step's end asks malloc how much it
/// has handed out.
class probes {
 public:
  scope epoch() { return {*sink_, detail::span_kind::epoch}; }

  /// One turn of the loop, which handles `samples` samples.
  template <class Count = int>
  scope step(Count samples = 0) {
    return {*sink_, detail::span_kind::step, static_cast<std::int64_t>(samples)};
  }

  /// Returns what `fetch` returns. A device that idles meanwhile is starved.
  template <class Fetch>
  decltype(auto) wait_for_input(Fetch&& fetch) {
    const scope waiting = wait_for_input();
    return std::forward<Fetch>(fetch)();
  }
  scope wait_for_input() { return {*sink_, detail::span_kind::input_wait}; }

  /// Work that belongs on the device and runs on the calling thread instead.
  scope host_fallback() { return {*sink_, detail::span_kind::host_fallback}; }

  /// For an allocator of your own: call it after each change. `reserved` is what the allocator
  /// holds of the device, and `used` the part of that which is handed out.
  inline void report_memory(bytes used, bytes reserved, int device = 0);

  /// For the same allocator, so that a leak names the line that allocated it: call these for each
  /// buffer, on the thread that asked. They take a lock, and the first takes the stack.
  void report_allocation(const void* address, std::size_t size, int device = 0) {
    sink_->buffer_allocated(address, size, device);
  }
  void report_free(const void* address) { sink_->buffer_freed(address); }

 protected:
  explicit probes(detail::probe_sink& sink) : sink_(&sink) {}

 private:
  friend detail::access;
  [[nodiscard]] detail::probe_sink& internals() const { return *sink_; }

  detail::probe_sink* sink_;
};

}  // namespace gpuvitals

#include "detail/record/scope.hpp"
