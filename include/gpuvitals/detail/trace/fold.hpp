#pragma once

// Keeps a long run in bounded memory: old spans become slices, and old slices merge.

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <vector>

#include "count.hpp"
#include "reduce.hpp"

namespace gpuvitals::detail {

inline constexpr std::size_t most_spans = 1U << 17U;
inline constexpr std::size_t most_steps = 1U << 15U;  ///< each becomes a slice, which is larger
inline constexpr std::int64_t folded_resolution = 2048;
inline constexpr double bins_per_doubling = 256;

/// Folded step times are kept to 0.3%.
inline int step_time_bin(timestamp length) {
  const auto nanoseconds = static_cast<double>(std::max<timestamp>(length, 1));
  return static_cast<int>(std::lrint(std::log2(nanoseconds) * bins_per_doubling));
}
inline double step_time_of_bin(int bin) { return std::exp2(bin / bins_per_doubling) / 1e9; }

/// Until a second epoch begins, no one knows where the warm-up will end. Counting steps by eras of
/// at most a sixteenth of the run so far lets it be left out afterwards. Early steps, each of which
/// can move a quantile, have an era each.
inline std::int64_t era_length(std::int64_t step) {
  const auto width = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(step)));
  return width <= 12 ? 1 : std::int64_t{1} << (width - 5);
}
inline std::int64_t era_of(std::int64_t step) { return step - step % era_length(step); }

/// The time up to which spans can be folded. Work that a device has yet to report holds it back,
/// but not for ever.
inline timestamp folding_horizon(const std::vector<span>& spans) {
  constexpr std::size_t stride = 61;  // prime, so that it does not lock onto one kind of span
  std::vector<timestamp> ends;
  for (std::size_t i = 0; i < spans.size(); i += stride) ends.push_back(spans[i].end);
  std::sort(ends.begin(), ends.end());
  timestamp horizon = ends[ends.size() * 7 / 8];
  if (spans.size() >= 2 * most_spans) return horizon;

  std::map<int, timestamp> by_device;
  std::map<std::uint32_t, timestamp> by_thread;
  for (const span& s : spans) {
    if (!is_device_work(s.kind)) continue;
    for (timestamp* last : {&by_device[s.device], &by_thread[s.thread]}) {
      *last = std::max(*last, queued_at(s));
    }
  }
  for (const auto& [device, last] : by_device) horizon = std::min(horizon, last);
  // Each thread's records come in buffers of their own. A thread that is long silent has ended.
  const timestamp recently = horizon - second;
  for (const auto& [thread, last] : by_thread) {
    if (last > recently) horizon = std::min(horizon, last);
  }
  return horizon;
}

inline void count_step_times(folded_past& past, const std::vector<slice>& slices) {
  for (const slice& part : slices) {
    if (part.steps == 0) continue;
    if (past.first_epoch == no_epoch) past.first_epoch = part.epoch;
    if (!past.second_epoch_step && part.epoch > past.first_epoch) {
      past.second_epoch_step = past.steps;
      past.step_times = past.latencies = {};
    }
    const std::int64_t era = past.second_epoch_step.value_or(era_of(past.steps));
    ++past.step_times[{era, step_time_bin(part.step_times)}];
    ++past.latencies[{era, step_time_bin(part.latencies)}];
    ++past.steps;
  }
  if (past.second_epoch_step) return;
  // The first tenth is warm-up, with a second epoch or without.
  for (step_histogram* counts : {&past.step_times, &past.latencies})
    counts->erase(counts->begin(), counts->lower_bound({era_of(past.steps / 10), 0}));
}

inline void merge_slices(folded_past& past, const std::vector<slice>& later) {
  const std::int64_t grain = past.steps / folded_resolution;
  std::vector<slice> merged;
  for (const auto* slices : {&std::as_const(past.slices), &later}) {
    for (const slice& part : *slices) {
      if (!merged.empty() && merged.back().epoch == part.epoch && merged.back().steps > 0 &&
          part.steps > 0 && merged.back().steps + part.steps <= grain) {
        merged.back().absorb(part);
      } else {
        merged.push_back(part);
      }
    }
  }
  past.slices = std::move(merged);
}

