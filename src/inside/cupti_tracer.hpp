#pragma once

#include <deque>
#include <memory>

#include <gpuvitals/detail/cuda/cupti_feed.hpp>

#include "find_cupti.hpp"
#include "session.hpp"
#include "windows.hpp"

namespace gpuvitals::detail::inside {

/// The device's work in a job that knows nothing of us. It never waits for the device, and holds
/// the records against the launches, so that work with no record is not taken for idle time.
class cupti_tracer final : public device_tracer {
 public:
  static constexpr const char* no_records =
      "CUPTI gave no records for some launches, as when the job starts a profiler of its own";
  static constexpr const char* shut_down = "CUPTI met a fatal error, and shut itself down";

  explicit cupti_tracer(ledger& calls) { feed_->report_calls_to(calls); }
  cupti_tracer(const cupti_tracer&) = delete;
  cupti_tracer& operator=(const cupti_tracer&) = delete;

  ~cupti_tracer() override {
    if (!hands_off_ && !all_.gave_up) return;
    all_.work_heard_from = forever;
    // NOLINTNEXTLINE(bugprone-unused-return-value): its destructor would call CUPTI
    feed_.release();
  }

  void collect(trace& out, process_status& status) override {
    const timestamp time = now();
    if (time < due_) return;
    // Often at first, so that a job which soon crashes has not lost most of its run.
    due_ = time + std::min((time - start_) / 16, 100 * millisecond);
    take(out, status);
    if (!status.why_no_records.empty()) return;
    const bool open = plan_.is_open(time, all_.launched);
    if (open == !status.paused) return;
    status.paused = !open;
    if (!open) return feed_->pause();
    written_off_ = all_.launched - feed_->balance().answered;
    marks_.clear();
    feed_->resume();
    status.complete_until = status.window_begin = now();
  }

  void finish(trace& out, process_status& status) override {
    const bool first = !std::exchange(finished_, true);
    // After our own exit handler, CUDA may be half gone.
    if (first || unanswered() > 0) take(out, status);
    if (status.paused || !status.why_no_records.empty()) return;
    if (first) {
      // Work that is still running loses its times, and the steps before it stay good.
      cupti_feed::flush(true);
      trace rest = feed_->take();
      if (!rest.facts.misuse.empty()) status.why_no_records = rest.facts.misuse;
      rest.disturbances.clear();
      merge(out, rest);
      note_complete(status);
      if (unanswered() > feed_->balance().untimed) status.why_no_records = no_records;
    }
    status.left_work = unanswered() > 0 || feed_->balance().untimed > 0;
    if (!status.left_work) status.complete_until = now();
  }

 private:
  /// How many launches there had been by some time.
  struct launch_mark {
    timestamp time;
    std::int64_t launched;
  };

  [[nodiscard]] std::int64_t answered() const { return feed_->balance().answered + written_off_; }
  [[nodiscard]] std::int64_t unanswered() const { return all_.launched - answered(); }

  void note_complete(process_status& status) {
    for (; !marks_.empty() && marks_.front().launched <= answered(); marks_.pop_front())
      status.complete_until = marks_.front().time;
  }

  void take(trace& out, process_status& status) {
    if (all_.gave_up) throw error(shut_down);
    if (!status.why_no_records.empty()) {
      feed_->take();  // what still comes must not pile up
      return;
    }
    const launch_mark present{now(), all_.launched};
    if (marks_.size() > 1 && marks_.back().launched == present.launched) marks_.pop_back();
    if (marks_.size() < most_marks) marks_.push_back(present);
    cupti_feed::flush(false);
    const char* const unseen = feed_->why_incomplete(false);
    out = feed_->take();
    note_devices(status);
    if (status.paused) {
      out = {};  // stragglers of the last window
      return;
    }
    note_complete(status);
    // No host gets this far ahead of its device. Whoever has the records must not be disturbed.
    hands_off_ = present.launched - answered() > window_plan::window_launches;
    status.why_no_records = hands_off_          ? no_records
                            : unseen != nullptr ? unseen
                                                : out.facts.why_no_counts;
    if (hands_off_) {
      all_.work_heard_from = forever;
    } else if (!status.why_no_records.empty()) {
      feed_->pause();
    }
  }

  void note_devices(process_status& status) const {
    const std::uint64_t in_use = cupti_feed::devices_in_use();
    for (int device = 0; device < 64; ++device) {
      if ((in_use & device_bit(device)) != 0 && !status.devices.contains(device))
        status.devices[device] = uuid_of_device(device).value_or("");
    }
  }

  static constexpr std::size_t most_marks = 1024;

  std::unique_ptr<cupti_feed> feed_ = std::make_unique<cupti_feed>();
  cupti_state& all_ = shared_cupti();
  const timestamp start_ = now();
  window_plan plan_{start_};
  std::deque<launch_mark> marks_;
  std::int64_t written_off_ = 0;  ///< launches at the edges of windows, which have no record
  timestamp due_ = 0;
  bool hands_off_ = false, finished_ = false;
};

}  // namespace gpuvitals::detail::inside
