#include "session.hpp"

#include <thread>

#include <gpuvitals/detail/os/proc.hpp>

namespace gpuvitals::detail::inside {
namespace {

// Plain atomics, which a forked child can reset whatever its parent was doing.
std::atomic<session*> of_process{nullptr}, being_made{nullptr};
enum class attempt : std::uint8_t { none, under_way, over };
std::atomic<attempt> starting{attempt::none};

void finish_current() {
  if (session* const running = session::started()) running->finish();
}

// A child has no thread of ours, and a flush there would hang. It may start a session of its own.
void forget_parent() {
  of_process = nullptr;
  starting = attempt::none;
}

std::string name_of_this_process() {
  const auto self = read_process(::getpid());
  return self ? self->name : "";
}

}  // namespace

class session::poller final : public sampler {
 public:
  explicit poller(session& owner) : owner_(owner) {}

 private:
  void sample(trace& out, const std::vector<int>& /*job*/) override { owner_.poll(out, false); }
  void settle(trace& out, const std::vector<int>& /*job*/) override { owner_.poll(out, true); }

  session& owner_;
};

session::session(std::string_view address)
    : status_{.pid = ::getpid(), .name = name_of_this_process(), .started = now()},
      outbox_(address),
      sent_(status_) {}

session* session::started() noexcept { return of_process; }

session* session::start() noexcept {
  if (attempt none = attempt::none; starting.compare_exchange_strong(none, attempt::under_way)) {
    try {
      const std::string address = environment(report_variable);
      std::unique_ptr<session> made{new session(address)};
      if (made->outbox_.send(frame_of(made->status_, {}))) {
        session* const kept = being_made = made.release();
        const auto outlet = [](int, const trace& part) { being_made.load()->send(part); };
        // Without CUPTI's buffers to empty, the thread can wake less often.
        const bool traced = !environment(injection_variable).empty();
        kept->recorder_ = new collector(outlet, -1, collector::heap::left_alone,
                                        traced ? collector::usual_period : second / 10);
        kept->recorder_->attach(std::make_unique<poller>(*kept));
        of_process = kept;
      }
    } catch (const std::exception&) {
      of_process = nullptr;  // `watch` says that no report came
    }
    starting = attempt::over;
  }
  while (starting == attempt::under_way) std::this_thread::yield();
  session* const found = of_process;
  return found != nullptr && found->phase_ != phase::unheard ? found : nullptr;
}

void session::switch_off(std::string_view why) {
  tracer_.reset();
  if (status_.why_no_calls.empty()) status_.why_no_records = status_.why_no_calls = why;
}

void session::trace_device(std::unique_ptr<device_tracer> (*make)(ledger&)) noexcept try {
  const std::lock_guard lock{tracing_};
  if (std::exchange(status_.uses_cuda, true)) return;
  // Again, so that it comes before the handlers that CUDA has registered by now.
  std::atexit(finish_current);
  try {
    if (status_.why_no_calls.empty()) tracer_ = make(recorder_->calls());
  } catch (const std::exception& problem) {
    switch_off(problem.what());
  }
  // At once, so that even a process that dies now is known to have used CUDA.
  const std::lock_guard sending{sending_};
  sent_.uses_cuda = true;
  sent_.why_no_records = sent_.why_no_calls = status_.why_no_calls;
  polled_by_ = 0;
  outbox_.send(frame_of(sent_, {}));
} catch (const std::exception&) {
  phase_ = phase::unheard;
}

void session::stop_tracing(const char* why) noexcept try {
  const std::lock_guard lock{tracing_};
  switch_off(why);
} catch (const std::exception&) {
  phase_ = phase::unheard;
}

void session::poll(trace& out, bool late) noexcept try {
  const phase present = phase_;
  if (present == phase::ended && !late) return;
  const std::lock_guard lock{tracing_};
  if (present == phase::unheard) return tracer_.reset();
  try {
    if (!tracer_) {
      status_.complete_until = now();
    } else if (present == phase::running) {
      tracer_->collect(out, status_);
    } else {
      tracer_->finish(out, status_);
    }
  } catch (const std::exception& problem) {
    switch_off(problem.what());
  }
  status_.ended = present != phase::running;
  const std::lock_guard sending{sending_};
  polled_ = status_;
  polled_by_ = this_thread_id();
} catch (const std::exception&) {
  phase_ = phase::unheard;
}

void session::send(const trace& part) noexcept try {
  const std::lock_guard lock{sending_};
  if (phase_ == phase::unheard) return;
  const bool polled = polled_by_ == this_thread_id();
  bool due = !part.spans.empty() || !part.sites.empty() || part.gauges.size() > 1 ||
             !part.python.empty() || !part.software.empty();
  if (polled) {
    due = due || polled_.ended || polled_.paused != sent_.paused ||
          polled_.why_no_records != sent_.why_no_records || now() > sent_at_ + second / 4;
    polled_by_ = 0;
    if (due) sent_ = polled_;
  }
  if (!due) return;
  sent_at_ = now();
  if (!outbox_.send(frame_of(sent_, part))) {
    phase_ = phase::unheard;
  } else if (sent_.ended) {
    phase_ = phase::ended;
  }
} catch (const std::exception&) {
  phase_ = phase::unheard;
}

void session::finish() noexcept {
  if (recorder_->forked()) return;  // by vfork() or clone(), which run no fork handlers
  phase running = phase::running;
  if (!phase_.compare_exchange_strong(running, phase::ending)) return;
  const timestamp deadline = now() + 2 * second;
  recorder_->hurry();
  while (phase_ == phase::ending && now() < deadline) ::usleep(250);
}

void session::report_late_call() noexcept try {
  if (phase_ == phase::ended) recorder_->settle();
} catch (const std::exception&) {
  phase_ = phase::unheard;
}

[[gnu::constructor]] static void add_handlers() {
  ::pthread_atfork(nullptr, nullptr, forget_parent);
  std::atexit(finish_current);
}

}  // namespace gpuvitals::detail::inside
