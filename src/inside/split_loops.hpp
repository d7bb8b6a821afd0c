#pragma once

// A test may train twice, or evaluate before it trains. Steps of two loops are not one run.

#include <algorithm>
#include <vector>

#include <gpuvitals/detail/os/clock.hpp>
#include <gpuvitals/detail/trace/trace.hpp>

namespace gpuvitals::detail::inside {

struct found_loop {
  interval during{};
  int trust = 0;
};

inline bool is_mark(const span& s) { return s.kind <= span_kind::input_wait; }
inline bool begins_in(const span& s, interval during) {
  return during.begin <= s.begin && s.begin < during.end;
}

inline timestamp folded_until(const trace& run) {
  return run.past.unfinished ? run.past.unfinished->end : long_ago;
}

/// The loops that count, by the rules of `watch`. Steps marked by hand replace all others.
inline std::vector<found_loop> loops_of(const trace& run) {
  const auto steps_in = [&](interval during) {
    const auto is_its = [&](const span& s) {
      return s.kind == span_kind::step && begins_in(s, during);
    };
    return std::ranges::count_if(run.spans, is_its) +
           (during.begin < folded_until(run) ? run.past.steps : 0);
  };
  std::vector<found_loop> loops;
  for (const loop_start start : run.python.loops) {
    if (!loops.empty()) {
      found_loop& last = loops.back();
      // What was folded into totals cannot be taken apart again.
      if (start.time < folded_until(run)) {
        last.trust = std::max(last.trust, start.trust);
        continue;
      }
      last.during.end = start.time;
      if (start.trust > last.trust &&
          (last.trust <= loop_start::calls || start.trust == loop_start::by_hand)) {
        loops.clear();
      } else if (steps_in(last.during) < loop_start::least_steps) {
        loops.pop_back();
      }
    }
    loops.push_back({{start.time, forever}, start.trust});
  }
  if (loops.size() > 1 && steps_in(loops.back().during) == 0) loops.pop_back();
  return loops;
}

/// The device's work stays, since what lies outside the steps belongs to none of them.
inline trace only_loop(trace run, const found_loop& loop) {
  std::erase_if(run.spans, [&](const span& s) { return is_mark(s) && !begins_in(s, loop.during); });
  if (loop.during.begin >= folded_until(run)) {
    run.past = {};
    run.facts.input_probed = std::ranges::count(run.spans, span_kind::input_wait, &span::kind) > 0;
  }
  run.facts.steps_from = loop.trust == loop_start::calls ? step_source::calls : step_source::hook;
  return run;
}

}  // namespace gpuvitals::detail::inside
