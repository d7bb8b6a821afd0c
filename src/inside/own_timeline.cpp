#include "own_timeline.hpp"

#include <dlfcn.h>

#include <gpuvitals/detail/cuda/own_calls.hpp>

#include "cupti_tracer.hpp"
#include "inside.h"

namespace gpuvitals::detail::inside {
namespace {

/// Unlike a cupti_tracer, it may wait for the devices, and so it has no windows and no late
/// records.
class own_timeline final : public sampler {
 public:
  explicit own_timeline(ledger& calls) {
    if (all_.work_heard_from == forever) feed_->resume();  // `watch` had left it paused
    feed_->report_calls_to(calls);
  }
  own_timeline(const own_timeline&) = delete;
  own_timeline& operator=(const own_timeline&) = delete;

  ~own_timeline() override {
    // NOLINTNEXTLINE(bugprone-unused-return-value): its destructor would call CUPTI
    if (all_.gave_up) feed_.release();
  }

 private:
  void sample(trace& out, const std::vector<int>& /*job*/) override {
    if (now() < due_) return;
    collect(out, false);
    due_ = now() + 100 * millisecond;
  }

  void settle(trace& out, const std::vector<int>& /*job*/) override { collect(out, true); }

  void collect(trace& out, bool everything) {
    if (all_.gave_up) return withdraw(out, cupti_tracer::shut_down);
    // Before the wait, since other threads may go on launching.
    const std::int64_t launched = all_.launched - launched_before_;
    if (everything) wait_for_devices();
    cupti_feed::flush(everything);
    const char* const unseen = feed_->why_incomplete(everything);
    out = feed_->take();
    if (!out.spans.empty() && !std::exchange(described_, true)) {
      out.facts.busy_from = busy_source::cupti;
      out.facts.calls_recorded = true;
    }
    if (unseen != nullptr) withdraw(out, unseen);
    const launch_balance records = feed_->balance();
    if (everything && launched > records.answered + records.untimed)
      withdraw(out, cupti_tracer::no_records);
  }

  void withdraw(trace& out, const char* why) {
    described_ = true;
    out.facts.busy_from = busy_source::withdrawn;
    out.facts.why_no_counts = out.facts.why_no_busy = why;
  }

  static void wait_for_devices() {
    const own_calls ours;
    const std::uint64_t in_use = cupti_feed::devices_in_use();
    for (int device = 0; device < 64; ++device) {
      if ((in_use & device_bit(device)) != 0) wait_for_device(device);
    }
  }

  cupti_state& all_ = shared_cupti();
  std::unique_ptr<cupti_feed> feed_ = std::make_unique<cupti_feed>();
  const std::int64_t launched_before_ = all_.launched;
  timestamp due_ = 0;
  bool described_ = false;
};

}  // namespace

void attach_own_timeline(collector& owner) {
  // CUDA may not have been used yet, and the driver says which CUPTI suits it.
  ::dlopen("libcuda.so.1", RTLD_LAZY);
  load_cupti();
  if (shared_cupti().process != this_process_id())
    throw error("CUPTI was in use before this process was forked");
  if (shared_cupti().gave_up) throw error(cupti_tracer::shut_down);
  if (!environment(injection_variable).empty()) gpuvitals_release_cupti();
  owner.attach(std::make_unique<own_timeline>(owner.calls()));
}

}  // namespace gpuvitals::detail::inside
