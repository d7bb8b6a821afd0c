#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "../os/clock.hpp"
#include "../os/posix.hpp"
#include "../os/proc.hpp"
#include "../record/sampler.hpp"

namespace gpuvitals::detail {

/// Runs tasks in order on a worker thread. Like a time-sliced GPU, it counts as busy whenever it
/// has work pending, whether or not the thread has a core.
class host_stream {
 public:
  host_stream(int device, std::size_t depth)
      : device_(static_cast<std::int16_t>(device)), depth_(depth) {}
  host_stream(const host_stream&) = delete;
  host_stream& operator=(const host_stream&) = delete;
  ~host_stream() { close(); }

  std::uint64_t launch(std::string_view name, std::function<void()> work) {
    const std::uint32_t thread = this_thread_id();
    std::unique_lock lock{mutex_};
    // The thread starts late, so that a job can fork after it has allocated.
    if (!worker_.joinable()) worker_ = std::thread([this] { serve(); });
    finished_one_.wait(lock, [&] { return queue_.size() < depth_; });
    queue_.push_back({std::move(work), now(), thread, done_.name_index(name)});
    has_work_.notify_one();
    return ++launched_;
  }

  /// Waits for that task, and returns the first exception of any task so far.
  std::exception_ptr wait(std::uint64_t ticket) noexcept {
    std::unique_lock lock{mutex_};
    ticket = std::min(ticket, launched_);
    finished_one_.wait(lock, [&] { return finished_ >= ticket; });
    return failure_;
  }
  std::exception_ptr wait_for_all() noexcept { return wait(~std::uint64_t{0}); }

  /// Finishes what is queued and ends the thread.
  void close() noexcept {
    {
      const std::lock_guard lock{mutex_};
      closing_ = true;
    }
    has_work_.notify_one();
    if (worker_.joinable()) worker_.join();
  }

  void take_spans(trace& out) {
    const std::lock_guard lock{mutex_};
    out.spans = std::exchange(done_.spans, {});
    if (!out.spans.empty()) out.names = done_.names;
  }

  /// 0 while it has no thread.
  [[nodiscard]] int worker_id() const { return worker_id_; }

 private:
  struct task {
    std::function<void()> work;
    timestamp submitted;
    std::uint32_t thread;
    std::uint32_t name;
  };

  void serve() {
    timestamp previous_end = 0;
    worker_id_ = static_cast<int>(this_thread_id());
    std::unique_lock lock{mutex_};
    for (;;) {
      has_work_.wait(lock, [&] { return closing_ || !queue_.empty(); });
      if (queue_.empty()) return;
      task next = std::move(queue_.front());
      queue_.pop_front();
      std::exception_ptr failure = failure_;
      lock.unlock();
      const timestamp cpu_before = cpu_now();
      try {
        if (!failure) next.work();
      } catch (...) {
        failure = std::current_exception();
      }
      const timestamp cpu_time = cpu_now() - cpu_before;
      next.work = nullptr;  // what it captured goes before anyone is told that it is done
      lock.lock();
      failure_ = failure;
      const timestamp begin = std::max(next.submitted, previous_end);
      previous_end = now();
      done_.spans.push_back({.kind = span_kind::kernel,
                             .role = span_role::host_task,
                             .device = device_,
                             .begin = begin,
                             .end = previous_end,
                             .submitted = next.submitted,
                             .amount = cpu_time,
                             .name = next.name,
                             .thread = next.thread});
      ++finished_;
      finished_one_.notify_all();
    }
  }

  std::int16_t device_;
  std::size_t depth_;
  std::mutex mutex_;
  std::condition_variable has_work_, finished_one_;
  std::deque<task> queue_;
  trace done_;
  std::uint64_t launched_ = 0, finished_ = 0;
  std::exception_ptr failure_;
  bool closing_ = false;
  std::atomic<int> worker_id_ = 0;
  std::thread worker_;
};

/// Hands a stream's spans to the recorder, which may outlive the device.
class host_timeline final : public sampler {
 public:
  explicit host_timeline(std::shared_ptr<host_stream> stream) : stream_(std::move(stream)) {}

  void sample(trace& out, const std::vector<int>& /*job*/) override {
    stream_->take_spans(out);
    const int worker = stream_->worker_id();
    if (worker == 0) return;
    proc_file::buffer text;
    if (const auto queued =
            nth_number(proc_file{proc_path(worker, "schedstat"), false}.read(text), 1))
      out.add(gauge::stream_queue_wait, worker, now(), *queued / 1e9);
  }

  void settle(trace& out, const std::vector<int>& job) override {
    const std::exception_ptr failure = stream_->wait_for_all();
    sample(out, job);
    if (failure) out.facts.misuse = "a task on the host device threw an exception";
  }

 private:
  std::shared_ptr<host_stream> stream_;
};

}  // namespace gpuvitals::detail
