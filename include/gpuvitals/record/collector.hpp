#pragma once

#include <sys/syscall.h>

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "../trace/fold.hpp"
#include "../trace/merge.hpp"
#include "nvml_sampler.hpp"
#include "probes.hpp"
#include "process_sampler.hpp"
#include "sampler.hpp"
#include "ticker.hpp"

namespace gpuvitals::detail {

/// Turns the probes' events and the samplers' readings into a trace, on a thread of its own.
class collector final : public probe_sink {
 public:
  /// Takes each new part of the trace away, to another process.
  using outlet = void (*)(int channel, const trace& part);

  /// Keeps the trace, and samples this process itself.
  collector() {
    attach(std::make_unique<process_sampler>());
    if (nvml::library() != nullptr) watch(std::make_unique<nvml_sampler>());
    start();
  }

  /// Keeps nothing. The supervisor samples from outside.
  collector(outlet send, int channel) : send_(send), channel_(channel) { start(); }

  ~collector() override {
    ticker_.stop();
    if (send_ == nullptr) return;
    for (const auto& ring : rings_) {
      if (ring->open_steps() != 0) misuse("a step was still open when the job returned");
    }
    settle();
  }

  [[nodiscard]] bool supervised() const { return send_ != nullptr; }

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

  void record(const own_metric& what, double value) {
    const std::lock_guard lock{tracing_};
    trace_.own(what).readings.add(now(), value);
  }

  void set_note(std::string_view key, std::string text) {
    const std::lock_guard lock{tracing_};
    trace_.set_note(key, std::move(text));
  }

  void set_version(std::string_view software, std::string text) {
    const std::lock_guard lock{tracing_};
    set_value(trace_.software, software, std::move(text));
  }

  void misuse(const char* how) noexcept override { misuse_ = how; }

  /// Waits for the devices, and returns all that has been recorded.
  trace snapshot() {
    settle();
    const bool step_open = ring().open_steps() != 0;
    const std::lock_guard lock{tracing_};
    trace copy = trace_;
    if (copy.note_or(note::device, "") != "host") {
      merge(copy, of_cards_);
      for (const auto& [key, text] : trace_.notes) copy.set_note(key, text);
    }
    if (step_open) copy.set_note(note::misuse, "a step is still open; end its scope first");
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

  sampler& adopt(std::unique_ptr<sampler> added, const void* type) {
    const std::lock_guard lock{sampling_};
    poll(*added, &sampler::sample);
    samplers_.push_back(std::make_unique<entry>(entry{std::move(added), type, newest_}));
    newest_ = samplers_.back().get();
    return *samplers_.back()->source;
  }

  void start() {
    ticker_.start(
        10 * millisecond,
        [](void* self) { static_cast<collector*>(self)->collect(&sampler::sample); }, this);
  }

  void watch(std::unique_ptr<nvml_sampler> cards) {
    const std::lock_guard lock{sampling_};
    if (cards_ && cards_->same_cards(*cards)) return;  // it knows the level that they started from
    cards_ = std::move(cards);
    {
      const std::lock_guard tracing{tracing_};
      of_cards_ = {};
    }
    poll(*cards_, &sampler::sample);
  }

  // A sampler may wait for a device, which may wait for a probe: it must not hold `tracing_`.
  void poll(sampler& source, sampling how) {
    trace part;
    try {
      (source.*how)(part, self_);
    } catch (const std::exception& problem) {
      part.set_note(note::misuse, std::string("measuring failed: ") + problem.what());
    }
    const std::lock_guard lock{tracing_};
    merge(&source == cards_.get() ? of_cards_ : trace_, part);
  }

  void collect(sampling how) {
    {
      const std::lock_guard lock{sampling_};
      for (const auto& attached : samplers_) poll(*attached->source, how);
      if (cards_) poll(*cards_, how);
    }
    make_room();
  }

  void make_room() noexcept override {
    const std::lock_guard lock{tracing_};
    for (const auto& ring : rings_) drain(*ring);
    if (const char* how = misuse_.load()) trace_.set_note(note::misuse, how);
    if (send_ == nullptr) {
      fold(trace_);
    } else {
      send_(channel_, trace_);
      trace_ = {};
    }
  }

  void drain(event_ring& ring) {
    bool waited = false;
    ring.drain([&](const probe_event& event) {
      if (event.is_reading) {
        trace_.add(event.what, event.index, event.end, static_cast<double>(event.amount));
        return;
      }
      waited |= event.kind == span_kind::input_wait;
      trace_.spans.push_back({.kind = event.kind,
                              .epoch = event.index,
                              .begin = event.begin,
                              .end = event.end,
                              .amount = event.amount,
                              .lane = ring.thread_id});
    });
    if (waited) trace_.set_note(note::input_probed, "yes");
  }

  event_ring& ring_of_this_thread() override {
    const auto thread = static_cast<std::uint32_t>(::syscall(SYS_gettid));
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
    return *rings_.emplace_back(std::make_unique<event_ring>(thread));
  }

  const outlet send_ = nullptr;
  const int channel_ = -1;
  const std::vector<int> self_{::getpid()};
  std::atomic<const char*> misuse_{nullptr};

  std::mutex sampling_;
  std::vector<std::unique_ptr<entry>> samplers_;
  std::atomic<const entry*> newest_{nullptr};
  std::unique_ptr<nvml_sampler> cards_;

  std::mutex tracing_;
  std::vector<std::unique_ptr<event_ring>> rings_;
  trace trace_;
  trace of_cards_;  // apart, since a run on the host device must not show them

  ticker ticker_;
};

}  // namespace gpuvitals::detail