/// A job may start a thread for every step.
inline void forget_old_threads(std::map<std::uint32_t, worker_state>& workers) {
  constexpr std::size_t most_threads = 4096;
  if (workers.size() <= most_threads) return;
  std::vector<timestamp> times;
  times.reserve(workers.size());
  for (const auto& [thread, worker] : workers) times.push_back(worker.completion);
  std::sort(times.begin(), times.end());
  const timestamp oldest = times[times.size() - most_threads];
  std::erase_if(workers, [&](const auto& entry) { return entry.second.completion < oldest; });
}

/// Where the gaps begin in which devices are at the horizon. To tell what they followed, the next
/// reduction needs the work and the waits that ended there.
inline std::vector<timestamp> open_gaps(const std::vector<span>& spans, timestamp horizon) {
  std::map<int, timestamp> last_ends;
  std::uint64_t going_on = 0;
  for (const span& s : spans) {
    if (!is_device_work(s.kind)) continue;
    if (s.end > horizon) {
      going_on |= device_bit(s.device);
    } else {
      timestamp& last = last_ends.try_emplace(s.device, s.end).first->second;
      last = std::max(last, s.end);
    }
  }
  std::vector<timestamp> begins;
  for (const auto& [device, end] : last_ends) {
    if ((going_on & device_bit(device)) != 0) begins.push_back(end);
  }
  return begins;
}

inline void fold_until(trace& run, timestamp horizon) {
  const std::vector<completed_step> steps = complete_steps(run);
  reduction done = reduce(run, steps, horizon);
  folded_past& past = run.past;
  // A step that the host has left stays for as long as the device is still at it, as does its work.
  std::vector<bool> waiting(run.spans.size());
  for (const auto& [step, completion] : steps) {
    if (completion > horizon) waiting[static_cast<std::size_t>(step - run.spans.data())] = true;
  }
  work_counter counter{run, steps, horizon, past.counts};
  for (std::size_t i = 0; i < run.spans.size(); ++i) {
    if (!is_counted(run.spans[i])) continue;
    waiting[i] = !counter.count(run.spans[i]);
    if (!waiting[i]) run.spans[i].role = span_role::uncounted;
  }
  counter.finish();

  count_step_times(past, done.slices);
  merge_slices(past, done.slices);
  past.unfinished = done.rest;
  past.working_devices = std::move(done.working_devices);
  past.loop = std::move(done.loop);
  forget_old_threads(past.loop.workers);

  const std::vector<timestamp> gaps = open_gaps(run.spans, horizon);
  const auto opens_gap = [&](const span& s) {
    return (is_device_work(s.kind) || s.kind == span_kind::synchronization) &&
           std::any_of(gaps.begin(), gaps.end(),
                       [&](timestamp time) { return s.begin <= time && time <= s.end; });
  };
  std::size_t kept = 0;
  for (std::size_t i = 0; i < run.spans.size(); ++i) {
    const span& s = run.spans[i];
    const bool epoch_to_come = s.kind == span_kind::epoch_start && s.begin > past.loop.epoch_begin;
    if (waiting[i] || epoch_to_come || s.end > horizon || opens_gap(s)) run.spans[kept++] = s;
  }
  run.spans.resize(kept);
}

/// Folds if the trace has grown large. The totals over the run do not change. One of many traces
/// is kept `smaller_by` some factor.
inline void fold(trace& run, std::size_t smaller_by = 1) {
  const std::size_t step_limit = most_steps / smaller_by;
  if (run.spans.size() < std::max(run.past.next_look, step_limit)) return;
  const auto is_step = [](const span& s) { return s.kind == span_kind::step; };
  const auto steps =
      static_cast<std::size_t>(std::count_if(run.spans.begin(), run.spans.end(), is_step));
  if (run.spans.size() >= most_spans / smaller_by || steps >= step_limit) {
    const timestamp horizon = folding_horizon(run.spans);
    if (!run.past.unfinished || horizon > run.past.unfinished->end) fold_until(run, horizon);
  }
  run.past.next_look = run.spans.size() + step_limit / 4;
}

}  // namespace gpuvitals::detail
