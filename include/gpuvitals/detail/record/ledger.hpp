#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string_view>
#include <utility>

#include "../os/clock.hpp"
#include "../os/posix.hpp"
#include "../trace/trace.hpp"
#include "call_stacks.hpp"

namespace gpuvitals::detail {

/// A call of the job's that has just returned, on the calling thread.
struct job_call {
  std::string_view name{};
  timestamp begin = now();
};

/// A job's waits and allocations, with the place of each. Any thread may call it; in a forked
/// child it does nothing, since its lock may have been held at the fork.
class ledger {
 public:
  /// The key of the calling thread's stack; 0 once there are too many.
  std::uint32_t site_here() {
    if (forked()) return 0;
    const call_stack stack;
    {
      const std::lock_guard lock{mutex_};
      if (known_sites_.contains(stack.key())) return stack.key();
      if (known_sites_.size() == most_sites) return 0;
    }
    call_site site = stack.site();  // takes the loader's lock, whose holder may be waiting for ours
    const std::lock_guard lock{mutex_};
    known_sites_.insert(stack.key());
    news_.sites.emplace(stack.key(), std::move(site));
    return stack.key();
  }

  /// `spun` is the CPU time that the wait took.
  void note_wait(const job_call& call, timestamp spun = 0) {
    if (forked()) return;
    span wait = span_of(call, span_kind::synchronization);
    wait.site = site_here();
    const std::lock_guard lock{mutex_};
    wait.name = news_.name_index(call.name);
    news_.spans.push_back(wait);
    spun_ += spun;
  }

  /// `memory` is one of the roles of an allocation. The call's name must outlive the ledger.
  void note_allocation(const job_call& call, span_role memory, int device, const void* address,
                       std::size_t size) {
    if (forked()) return;
    span made = span_of(call, span_kind::allocation);
    const block held{call.name, static_cast<std::int64_t>(size), site_here(), device, memory};
    const std::lock_guard lock{mutex_};
    // Its free was not seen, as after a device's reset.
    if (auto old = blocks_.extract(key_of(memory, address))) add(made, old.mapped(), -1);
    blocks_.emplace(key_of(memory, address), held);
    add(made, held, +1);
  }

  void note_free(const job_call& call, span_role memory, const void* address) {
    if (forked()) return;
    span made = span_of(call, span_kind::allocation);
    const std::lock_guard lock{mutex_};
    if (auto held = blocks_.extract(key_of(memory, address))) return add(made, held.mapped(), -1);
    if (memory != span_role::device_memory) return;
    made.role = span_role::uncounted;
    news_.spans.push_back(made);
    news_.add(gauge::unknown_frees, 0, made.end, ++unknown_frees_);
  }

  /// What is new since the last call.
  trace take() {
    const std::lock_guard lock{mutex_};
    trace taken;
    std::swap(taken, news_);  // g++ 12 warns wrongly of std::exchange here
    return taken;
  }

  /// The CPU time of all waits so far.
  [[nodiscard]] timestamp spun() {
    const std::lock_guard lock{mutex_};
    return spun_;
  }

  /// The bytes that it takes itself, which grow with a leak of device memory.
  [[nodiscard]] std::size_t own_size() {
    constexpr std::size_t node_size = 96;
    const std::lock_guard lock{mutex_};
    return blocks_.size() * node_size;
  }

 private:
  static constexpr std::size_t most_sites = 2048;

  struct block {
    std::string_view name;
    std::int64_t size;
    std::uint32_t site;
    int device;
    span_role memory;
  };

  // A pool's first buffer has the address of its segment.
  using block_key = std::pair<const void*, bool>;
  static block_key key_of(span_role memory, const void* address) {
    return {address, memory == span_role::cached_memory};
  }

  [[nodiscard]] bool forked() const { return this_process_id() != process_; }

  static span span_of(const job_call& call, span_kind kind) {
    return {.kind = kind, .begin = call.begin, .end = now(), .lane = this_thread_id()};
  }

  void add(span made, const block& held, int sign) {
    if (sign < 0 && held.size == 0) return;  // it could not be told from an allocation
    made.role = held.memory;
    made.device = static_cast<std::int16_t>(held.device);
    made.amount = sign * held.size;
    made.name = news_.name_index(held.name);
    made.site = held.site;
    // An allocator tells of a buffer afterwards, so no time is known.
    if (held.memory == span_role::cached_memory) made.end = made.begin;
    news_.spans.push_back(made);
    if (held.memory == span_role::pinned_memory)
      news_.add(gauge::pinned_memory, process_, made.end,
                static_cast<double>(pinned_ += made.amount));
    if (held.memory != span_role::device_memory) return;
    news_.add(gauge::allocated, held.device, made.end,
              static_cast<double>(allocated_[held.device] += made.amount));
  }

  const int process_ = this_process_id();
  std::mutex mutex_;
  trace news_;
  std::set<std::uint32_t> known_sites_;
  std::map<block_key, block> blocks_;
  std::map<int, std::int64_t> allocated_;  // by device
  std::int64_t pinned_ = 0;
  double unknown_frees_ = 0;
  timestamp spun_ = 0;
};

}  // namespace gpuvitals::detail
