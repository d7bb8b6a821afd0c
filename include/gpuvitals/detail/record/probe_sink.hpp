#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "../os/clock.hpp"
#include "event_ring.hpp"

namespace gpuvitals::detail {

/// Shows scopes to another tool, as NVTX ranges. Ranges may overlap without nesting.
struct range_hooks {
  std::uint64_t (*start)(span_kind kind) noexcept;
  void (*end)(std::uint64_t range) noexcept;
};

/// The side of the collector that probes see.
class probe_sink {
 public:
  probe_sink(const probe_sink&) = delete;
  probe_sink& operator=(const probe_sink&) = delete;
  virtual ~probe_sink() = default;

  /// The calling thread's ring. Only a thread's first call takes a lock.
  event_ring& ring() {
    thread_local std::array<std::pair<std::uint64_t, event_ring*>, 4> recent{};
    auto& [owner, known] = recent[id_ % recent.size()];
    if (owner != id_) {
      known = &ring_of_this_thread();
      owner = id_;
    }
    return *known;
  }

  void push(event_ring& to, const probe_event& event) noexcept {
    while (!to.try_push(event)) make_room(to);
  }

  void report(gauge what, int subject, std::int64_t value) {
    event_ring& own = ring();
    push(own, {readings_made++, now(), value, subject, true, span_kind{}, what});
  }

  /// Now and then, reads the heap. A leak far smaller than a step's temporaries shows only here.
  void after_step(timestamp time) noexcept {
    if (time >= heap_due_.load(std::memory_order_relaxed)) read_kept_heap();
  }

  /// An allocator has handed out a buffer, or taken one back.
  virtual void buffer_allocated(const void* address, std::size_t size, int device) = 0;
  virtual void buffer_freed(const void* address) = 0;

  /// Marks the run as one that cannot be judged.
  virtual void misuse(const char* how) noexcept = 0;

  std::atomic<std::int32_t> open_epoch{no_epoch};
  std::atomic<std::int32_t> epochs_begun{0};
  std::atomic<const range_hooks*> hooks{nullptr};
  std::atomic<std::int64_t> readings_made{0};
  std::atomic<int> strayed_scopes{0};  ///< ended on another thread, so their rings count them open

 protected:
  probe_sink() = default;
  virtual event_ring& ring_of_this_thread() = 0;
  virtual void make_room(event_ring& full) noexcept = 0;
  virtual void read_kept_heap() noexcept = 0;

  std::atomic<timestamp> heap_due_{0};

 private:
  // Unlike an address, an id is not reused. A count would repeat across shared libraries.
  const std::uint64_t id_ =
      static_cast<std::uint64_t>(now()) ^ (reinterpret_cast<std::uintptr_t>(this) << 20U);
};

/// What a scope remembers until it ends. Without a sink, it has ended.
struct open_span {
  probe_sink* sink = nullptr;
  event_ring* ring = nullptr;
  std::int64_t amount = 0;
  span_kind kind{};
  int depth = 0;
  std::int32_t epoch = no_epoch;
  const range_hooks* hooks = nullptr;
  std::uint64_t range = 0;
  timestamp begin = 0;
};

}  // namespace gpuvitals::detail
