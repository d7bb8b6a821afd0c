#pragma once

// The bodies of probes.hpp. They run inside the user's loop, so they are inline in both modes.

#include "../../probes.hpp"

namespace gpuvitals {

inline scope::scope(detail::probe_sink& sink, detail::span_kind kind, std::int64_t amount)
    : open_{&sink, &sink.ring(), amount, kind} {
  open_.depth = open_.ring->count_open_scopes(+1);
  if (kind == detail::span_kind::step) {
    if (open_.ring->open_steps() != 0) sink.misuse("a step began inside another step");
    if (amount < 0) sink.misuse("a step had a negative number of samples");
    open_.ring->count_open_steps(+1);
  } else if (kind == detail::span_kind::epoch) {
    if (sink.open_epoch.exchange(sink.epochs_begun++) != detail::no_epoch) {
      sink.misuse("an epoch began inside another epoch");
    }
  }
  open_.epoch = sink.open_epoch.load(std::memory_order_relaxed);
  open_.hooks = sink.hooks.load(std::memory_order_acquire);
  if (open_.hooks != nullptr) open_.range = open_.hooks->start(kind);
  open_.begin = detail::now();
  if (kind == detail::span_kind::epoch) {
    sink.push(*open_.ring, {open_.begin, open_.begin, 0, open_.epoch, false,
                            detail::span_kind::epoch_start, detail::gauge{}});
  }
}

inline void scope::end() noexcept {
  if (open_.sink == nullptr) return;
  const detail::timestamp time = detail::now();
  detail::probe_sink& sink = *std::exchange(open_.sink, nullptr);
  if (open_.hooks != nullptr) open_.hooks->end(open_.range);
  if (&sink.ring() != open_.ring) {
    ++sink.strayed_scopes;
    sink.misuse("a scope ended on another thread than the one that began it");
    return;
  }
  sink.push(*open_.ring,
            {open_.begin, time, open_.amount, open_.epoch, false, open_.kind, detail::gauge{}});
  if (open_.kind == detail::span_kind::step) {
    open_.ring->count_open_steps(-1);
    sink.after_step(time);
  } else if (open_.kind == detail::span_kind::epoch) {
    if (open_.ring->open_steps() != 0)
      sink.misuse("an epoch ended while one of its steps was open");
    sink.open_epoch = detail::no_epoch;
  }
  if (open_.ring->count_open_scopes(-1) + 1 != open_.depth) {
    sink.misuse("scopes ended out of order; end the inner one first");
  }
}

inline void probes::report_memory(bytes used, bytes reserved, int device) {
  // An unsigned count that has gone below zero is far above this.
  constexpr double most = 1e18;
  if (!(used.value >= 0 && used.value < most && reserved.value >= 0 && reserved.value < most)) {
    return sink_->misuse("report_memory was given a size that is negative or not a number");
  }
  if (device < 0) return sink_->misuse("report_memory was given a negative device");
  sink_->report(detail::gauge::pool_used, device, static_cast<std::int64_t>(used.value));
  sink_->report(detail::gauge::pool_reserved, device, static_cast<std::int64_t>(reserved.value));
}

namespace detail {

/// A scope of a kind that only the library marks.
inline scope open_scope(const probes& run, span_kind kind) {
  return access::make<scope>(internals_of(run), kind);
}

}  // namespace detail
}  // namespace gpuvitals
