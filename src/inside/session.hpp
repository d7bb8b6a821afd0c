#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include <gpuvitals/detail/record/collector.hpp>

#include "outbox.hpp"

namespace gpuvitals::detail::inside {

/// Where a process's record of its device comes from. One thread calls it at a time.
class device_tracer {
 public:
  device_tracer() = default;
  device_tracer(const device_tracer&) = delete;
  device_tracer& operator=(const device_tracer&) = delete;
  virtual ~device_tracer() = default;

  /// Fills `out` with what is new, and keeps `status` up to date.
  virtual void collect(trace& out, process_status& status) = 0;

  /// The same, as the process ends.
  virtual void finish(trace& out, process_status& status) = 0;
};

/// The recording of this process. It is never destroyed, since the job's threads and exit handlers
/// may call it to the very end.
class session {
 public:
  /// Starts it if need be. Null outside a watched job, and once it cannot report.
  static session* start() noexcept;

  /// Null unless this process has started one.
  static session* started() noexcept;

  [[nodiscard]] collector& recorder() { return *recorder_; }

  [[nodiscard]] bool leak_is_unexplained() const { return outbox_.leak_unexplained; }

  /// Only the first call counts. An exception from `make` or the tracer switches tracing off.
  void trace_device(std::unique_ptr<device_tracer> (*make)(ledger& calls)) noexcept;

  void stop_tracing(const char* why) noexcept;

  /// Has our thread send the last report, and waits for that, but not for long: exit() may have
  /// been called by a signal's handler, while this thread holds locks of CUDA's or malloc's.
  void finish() noexcept;

  /// For a CUDA call from an exit handler that runs after ours, such as a static object's free.
  void report_late_call() noexcept;

 private:
  class poller;
  enum class phase : std::uint8_t { running, ending, ended, unheard };

  explicit session(std::string_view address);
  void poll(trace& out, bool late) noexcept;
  void send(const trace& part) noexcept;
  void switch_off(std::string_view why);

  std::atomic<phase> phase_{phase::running};
  collector* recorder_ = nullptr;

  std::mutex tracing_;
  std::unique_ptr<device_tracer> tracer_;
  process_status status_;

  std::mutex sending_;
  outbox outbox_;
  process_status sent_, polled_;
  std::uint32_t polled_by_ = 0;  ///< the thread whose next part holds what `polled_` speaks of
  timestamp sent_at_ = 0;
};

}  // namespace gpuvitals::detail::inside
