#pragma once

#include <atomic>
#include <utility>

#include "heap_sampler.hpp"

namespace gpuvitals::detail {

/// The heap as steps end, without what the recorder and the Python hook have taken.
class kept_heap {
 public:
  void set_recorders(std::size_t size) { recorders_ = static_cast<std::int64_t>(size); }

  /// The hook cannot say what its work allocates, so an unusual rise across it is left out.
  void note_hooks_work(bool under_way) {
    hook_worked_ = true;
    hook_works_ = under_way;
  }

  /// For one thread at a time. Empty if there is no reading now.
  std::optional<heap_reading> read() noexcept {
    constexpr std::int64_t most_of_hook = 256 << 10;
    auto heap = hook_works_ ? std::nullopt : read_heap();
    if (!heap || hook_works_) return std::nullopt;
    const std::int64_t level = heap->used - recorders_;
    const std::int64_t rise = latest_ > 0 ? level - hooks_ - latest_ : 0;
    if (hook_worked_.exchange(false)) {
      hooks_ += std::clamp<std::int64_t>(rise - usual_rise_, 0, most_of_hook);
    } else {
      usual_rise_ = std::max<std::int64_t>(rise, 0);
    }
    latest_ = heap->used = std::max<std::int64_t>(level - hooks_, 0);
    // One slow reading may be the machine's doing, and must not leave a long gap.
    const timestamp before = std::exchange(last_pause_, heap->pause);
    heap->pause = std::min(heap->pause, before);
    // Growth is judged in about a hundred parts of the run, so a long one needs fewer readings.
    heap->pause = std::max(heap->pause, std::min((now() - made_) / 64, second));
    return heap;
  }

  [[nodiscard]] std::int64_t latest() const { return latest_; }

 private:
  const timestamp made_ = now();
  std::atomic<std::int64_t> recorders_{0}, latest_{0};
  std::atomic<bool> hook_works_{false}, hook_worked_{false};
  std::int64_t hooks_ = 0, usual_rise_ = 0;
  timestamp last_pause_ = 25 * millisecond;
};

}  // namespace gpuvitals::detail
