#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <optional>
#include <utility>

#include "../record/probes.hpp"
#include "../trace/error.hpp"
#include "../trace/text.hpp"
#include "device.hpp"
#include "free_list.hpp"

namespace gpuvitals {

/// When a pool takes memory from its device.
enum class reserve {
  on_demand,   ///< as it is needed, and keeps what is freed (PyTorch; TensorFlow with growth)
  nearly_all,  ///< 95% of what is free, at the start (TensorFlow)
  fraction,    ///< `share` of the device, at the start (JAX)
  fixed,       ///< `limit`, at the start (a TensorFlow logical device)
  uncached,    ///< for each buffer, and gives it back with the buffer
};

struct pool_policy {
  reserve takes = reserve::on_demand;
  percent share{75};
  std::optional<bytes> limit{};  ///< the most that the pool may hold
  bool keep_on_close = false;    ///< leave the memory to the end of the process, as frameworks do
};

/// Hands out device memory as frameworks do, and reports its use to the recorder. For one thread.
/// A freed buffer is reused at once, which is safe for work queued in order on one stream.
class memory_pool {
  struct segment {
    void* start;
    std::size_t size;
    detail::free_list ranges;
    std::size_t used = 0;
  };

 public:
  /// Owns a part of the pool, which must outlive it.
  class buffer {
   public:
    buffer() = default;
    buffer(buffer&& other) noexcept { swap(other); }
    buffer& operator=(buffer other) noexcept {
      swap(other);
      return *this;
    }
    ~buffer() {
      if (pool_ != nullptr) pool_->give_back(*home_, offset_, size_);
    }

    template <class Element = void>
    [[nodiscard]] Element* data() const {
      if (pool_ == nullptr) return nullptr;
      return reinterpret_cast<Element*>(static_cast<char*>(home_->start) + offset_);
    }
    [[nodiscard]] std::size_t size() const { return size_; }
    explicit operator bool() const { return pool_ != nullptr; }

   private:
    friend memory_pool;
    buffer(memory_pool& pool, segment& home, std::size_t offset, std::size_t size)
        : pool_(&pool), home_(&home), offset_(offset), size_(size) {}

    void swap(buffer& other) noexcept {
      std::swap(pool_, other.pool_);
      std::swap(home_, other.home_);
      std::swap(offset_, other.offset_);
      std::swap(size_, other.size_);
    }

    memory_pool* pool_ = nullptr;
    segment* home_ = nullptr;
    std::size_t offset_ = 0;
    std::size_t size_ = 0;
  };

  /// The device and the recorder must outlive the pool. Throws `out_of_memory` if the device
  /// cannot give what the policy takes at the start.
  template <device Device>
  memory_pool(Device& source, probes& run, const pool_policy& policy = {})
      : policy_(policy),
        run_(run),
        device_index_(source.index()),
        take_([&source](std::size_t size) { return source.allocate(size); }),
        release_([&source](void* block) { source.deallocate(block); }) {
    if (const std::optional<bytes> upfront = upfront_size(source.memory())) {
      policy_.limit = bytes{static_cast<double>(upfront->count() - upfront->count() % alignment)};
      add_segment(policy_.limit->count());
    }
    if (policy_.limit) {
      detail::internals_of(run_).report(detail::gauge::pool_limit, device_index_,
                                        static_cast<std::int64_t>(policy_.limit->value));
    }
    report();
  }

  memory_pool(const memory_pool&) = delete;
  memory_pool& operator=(const memory_pool&) = delete;

  ~memory_pool() {
    if (policy_.keep_on_close) return;
    for (const segment& held : segments_) release_(held.start);
    reserved_ = 0;
    report();
  }

  /// Throws `out_of_memory` if there is no room.
  buffer allocate(std::size_t size) {
    buffer made = try_allocate(size);
    if (made) return made;
    throw out_of_memory(
        "out of memory on device " + std::to_string(device_index_) + ": no room for " +
        detail::bytes_text(static_cast<double>(size)) + " with " +
        detail::bytes_text(used().value) + " in use" +
        (policy_.limit ? " of a limit of " + detail::bytes_text(policy_.limit->value) : ""));
  }

  /// An empty buffer if there is no room.
  buffer try_allocate(std::size_t size) {
    if (size > ~std::size_t{0} / 2) return {};  // rounding it up would wrap around
    size = round_up(std::max<std::size_t>(size, 1), alignment);
    for (segment& held : segments_) {
      if (buffer made = carve(held, size)) return made;
    }
    return grow(size) ? carve(segments_.back(), size) : buffer{};
  }

  [[nodiscard]] bytes used() const { return {static_cast<double>(used_)}; }
  [[nodiscard]] bytes reserved() const { return {static_cast<double>(reserved_)}; }

 private:
  static constexpr std::size_t alignment = 512;
  static constexpr std::size_t growth_step = 2U << 20U;

  static std::size_t round_up(std::size_t size, std::size_t unit) {
    return (size + unit - 1) / unit * unit;
  }

  [[nodiscard]] std::optional<bytes> upfront_size(memory_state memory) const {
    if (policy_.takes == reserve::on_demand || policy_.takes == reserve::uncached) return {};
    if (policy_.takes == reserve::fixed) {
      if (!policy_.limit) throw error("a pool that takes a fixed size needs a limit");
      return policy_.limit;
    }
    if (!(policy_.share.value > 0 && policy_.share.value <= 100)) {
      throw error("a pool's share must be above 0 % and at most 100 %");
    }
    const bytes wanted = policy_.takes == reserve::fraction
                             ? memory.total * (policy_.share.value / 100)
                             : memory.free * 0.95;
    return std::min(wanted, policy_.limit.value_or(wanted));
  }

  buffer carve(segment& held, std::size_t size) {
    const std::optional<std::size_t> offset = held.ranges.take(size);
    if (!offset) return {};
    held.used += size;
    used_ += size;
    report();
    return {*this, held, *offset, size};
  }

  bool grow(std::size_t needed) {
    if (policy_.takes != reserve::on_demand && policy_.takes != reserve::uncached) return false;
    std::size_t size = policy_.takes == reserve::uncached ? needed : round_up(needed, growth_step);
    if (policy_.limit) size = std::min(size, policy_.limit->count() - reserved_);
    size -= size % alignment;
    if (size < needed) return false;
    try {
      add_segment(size);
    } catch (const out_of_memory&) {
      return false;
    }
    return true;
  }

  void add_segment(std::size_t size) {
    const scope allocating = detail::open_scope(run_, detail::span_kind::allocation);
    segments_.push_back({take_(size), size, detail::free_list{size}});
    reserved_ += size;
  }

  void give_back(segment& home, std::size_t offset, std::size_t size) noexcept {
    home.ranges.give_back(offset, size);
    home.used -= size;
    used_ -= size;
    if (policy_.takes == reserve::uncached && home.used == 0) {
      const scope freeing = detail::open_scope(run_, detail::span_kind::allocation);
      release_(home.start);
      reserved_ -= home.size;
      segments_.remove_if([&](const segment& held) { return &held == &home; });
    }
    report();
  }

  void report() noexcept { run_.report_memory(used(), reserved(), device_index_); }

  pool_policy policy_;
  probes& run_;
  int device_index_;
  std::function<void*(std::size_t)> take_;
  std::function<void(void*)> release_;
  std::list<segment> segments_;
  std::size_t used_ = 0;
  std::size_t reserved_ = 0;
};

}  // namespace gpuvitals
