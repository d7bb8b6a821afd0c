#include "hook_view.hpp"

#include <gpuvitals/detail/os/proc.hpp>
#include <gpuvitals/detail/trace/fold.hpp>
#include <gpuvitals/detail/trace/merge.hpp>

namespace gpuvitals::detail::tool {

void hook_view::begin_loop(const inside::process_status& from, loop_start start) {
  constexpr std::size_t most_loops = 256;
  const int pid = from.pid;
  if (!loops_.empty()) {
    const loop& last = loops_.back();
    const auto leader = read_process(last.pid);
    const bool goes_on = pid != last.pid && !leader_ended_ && leader && !leader->ended;
    const bool trusted_more = start.trust > last.start.trust;
    // A script's programs each have their own loops, however those were found.
    const bool is_next_program = pid != last.pid && !goes_on && from.started > last.last_step;
    const bool trusted_less = pid != last.pid && !is_next_program && start.trust < last.start.trust;
    if (!trusted_more && (goes_on || trusted_less)) return;
    // What was taken for a loop was only the way into the real one, or a trial of it.
    if (trusted_more && last.start.trust <= loop_start::calls && !is_next_program) {
      std::erase_if(loops_, [leading = last.pid](const loop& one) { return one.pid == leading; });
    } else if (last.steps < loop_start::least_steps || goes_on) {
      loops_.pop_back();
    }
  }
  if (loops_.size() == most_loops) loops_.pop_front();
  trace& run = loops_.emplace_back(loop{start, pid}).run;
  run.facts.steps_from = start.trust == loop_start::calls ? step_source::calls : step_source::hook;
  leader_ended_ = false;
  const auto is_of_other = [&](const auto& each) {
    return std::ranges::find(loops_, each.first.second, &loop::pid) == loops_.end();
  };
  std::erase_if(notes_.gauges, is_of_other);
}

void hook_view::add_span(const inside::process_status& from, const span& reported) {
  // A program that marks its own steps through inside.h begins no loop.
  if (loops_.empty() && reported.kind == span_kind::step)
    begin_loop(from, {reported.begin, std::numeric_limits<int>::max()});
  const auto own = std::find_if(loops_.rbegin(), loops_.rend(), [&](const loop& known) {
    return known.pid == from.pid && known.start.time <= reported.begin;
  });
  if (own == loops_.rend()) return;
  if (reported.kind == span_kind::step) {
    ++own->steps;
    own->last_step = reported.end;
  }
  if (reported.kind == span_kind::input_wait) own->run.facts.input_probed = true;
  span& added = own->run.spans.emplace_back(reported);
  added.name = 0;
  fold(own->run);
}

void hook_view::add_readings(int pid, const trace& part) {
  constexpr std::size_t most_series = 32;
  if (!loops_.empty() && loops_.back().pid != pid) return;
  for (const auto& [key, readings] : part.gauges) {
    const auto [what, subject] = key;
    const bool is_pause = what >= gauge::collection_time && what <= gauge::evaluation_time;
    const bool of_process = is_pause || what == gauge::heap_kept;
    if (!of_process && what != gauge::pool_used && what != gauge::pool_reserved) continue;
    trace& into = of_process ? notes_ : allocator_;
    if (loops_.empty() && into.gauges.size() >= most_series && !into.gauges.contains(key)) continue;
    for (const point& p : readings.points) into.series_of(what, subject).add(p);
  }
}

void hook_view::take(const inside::process_status& status, const trace& part) {
  heard_ = true;
  for (const loop_start start : part.python.loops) begin_loop(status, start);
  for (const span& s : part.spans) {
    if (s.kind <= span_kind::input_wait) add_span(status, s);
  }
  add_readings(status.pid, part);

  trace news{.python = part.python, .software = part.software};
  news.python.loops.clear();
  news.facts.written_in = std::max(part.facts.written_in, notes_.facts.written_in);
  const bool leads = !loops_.empty() && loops_.back().pid == status.pid;
  // The other ranks spend their time in the same functions, and would double it.
  if (!leads && !loops_.empty()) {
    for (auto& [index, cell] : news.python.profile.cells)
      std::erase_if(cell, [](const auto& one) { return one.activity != stack_activity::loading; });
  }
  merge(notes_, news);
  if (!leads) return;
  leader_ended_ = status.ended;
  if (part.facts.input_sampled) loops_.back().run.facts.input_sampled = true;
}

std::vector<trace> hook_view::fits(std::size_t most) const {
  std::vector<trace> all(loops_.size());
  for (std::size_t i = all.size() - std::min(most, all.size()); i < all.size(); ++i)
    all[i] = loops_[i].run;
  if (!loops_.empty() && loops_.back().steps == 0) all.pop_back();
  return all;
}

}  // namespace gpuvitals::detail::tool
