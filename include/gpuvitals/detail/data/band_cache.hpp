#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <unordered_map>

#include "filters.hpp"

namespace gpuvitals::detail::h5 {

/// Decoded bands of chunks, within a byte budget, shared by a loader's threads.
class band_cache {
  struct entry {
    std::size_t band = 0;
    raw_bytes data{};
    std::size_t capacity = 0;
    int users = 0;
    bool ready = false;
  };
  using position = std::list<entry>::iterator;

 public:
  enum class answer { hit, to_fill, busy, no_room };

  /// Keeps an entry from being evicted. One that was to be filled and is not gets dropped.
  class lease {
   public:
    lease(const lease&) = delete;
    lease& operator=(const lease&) = delete;
    ~lease() {
      if (cache_ != nullptr) cache_->release(entry_);
    }

    [[nodiscard]] std::byte* data() const { return entry_->data.get(); }
    void mark_filled() const { cache_->publish(entry_); }

    const answer state;

   private:
    friend band_cache;
    explicit lease(answer given, band_cache* cache = nullptr, position at = {})
        : state(given), cache_(cache), entry_(at) {}

    band_cache* cache_;
    position entry_;
  };

  /// Under a full shuffle every band is as likely as any other to come next, so a full cache does
  /// best to keep what it has. `replaces` is for orders that move on and do not come back soon.
  band_cache(std::size_t budget, bool replaces) : budget_(budget), replaces_(replaces) {}

  /// While another thread fills the band, this waits if `wait` is set and else answers `busy`.
  lease find(std::size_t band, std::size_t size, bool wait) {
    if (budget_ == 0) return lease{answer::no_room};
    std::unique_lock lock{mutex_};
    for (auto found = bands_.find(band); found != bands_.end(); found = bands_.find(band)) {
      if (found->second->ready) return lend(found->second, answer::hit);
      if (!wait) return lease{answer::busy};
      filled_.wait(lock);
    }
    if (size > budget_) return lease{answer::no_room};
    while (held_ + size > budget_) {
      const auto oldest = replaces_ ? oldest_unused() : by_age_.end();
      if (oldest == by_age_.end()) return lease{answer::no_room};
      if (oldest->capacity < size) {
        drop(oldest);
        continue;
      }
      // Taking over its memory and its nodes keeps the steady state free of allocation.
      auto node = bands_.extract(oldest->band);
      node.key() = oldest->band = band;
      bands_.insert(std::move(node));
      oldest->ready = false;
      return lend(oldest, answer::to_fill);
    }
    by_age_.push_back({.band = band, .data = allocate_bytes(size), .capacity = size});
    held_ += size;
    return lend(bands_[band] = std::prev(by_age_.end()), answer::to_fill);
  }

  /// Whether the band is there or on its way. That may have changed by the time of find().
  bool has(std::size_t band) {
    if (held_ == 0) return false;
    const std::lock_guard lock{mutex_};
    return bands_.contains(band);
  }

  /// Evicts at once, except what a thread is reading, which goes when that thread is done.
  void set_budget(std::size_t budget) {
    const std::lock_guard lock{mutex_};
    budget_ = budget;
    trim();
  }

  [[nodiscard]] std::size_t held() const { return held_; }

 private:
  lease lend(position at, answer given) {
    ++at->users;
    by_age_.splice(by_age_.end(), by_age_, at);
    return lease{given, this, at};
  }

  void publish(position at) {
    const std::lock_guard lock{mutex_};
    at->ready = true;
    filled_.notify_all();
  }

  void release(position at) {
    const std::lock_guard lock{mutex_};
    --at->users;
    if (!at->ready) {
      drop(at);
      filled_.notify_all();
    }
    trim();
  }

  position oldest_unused() {
    return std::find_if(by_age_.begin(), by_age_.end(), [](auto& e) { return e.users == 0; });
  }

  void drop(position at) {
    held_ -= at->capacity;
    bands_.erase(at->band);
    by_age_.erase(at);
  }

  void trim() {
    while (held_ > budget_ && oldest_unused() != by_age_.end()) drop(oldest_unused());
  }

  std::mutex mutex_;
  std::condition_variable filled_;
  std::list<entry> by_age_;
  std::unordered_map<std::size_t, position> bands_;
  std::atomic<std::size_t> budget_, held_{0};
  bool replaces_;
};

}  // namespace gpuvitals::detail::h5
