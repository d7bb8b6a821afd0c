#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "../trace/gauge.hpp"
#include "../trace/span.hpp"

namespace gpuvitals::detail {

/// What a probe leaves for the collector: a host span, or one reading of a gauge.
struct probe_event {
  timestamp begin;  ///< of a reading, its place among the readings of all threads
  timestamp end;
  std::int64_t amount;  ///< a step's samples, or the reading
  std::int32_t index;   ///< the epoch, or the gauge's subject
  bool is_reading;
  span_kind kind;
  gauge what;
};

/// A queue from one probing thread to the collector, with no lock and no allocation.
class event_ring {
 public:
  static constexpr std::size_t capacity = 1U << 15U;

  explicit event_ring(std::uint32_t thread) : thread_id(thread) {}

  /// False if the ring is full.
  bool try_push(const probe_event& event) noexcept {
    const std::size_t next = pushed_.load(std::memory_order_relaxed);
    if (next - known_taken_ == capacity) {
      known_taken_ = taken_.load(std::memory_order_acquire);
      if (next - known_taken_ == capacity) return false;
    }
    events_[next % capacity] = event;
    pushed_.store(next + 1, std::memory_order_release);
    return true;
  }

  template <class Take>
  void drain(const Take& take) {
    const std::size_t last = pushed_.load(std::memory_order_acquire);
    for (std::size_t i = taken_.load(std::memory_order_relaxed); i != last; ++i) {
      take(events_[i % capacity]);
    }
    taken_.store(last, std::memory_order_release);
  }

  /// Only the owning thread writes these, so they need no read-modify-write.
  void count_open_steps(int change) noexcept {
    open_steps_.store(open_steps() + change, std::memory_order_relaxed);
  }
  [[nodiscard]] int open_steps() const noexcept {
    return open_steps_.load(std::memory_order_relaxed);
  }
  int count_open_scopes(int change) noexcept {
    const int count = open_scopes() + change;
    open_scopes_.store(count, std::memory_order_relaxed);
    return count;
  }
  [[nodiscard]] int open_scopes() const noexcept {
    return open_scopes_.load(std::memory_order_relaxed);
  }

  /// Makes an empty ring take all of its pages now.
  void touch() noexcept { events_.fill({}); }

  /// The bytes of the ring that have been written to, and so take pages.
  [[nodiscard]] std::size_t touched() const {
    const std::size_t pushed = pushed_.load(std::memory_order_relaxed);
    return (pushed < capacity ? pushed : capacity) * sizeof(probe_event);
  }

  std::uint32_t thread_id;

 private:
  std::atomic<std::size_t> pushed_{0};
  std::size_t known_taken_ = 0;
  std::atomic<int> open_steps_{0};
  std::atomic<int> open_scopes_{0};
  alignas(64) std::atomic<std::size_t> taken_{0};
  alignas(64) std::array<probe_event, capacity> events_;  // left untouched until used
};

}  // namespace gpuvitals::detail
