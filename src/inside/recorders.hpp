#pragma once

#include "inside.h"
#include "listeners.hpp"
#include "session.hpp"

namespace gpuvitals::detail::inside {

template <class Work>
void with_recorder(const Work& work) noexcept try {
  if (session* const running = session::start()) work(running->recorder());
  listeners::each(work);
} catch (const std::exception&) {
  return;  // there was no memory for this thread's ring
}

/// Ignores a kind other than inside.h's, and times that make no sense.
inline void mark_span(int kind, interval time, std::int64_t samples) {
  if (kind != GPUVITALS_STEP && kind != GPUVITALS_INPUT_WAIT) return;
  if (time.begin <= 0 || time.begin > time.end) return;
  with_recorder([&](collector& to) {
    to.push(to.ring(),
            {time.begin, time.end, std::max<std::int64_t>(samples, 0), to.open_epoch, false,
             kind == GPUVITALS_STEP ? span_kind::step : span_kind::input_wait, gauge{}});
    if (kind == GPUVITALS_STEP) to.after_step(time.end);
  });
}

inline void mark_epoch(timestamp begin) {
  with_recorder([&](collector& to) {
    const std::int32_t epoch = to.open_epoch = to.epochs_begun++;
    to.push(to.ring(), {begin, begin, 0, epoch, false, span_kind::epoch_start, gauge{}});
  });
}

}  // namespace gpuvitals::detail::inside
