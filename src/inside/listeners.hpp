#pragma once

#include <pthread.h>

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <shared_mutex>

#include <gpuvitals/detail/record/channel.hpp>
#include <gpuvitals/detail/record/collector.hpp>

#include "outbox.hpp"

namespace gpuvitals::detail::inside {

/// Takes in the stacks of forked workers, which say what a loader spends its time on.
class worker_stacks final : public sampler {
 public:
  [[nodiscard]] std::string address() const { return address_of(inbox_.file()); }

 private:
  void sample(trace& out, const std::vector<int>& /*job*/) override {
    const auto take = [&](message, wire_reader& body) {
      out.python.add(body.next<trace>().python);
    };
    while (!damaged_) {
      try {
        if (!inbox_.receive(take)) return;
      } catch (const error&) {
        damaged_ = true;  // by a worker that was killed as it wrote; no figure depends on them
      }
    }
  }

  inbox inbox_;
  bool damaged_ = false;
};

/// The collectors of the recorders that this process has open.
class listeners {
 public:
  static void add(collector& opened) {
    [[maybe_unused]] static const int registered =
        ::pthread_atfork(note_addresses, nullptr, become_child);
    if (of_process == nullptr) {
      auto made = std::make_unique<listeners>();
      listeners* none = nullptr;
      // NOLINTNEXTLINE(bugprone-unused-return-value): threads may mark until the very end
      if (of_process.compare_exchange_strong(none, made.get())) made.release();
    }
    auto stacks = std::make_unique<worker_stacks>();
    std::string address = stacks->address();
    opened.attach(std::move(stacks));
    listeners& all = *of_process;
    const std::lock_guard lock{all.mutex_};
    all.addresses_.emplace(&opened, std::move(address));
  }

  /// Once it returns, no thread uses that collector.
  static void remove(collector& closing) {
    listeners* const all = of_process;
    if (all == nullptr) return;
    const std::lock_guard lock{all->mutex_};
    all->addresses_.erase(&closing);
  }

  template <class Work>
  static void each(const Work& work) {
    listeners* const all = of_process;
    if (all == nullptr) return;
    const std::shared_lock lock{all->mutex_};
    for (const auto& [open, address] : all->addresses_) work(*open);
  }

  /// In a forked child, gives the parent's recorders the stacks that `fill` writes into a trace.
  /// Python's lock guards it.
  template <class Fill>
  static void tell_parent(const Fill& fill) noexcept try {
    if (to_parent == nullptr) return;
    trace part;
    fill(part);
    const std::string frame = framed(message::trace_part, part);
    to_parent->remove_if([&](outbox& recorder) { return !recorder.send(frame); });
  } catch (const std::exception&) {
    return;
  }

 private:
  static std::list<outbox>& at_fork() {
    thread_local std::list<outbox> recorders;
    return recorders;
  }

  static void note_addresses() {
    at_fork().clear();
    listeners* const all = of_process;
    if (all == nullptr) return;
    const std::shared_lock lock{all->mutex_};
    for (const auto& [open, address] : all->addresses_) at_fork().emplace_back(address);
  }

  /// It has none of the collectors' threads, and the lock may have been held at the fork.
  static void become_child() {
    of_process = nullptr;
    to_parent = at_fork().empty() ? nullptr : new std::list<outbox>(std::move(at_fork()));
  }

  static inline std::atomic<listeners*> of_process{nullptr};
  static inline std::list<outbox>* to_parent = nullptr;

  std::shared_mutex mutex_;
  std::map<collector*, std::string> addresses_;  ///< of each one's worker_stacks
};

}  // namespace gpuvitals::detail::inside
