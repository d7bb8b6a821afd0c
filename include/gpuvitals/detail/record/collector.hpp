#pragma once

#include <sys/syscall.h>

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "../../probes.hpp"
#include "../os/ticker.hpp"
#include "../trace/fold.hpp"
#include "../trace/merge.hpp"
#include "heap_sampler.hpp"
#include "kept_heap.hpp"
#include "ledger.hpp"
#include "nvml_sampler.hpp"
#include "own_memory.hpp"
#include "process_sampler.hpp"
#include "sampler.hpp"

namespace gpuvitals::detail {

/// Turns the probes' events and the samplers' readings into a trace, on a thread of its own.
class collector final : public probe_sink {
 public:
  /// Takes each new part of the trace away, to another process.
  using outlet = void (*)(int channel, const trace& part);

  static constexpr timestamp usual_period = 10 * millisecond;

  /// Keeps the trace, and samples this process itself.
  collector() {
    attach(std::make_unique<process_sampler>());
    attach(std::make_unique<heap_sampler>());
    if (nvml::library() != nullptr) watch(std::make_unique<nvml_sampler>());
    start();
  }

  /// Sampling the heap locks it at any moment, which a job that marks no steps must not feel.
  enum class heap : std::uint8_t { sampled, left_alone };

  /// Keeps nothing. The supervisor samples from outside.
  collector(outlet send, int channel, heap its_heap = heap::sampled,
            timestamp period = usual_period)
      : send_(send), channel_(channel) {
    if (its_heap == heap::sampled) attach(std::make_unique<heap_sampler>());
    start(period);
  }

  /// Has the thread collect now. It takes no lock, so a signal's handler may call it.
  void hurry() noexcept { ticker_.hurry(); }

  /// Deletes a collector where that is safe. A forked child has only a copy of it, without the
  /// threads and with the parent's descriptors; and a scope that is still open will write to it.
  static void dispose(collector* done) noexcept {
    if (!done->forked() && done->close()) delete done;
  }

  /// Whether this process is a child of the one that is recorded.
  [[nodiscard]] bool forked() const { return ::getpid() != self_[0]; }

  [[nodiscard]] bool supervised() const { return send_ != nullptr; }

  [[nodiscard]] ledger& calls() { return ledger_; }
  [[nodiscard]] kept_heap& heap_between_steps() { return kept_heap_; }

  void buffer_allocated(const void* address, std::size_t size, int device) override {
    ledger_.note_allocation({"allocate"}, span_role::cached_memory, device, address, size);
  }
  void buffer_freed(const void* address) override {
    ledger_.note_free({}, span_role::cached_memory, address);
  }

  /// Adds a sampler, and takes its first readings at once.
  template <class Sampler>
  void attach(std::unique_ptr<Sampler> added) {
    adopt(std::move(added), &type_tag<Sampler>).attached_to(*this);
  }

  /// The attached sampler of that type, or null. Takes no lock.
  template <class Sampler>
  [[nodiscard]] Sampler* find() const {
    for (const entry* e = newest_; e != nullptr; e = e->older) {
      if (e->type == &type_tag<Sampler>) return static_cast<Sampler*>(e->source.get());
    }
    return nullptr;
  }

  /// Replaces the guess at which cards this process sees by what CUDA says.
  void watch_only(const std::vector<std::string>& uuids) {
    if (supervised() || nvml::start() != nvml::success) return;
    watch(std::make_unique<nvml_sampler>(nvml_sampler::cards_of(uuids)));
  }

  /// Counts a device as the job's, whether or not it is given work.
  void note_opened(int device) {
    const std::lock_guard lock{tracing_};
    trace_.opened_devices |= device_bit(device);
  }

  void record(const own_metric& what, double value) {
    if (forked()) return;
    const std::lock_guard lock{tracing_};
    trace_.own(what).readings.add(now(), value);
  }

  /// Takes in what was found outside the probes and samplers.
  void add(const trace& part) {
    const std::lock_guard lock{tracing_};
    merge(trace_, part);
  }

