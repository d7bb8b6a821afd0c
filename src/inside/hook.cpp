// The functions of hook.h.

#include "hook.h"

#include <gpuvitals/detail/os/proc.hpp>
#include <gpuvitals/detail/record/symbols.hpp>

#include "recorders.hpp"

using namespace gpuvitals::detail;
using namespace gpuvitals::detail::inside;

namespace {

/// Gives the recorders what `fill` writes into an empty trace.
template <class Fill>
void hand_over(const Fill& fill) noexcept {
  with_recorder([&](collector& to) {
    trace part;
    fill(part);
    to.add(part);
  });
}

/// One kind of pause. What overlaps an earlier one is counted once. Python's lock guards it.
struct pause_total {
  gauge what;
  timestamp sum = 0, until = 0;

  void add(interval time) noexcept {
    time.begin = std::max(time.begin, until);
    if (time.begin >= time.end) return;
    const timestamp before = std::exchange(sum, sum + time.end - time.begin);
    until = time.end;
    hand_over([&](trace& part) {
      part.add(what, ::getpid(), time.begin, to_seconds(before));
      part.add(what, ::getpid(), time.end, to_seconds(sum));
    });
  }
};

pause_total collections{gauge::collection_time}, checkpoints{gauge::checkpoint_time},
    compilations{gauge::compilation_time}, evaluations{gauge::evaluation_time};

}  // namespace

void gpuvitals_hook_mark(int kind, int64_t begin, int64_t end, int64_t amount) {
  switch (kind) {
    case GPUVITALS_HOOK_SAMPLED_WAIT:
      hand_over([](trace& part) { part.facts.input_sampled = true; });
      return mark_span(GPUVITALS_INPUT_WAIT, {begin, end}, 0);
    case GPUVITALS_HOOK_EPOCH:
      return mark_epoch(begin);
    case GPUVITALS_HOOK_LOOP:
      with_recorder([](collector& to) {
        to.open_epoch = no_epoch;
        to.epochs_begun = 0;
      });
      return hand_over(
          [&](trace& part) { part.python.loops.push_back({begin, static_cast<int>(amount)}); });
    case GPUVITALS_HOOK_CHECKPOINT:
      return checkpoints.add({begin, end});
    case GPUVITALS_HOOK_COMPILATION:
      return compilations.add({begin, end});
    case GPUVITALS_HOOK_EVALUATION:
      return evaluations.add({begin, end});
    default:
      return mark_span(kind, {begin, end}, amount);
  }
}

void gpuvitals_hook_collection(const wchar_t* phase, const void* /*details*/) {
  static timestamp begin = 0;
  const timestamp time = now();
  if (std::wstring_view{phase} == L"start") {
    begin = time;
  } else if (begin != 0 && time - begin >= millisecond) {
    collections.add({begin, time});
  }
}

int64_t gpuvitals_hook_collection_time() { return collections.sum; }

void gpuvitals_hook_stack(const char* stack, int activity, int64_t begin, int64_t end) {
  const auto fill = [&](trace& part) {
    stack_profile& profile = part.python.profile;
    // A long call may have kept the sampler from running.
    const timestamp piece = std::max(profile.grain, (end - begin) / 64);
    for (timestamp from = begin; from < end; from += piece) {
      const timestamp time = std::min(piece, end - from);
      profile.add(stack, static_cast<stack_activity>(activity), from + time / 2, time);
    }
  };
  hand_over(fill);
  if (static_cast<stack_activity>(activity) == stack_activity::loading)
    listeners::tell_parent(fill);
}

void gpuvitals_hook_gain(const char* name, const char* function, const char* file, int line,
                         int64_t begin, int64_t end, int64_t host_bytes, int64_t device_bytes,
                         int keeps_graph) {
  hand_over([&](trace& part) {
    part.python.gains.push_back({::getpid(),
                                 name,
                                 {function, file, line},
                                 {begin, end},
                                 host_bytes,
                                 device_bytes,
                                 keeps_graph != 0});
  });
}

void gpuvitals_hook_software(const char* name, const char* version) {
  // Keras runs on any of the others, and JAX jobs load their data with them.
  static constexpr std::pair<std::string_view, framework> frameworks[]{
      {"torch", framework::pytorch},
      {"tensorflow", framework::tensorflow},
      {"jax", framework::jax},
      {"keras", framework::keras}};
  static framework outermost = framework::unknown;
  for (const auto& [known, which] : frameworks) {
    if (known == name) outermost = std::max(outermost, which);
  }
  hand_over([&](trace& part) {
    part.software.emplace_back(name, version);
    part.facts.written_in = outermost;
  });
}

void gpuvitals_hook_unseen(const char* remark) {
  hand_over([&](trace& part) { part.python.unseen.emplace_back(remark); });
}

int64_t gpuvitals_hook_host_memory() try {
  const std::string status = read_file("/proc/self/status").value_or("");
  return static_cast<int64_t>(proc_field(status, "RssAnon:").value_or(0) * kibi);
} catch (const std::exception&) {
  return 0;
}

int64_t gpuvitals_hook_kept_heap() {
  std::int64_t kept = 0;
  with_recorder([&](collector& from) { kept = from.heap_between_steps().latest(); });
  return kept;
}

void gpuvitals_hook_looking(int under_way) {
  with_recorder([&](collector& to) { to.heap_between_steps().note_hooks_work(under_way != 0); });
}

int gpuvitals_hook_leak_is_unexplained() {
  const session* const running = session::started();
  return running != nullptr && running->leak_is_unexplained() ? 1 : 0;
}

void gpuvitals_hook_stored_path(const char* path, char* stored, size_t size) try {
  stored[path_in_repository(path).copy(stored, size - 1)] = '\0';
} catch (const std::exception&) {
  stored[0] = '\0';
}
