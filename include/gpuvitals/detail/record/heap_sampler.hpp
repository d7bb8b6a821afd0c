#pragma once

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "../os/clock.hpp"
#include "sampler.hpp"

namespace gpuvitals::detail {

struct heap_reading {
  std::int64_t used = 0;
  timestamp pause = 0;  ///< until the next
};

/// What glibc's malloc has handed out in this process. Empty with another C library.
inline std::optional<heap_reading> read_heap() noexcept {
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
  const timestamp cpu_before = cpu_now();
  const struct mallinfo2 heap = ::mallinfo2();
  // The call walks every free block with the heap locked, so a fragmented one is read less often.
  return heap_reading{static_cast<std::int64_t>(heap.uordblks + heap.hblkhd),
                      std::max(25 * millisecond, 200 * (cpu_now() - cpu_before))};
#else
  return std::nullopt;
#endif
}

class heap_sampler final : public sampler {
 public:
  void sample(trace& out, const std::vector<int>& /*job*/) override {
    const timestamp time = now();
    const auto heap = time >= due_ ? read_heap() : std::nullopt;
    if (!heap) return;
    due_ = time + heap->pause;
    out.add(gauge::heap_used, ::getpid(), time, static_cast<double>(heap->used));
  }

 private:
  timestamp due_ = 0;
};

}  // namespace gpuvitals::detail
