// The functions of inside.h.

#include "inside.h"
#include "recorders.hpp"

using namespace gpuvitals::detail;
using namespace gpuvitals::detail::inside;

int gpuvitals_version() { return GPUVITALS_INSIDE_VERSION; }

int gpuvitals_recording() { return session::start() != nullptr ? 1 : 0; }

int64_t gpuvitals_now() { return now(); }

void gpuvitals_mark(int kind, int64_t begin, int64_t samples) {
  mark_span(kind, {begin, now()}, samples);
}

void gpuvitals_begin_epoch() { mark_epoch(now()); }

void gpuvitals_report_memory(int device, int64_t used, int64_t reserved) {
  if (device < 0 || used < 0) return;
  with_recorder([&](collector& to) {
    to.report(gauge::pool_used, device, used);
    if (reserved >= 0) to.report(gauge::pool_reserved, device, reserved);
  });
}

void gpuvitals_finish() {
  if (session* const running = session::started()) running->finish();
}

void gpuvitals_release_cupti() {
  if (session* const running = session::start())
    running->stop_tracing("the job took CUPTI for a recorder or profiler of its own");
}