  void learn(const run_facts& facts) {
    const std::lock_guard lock{tracing_};
    trace_.facts.update(facts);
  }

  void set_version(std::string_view software, std::string text) {
    const std::lock_guard lock{tracing_};
    set_value(trace_.software, software, std::move(text));
  }

  /// The first is kept: later ones mostly follow from it.
  void misuse(const char* how) noexcept override {
    const char* none = nullptr;
    misuse_.compare_exchange_strong(none, how);
  }

  /// Waits for the devices, and returns all that has been recorded.
  trace snapshot() {
    if (forked()) {
      trace nothing;
      nothing.facts.misuse = "the recorder was made before a fork; make one in the child";
      return nothing;
    }
    settle();
    const bool step_open = ring().open_steps() != 0;
    const std::lock_guard lock{tracing_};
    trace copy = trace_;
    if (!copy.facts.on_host) {
      merge(copy, of_cards_);
      copy.facts.update(trace_.facts);
    }
    if (step_open) copy.facts.misuse = "a step is still open; end its scope first";
    return copy;
  }

  /// Waits for the devices, and collects the rest.
  void settle() { collect(&sampler::settle); }

 private:
  using sampling = void (sampler::*)(trace&, const std::vector<int>&);

  struct entry {
    std::unique_ptr<sampler> source;
    const void* type;
    const entry* older;
  };

  template <class>
  static constexpr char type_tag = 0;

  /// Ends the recording. False if a scope is still open.
  bool close() noexcept {
    ticker_.stop();
    if (send_ != nullptr) {
      for (const auto& ring : rings_) {
        if (ring->open_steps() != 0) misuse("a step was still open when the job returned");
      }
      settle();
    }
    newest_ = nullptr;
    samplers_.clear();
    int open = -strayed_scopes;
    for (const auto& ring : rings_) open += ring->open_scopes();
    return open == 0;
  }

  sampler& adopt(std::unique_ptr<sampler> added, const void* type) {
    const std::lock_guard lock{sampling_};
    poll(*added, &sampler::sample);
    samplers_.push_back(std::make_unique<entry>(entry{std::move(added), type, newest_}));
    newest_ = samplers_.back().get();
    return *samplers_.back()->source;
  }

  void start(timestamp period = usual_period) {
    ticker_.start(period, [this] { collect(&sampler::sample); });
  }

  void watch(std::unique_ptr<nvml_sampler> cards) {
    const std::lock_guard lock{sampling_};
    if (cards_ && cards_->same_cards(*cards)) return;  // it knows the level that they started from
    cards_ = std::move(cards);
    {
      const std::lock_guard tracing{tracing_};
      of_cards_ = trace{};
    }
    poll(*cards_, &sampler::sample);
  }

  // A sampler may wait for a device, which may wait for a probe: it must not hold `tracing_`.
  void poll(sampler& source, sampling how) {
    trace part;
    try {
      (source.*how)(part, self_);
    } catch (const std::exception& problem) {
      part.facts.misuse = std::string("measuring failed: ") + problem.what();
    }
    const std::lock_guard lock{tracing_};
    if (send_ == nullptr && !part.gauges.empty()) measure_own_memory().take_off(part);
    merge(&source == cards_.get() ? of_cards_ : trace_, part);
  }

  own_memory measure_own_memory() {
    own_memory own;
    own.add(trace_);
    own.add(of_cards_);
    own.add(readings_);
    own.allocated += ledger_.own_size();
    own.touched += ledger_.own_size();
    for (const auto& ring : rings_) {
      own.allocated += sizeof(event_ring);
      own.touched += ring->touched();
    }
    // Pages stay with the process when folding has emptied them.
    own.touched = most_touched_ = std::max(most_touched_, own.touched);
    return own;
  }

  void collect(sampling how) {
    const timestamp cpu_before = cpu_now();
    {
      const std::lock_guard lock{sampling_};
      for (const auto& attached : samplers_) poll(*attached->source, how);
      if (cards_) poll(*cards_, how);
    }
    take_events();
    own_cpu_ += cpu_now() - cpu_before;
  }

