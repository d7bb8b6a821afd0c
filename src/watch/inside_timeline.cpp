#include "inside_timeline.hpp"

#include <numeric>

#include <gpuvitals/detail/trace/fold.hpp>

namespace gpuvitals::detail::tool {
namespace {

/// The lane of printed steps, which are those of all processes together.
constexpr std::uint32_t whole_job = ~std::uint32_t{0};

span step_during(interval time) {
  return {.kind = span_kind::step, .begin = time.begin, .end = time.end};
}

std::int64_t kernels_until(const std::vector<span>& spans, timestamp time) {
  return std::ranges::count_if(
      spans, [&](const span& s) { return s.kind == span_kind::kernel && queued_at(s) <= time; });
}

/// Whether there is a step for each line: in all, or for as long as lines were printed.
bool agree(const std::vector<span>& steps, const std::vector<timestamp>& lines) {
  if (steps.empty()) return false;
  const auto is_about = [wanted = std::ssize(lines) - 1](std::int64_t count) {
    return std::abs(count - wanted) <= std::max<std::int64_t>(wanted / 10, 1);
  };
  return is_about(std::ssize(steps)) || is_about(std::ranges::count_if(steps, [&](const span& s) {
           return s.end > lines.front() && s.end <= lines.back();
         }));
}

}  // namespace

void inside_timeline::add(std::uint32_t process, const span& reported) {
  batch& into = batches_[process];
  marked_ = marked_ || reported.kind == span_kind::step;
  (reported.kind == span_kind::step ? into.marks : into.spans).push_back(reported);
  into.has_grown = true;
  if (reported.role == span_role::device_memory) holdings_.try_emplace(process);
  ++waiting_;
}

std::optional<step_source> inside_timeline::find_steps(timestamp until,
                                                       const printed_steps& printed) {
  for (auto& [process, its] : batches_) {
    const timestamp complete = std::min(until, its.complete_until);
    if (marked_) {
      sort_by(its.marks, &span::end);
      const auto rest = std::ranges::upper_bound(its.marks, complete, {}, &span::end);
      its.steps.assign(its.marks.begin(), rest);
      its.marks.erase(its.marks.begin(), rest);
    } else {
      for (const interval time : its.repetition.find(its.spans, complete))
        its.steps.push_back(step_during(time));
    }
  }
  return marked_ ? step_source::probes : choose_steps(until, printed);
}

// A line comes a little late, or with a whole buffer of others. So where the launches repeat once
// for each line, they tell better where the steps are.
std::optional<step_source> inside_timeline::choose_steps(timestamp until,
                                                         const printed_steps& printed) {
  std::vector<timestamp> lines = printed.ends;
  std::int64_t kernels = 0, stepless = 0;
  timestamp complete = 0;
  bool agreed = false;
  std::vector<span> of_all;
  for (const auto& [process, its] : batches_) {
    const std::int64_t own = kernels_until(its.spans, until);
    kernels += own;
    stepless += its.steps.empty() ? own : 0;
    complete = std::max(complete, std::min(until, its.complete_until));
    agreed = agreed || (lines.size() > 1 && agree(its.steps, lines));
    of_all.insert(of_all.end(), its.steps.begin(), its.steps.end());
  }
  agreed = agreed || (lines.size() > 1 && agree(of_all, lines));  // each rank prints its own

  lines.erase(std::ranges::upper_bound(lines, complete), lines.end());
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  // Lines from a buffer come when the work is done, and most have none between them.
  std::vector<std::int64_t> before_line(lines.size() + 1);
  for (const auto& [process, its] : batches_) {
    for (const span& s : its.spans) {
      const auto line = std::ranges::lower_bound(lines, queued_at(s)) - lines.begin();
      if (s.kind == span_kind::kernel && line > 0) ++before_line[static_cast<std::size_t>(line)];
    }
  }
  before_line.pop_back();  // those after the last
  const auto with_work = std::ssize(before_line) - std::ranges::count(before_line, 0);
  const bool by_lines = !agreed && with_work > 0 && 2 * with_work >= std::ssize(lines) &&
                        4 * std::reduce(before_line.begin(), before_line.end()) >= kernels;
  // One process's steps say nothing of another's work.
  const bool by_launches = !by_lines && (agreed || !printed.asked_for) && !of_all.empty() &&
                           (has_steps_ || 100 * stepless <= kernels);
  if (by_launches) return step_source::launches;

  for (auto& [process, its] : batches_) {
    if (!by_lines && !printed.asked_for && !has_steps_ && !after_gap_) its.own_steps = its.steps;
    for (span& step : its.own_steps) step.lane = process;
    its.steps.clear();
  }
  if (!by_lines) return std::nullopt;
  std::vector<span>& steps = batches_[whole_job].steps;
  for (std::size_t i = 1; i < lines.size(); ++i)
    steps.push_back(step_during({lines[i - 1] + 1, lines[i]}));
  return step_source::log;
}

void inside_timeline::plan_splice() {
  timestamp first_step = forever, first_work = forever;
  for (const auto& [process, its] : batches_) {
    if (!its.steps.empty()) first_step = std::min(first_step, its.steps.front().begin);
  }
  for (const auto& [process, its] : batches_) {
    for (const span& s : its.spans) {
      if (is_device_work(s.kind) && queued_at(s) >= first_step)
        first_work = std::min(first_work, s.begin);
    }
  }
  const timestamp start = first_work != forever ? first_work : first_step;
  splice_ = splice{start - std::max(device_end_, host_end_ + 1), first_step, host_end_ + 1};
}

void inside_timeline::append(span next) {
  const bool on_device = is_device_work(next.kind);
  if (splice_) {
    if (next.submitted != 0) next.submitted = splice_->host(next.submitted);
    for (timestamp* time : {&next.begin, &next.end})
      *time = on_device ? *time - splice_->shift : splice_->host(*time);
  }
  timestamp& latest = on_device ? device_end_ : host_end_;
  latest = std::max(latest, next.end);
  run.spans.push_back(next);
}

// Only marks say which thread a step is of. Any other step takes in all of its process's threads.
void inside_timeline::move_out(std::uint32_t process, batch& from, interval kept,
                               step_source source) {
  const std::uint32_t lane = source == step_source::log ? whole_job : process;
  const auto put = [&](span next) {
    if (source != step_source::probes) (is_device_work(next.kind) ? next.thread : next.lane) = lane;
    append(next);
  };
  for (const span& step : std::exchange(from.steps, {})) put(step);
  std::erase_if(from.spans, [&](const span& s) {
    if (queued_at(s) > kept.end) return false;
    if (queued_at(s) >= kept.begin || s.kind == span_kind::epoch_start) put(s);
    return true;
  });
}

std::span<const span> inside_timeline::spans_of(std::uint32_t process,
                                                const moved_spans& moved) const {
  const auto its = moved.find(process);
  if (its == moved.end()) return {};
  const auto [first, last] = its->second;
  return std::span{run.spans}.subspan(first, last - first);
}

// Each process counts only its own, and the time between windows must not count. What an ended
// process has left goes with the next call of another, so the level stays up through its last step.
void inside_timeline::add_memory_levels(const moved_spans& moved) {
  std::vector<std::pair<const span*, std::uint32_t>> calls;
  for (auto& [process, its] : holdings_) {
    for (const span& s : spans_of(process, moved)) {
      if (s.role != span_role::device_memory) continue;
      calls.emplace_back(&s, process);
      its.last_call = std::max(its.last_call, s.end);
    }
  }
  sort_by(calls, [](const auto& call) { return call.first->end; });
  for (const auto& [call, process] : calls) {
    std::erase_if(holdings_, [now = call->end, this](const auto& each) {
      const auto waiting = batches_.find(each.first);
      return each.second.ended && each.second.last_call < now &&
             (waiting == batches_.end() || waiting->second.spans.empty());
    });
    const auto own = static_cast<double>(holdings_[process].bytes[call->device] += call->amount);
    if (process_trace* its = processes.find(process))
      its->run.add(gauge::allocated, call->device, call->end, own);
    double of_all = 0;
    for (auto& [other, its] : holdings_) of_all += static_cast<double>(its.bytes[call->device]);
    run.add(gauge::allocated, call->device, call->end, of_all);
  }
}

void inside_timeline::cut(ending kind, timestamp until, const printed_steps& printed) {
  const std::optional<step_source> source = find_steps(until, printed);
  const auto extent_of = [](const std::vector<span>& steps) {
    return steps.empty() ? std::nullopt
                         : std::optional<interval>{{steps.front().begin, steps.back().end}};
  };
  std::optional<interval> stepped;
  for (const auto& [process, its] : batches_) {
    const auto own = extent_of(its.steps);
    if (!own) continue;
    stepped = interval{std::min(own->begin, stepped.value_or(*own).begin),
                       std::max(own->end, stepped.value_or(*own).end)};
  }
  if (stepped) {
    if (after_gap_) plan_splice();
    if (!std::exchange(has_steps_, true)) run.facts.steps_from = *source;
    cut_until_ = stepped->end;
  }

  moved_spans moved;
  waiting_ = 0;
  for (auto& [process, its] : batches_) {
    const auto own = its.steps.empty() ? stepped : extent_of(its.steps);
    if (!its.steps.empty()) its.repetition.go_on_from(own->end);
    if (its.steps.empty() || kind != ending::batch) its.repetition.start_anew();
    interval kept{long_ago, own ? own->end : std::min(until, its.complete_until)};
    // Nothing more is to come of a silent process, and one whose records are stuck cannot wait.
    const bool waits = its.has_grown && its.spans.size() < 2 * batch_size;
    if (kind == ending::job || (kind == ending::batch && !waits)) kept.end = forever;
    if (after_gap_) kept.begin = own ? own->begin : forever;
    const std::size_t first = run.spans.size();
    move_out(process, its, kept, source.value_or(step_source::launches));
    moved[process] = {first, run.spans.size()};
    if (kind == ending::window) its.spans = its.marks = {};
    its.has_grown = false;
    waiting_ += its.spans.size() + its.marks.size();
  }
  add_memory_levels(moved);
  for (auto& [process, its] : batches_) {
    const std::vector<span> own_steps = std::exchange(its.own_steps, {});
    processes.add(process, spans_of(process, moved),
                  own_steps.empty() ? spans_of(whole_job, moved) : own_steps);
  }
  std::erase_if(batches_, [&](const auto& each) {
    return kind == ending::batch && each.second.spans.empty() && each.second.marks.empty();
  });
  next_cut_ = std::max(batch_size, waiting_ + batch_size / 2);
  after_gap_ = kind == ending::window || (after_gap_ && !stepped);
  fold(run);
}

}  // namespace gpuvitals::detail::tool