  void make_room(event_ring& full) noexcept override {
    if (forked()) return full.drain([](const probe_event& /*unheard*/) {});
    take_events();
  }

  void read_kept_heap() noexcept override {
    // Another thread may have come first. A forked child never reads it again.
    if (heap_due_.exchange(forever) == forever || forked()) return;
    const auto found = kept_heap_.read();
    if (found) report(gauge::heap_kept, self_[0], found->used);
    heap_due_ = now() + (found ? found->pause : usual_period);
  }

  void take_events() noexcept {
    const std::lock_guard lock{tracing_};
    const std::int64_t made = readings_made;
    for (const auto& ring : rings_) drain(*ring);
    add_readings(made);
    merge(trace_, ledger_.take());
    const timestamp worked = cpu_now(CLOCK_PROCESS_CPUTIME_ID) - own_cpu_ - ledger_.spun();
    trace_.add(gauge::work_time, self_[0], now(), to_seconds(worked));
    if (const char* how = misuse_.load()) trace_.facts.misuse = how;
    if (send_ == nullptr) {
      fold(trace_);
    } else {
      send_(channel_, trace_);
      trace_ = trace{};
    }
    kept_heap_.set_recorders(measure_own_memory().allocated);
  }

  void drain(event_ring& ring) {
    bool waited = false;
    ring.drain([&](const probe_event& event) {
      if (event.is_reading) {
        readings_.push_back(event);
        return;
      }
      waited |= event.kind == span_kind::input_wait;
      // Waits and allocations are counted from the ledger.
      trace_.spans.push_back({.kind = event.kind,
                              .role = span_role::uncounted,
                              .epoch = event.index,
                              .begin = event.begin,
                              .end = event.end,
                              .amount = event.amount,
                              .lane = ring.thread_id});
    });
    if (waited) trace_.facts.input_probed = true;
  }

  /// Adds the first `made` readings in the order in which they were made. A later one waits: one
  /// that came before it may have reached a ring that had been drained already.
  void add_readings(std::int64_t made) {
    sort_by(readings_, &probe_event::begin);
    auto next = readings_.begin();
    for (; next != readings_.end() && next->begin < made; ++next) {
      trace_.add(next->what, next->index, next->end, static_cast<double>(next->amount));
    }
    readings_.erase(readings_.begin(), next);
  }

  event_ring& ring_of_this_thread() override {
    const std::uint32_t thread = this_thread_id();
    if (forked()) return *new event_ring(thread);  // the lock may have been held at the fork
    const std::lock_guard lock{tracing_};
    for (const auto& ring : rings_) {
      if (ring->thread_id == thread) return *ring;
    }
    // Take over from a thread that has ended, so that short-lived threads cost no memory.
    for (const auto& ring : rings_) {
      if (::syscall(SYS_tgkill, self_[0], ring->thread_id, 0) != 0 && errno == ESRCH) {
        drain(*ring);
        if (ring->open_steps() != 0) misuse("a thread ended inside a step");
        ring->thread_id = thread;
        return *ring;
      }
    }
    event_ring& added = *rings_.emplace_back(std::make_unique<event_ring>(thread));
    // From outside, a ring that fills page by page would look like the job's leak.
    if (supervised()) added.touch();
    return added;
  }

  const outlet send_ = nullptr;
  const int channel_ = -1;
  const std::vector<int> self_{::getpid()};
  std::atomic<const char*> misuse_{nullptr};

  ledger ledger_;
  kept_heap kept_heap_;
  std::atomic<timestamp> own_cpu_{0};

  std::mutex sampling_;
  std::vector<std::unique_ptr<entry>> samplers_;
  std::atomic<const entry*> newest_{nullptr};
  std::unique_ptr<nvml_sampler> cards_;

  std::mutex tracing_;
  std::vector<std::unique_ptr<event_ring>> rings_;
  std::vector<probe_event> readings_;
  std::size_t most_touched_ = 0;
  trace trace_;
  trace of_cards_;  // apart, since a run on the host device must not show them

  ticker ticker_;
};

}  // namespace gpuvitals::detail
