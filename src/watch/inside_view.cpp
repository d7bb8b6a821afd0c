#include "inside_view.hpp"

#include <gpuvitals/detail/os/proc.hpp>
#include <gpuvitals/detail/record/symbols.hpp>

namespace gpuvitals::detail::tool {
namespace {

/// The same for a stack in every process, wherever its libraries were loaded. It is never 0.
std::uint32_t key_of(const call_site& site) {
  std::uint64_t hash = 0;
  for (const code_address& frame : site.stack)
    hash = (hash ^ std::hash<std::string>{}(frame.module) ^ frame.offset) * 0x9E3779B97F4A7C15U;
  return static_cast<std::uint32_t>(hash >> 32U) | 1U;
}

/// The sites of the calls that a result may list.
void add_counted_sites(const trace& run, std::set<std::uint32_t>& wanted) {
  const work_counts counts = count_work(run, complete_steps(run));
  tally named = counts.periods.empty() ? counts.whole_run() : tally{};
  for (const tally_period& period : counts.periods) named.absorb(period);
  for (const auto& [key, total] : named.totals) wanted.insert(key.site);
  // A loop after the last step may be counted too.
  for (const auto& [thread, later] : counts.pending) {
    for (const auto& [key, total] : later.totals) {
      if (total.calls > 1) wanted.insert(key.site);
    }
  }
}

std::set<std::uint32_t> sites_to_name(const inside_record& made) {
  std::set<std::uint32_t> wanted;
  add_counted_sites(made.run, wanted);
  for (const process_trace& one : made.processes) add_counted_sites(one.run, wanted);
  for (const auto& [key, place] : made.run.unfreed->places) {
    if (place.count > 0) wanted.insert(key.site);
  }
  return wanted;
}

}  // namespace

void inside_view::give_up(const std::string& why) {
  if (why_no_records_.empty()) why_no_records_ = why;
  if (why_no_calls_.empty()) why_no_calls_ = why;
}

inside_view::process& inside_view::update(const inside::process_status& status) {
  constexpr std::size_t most_processes = 1024;
  if (processes_.size() >= most_processes) {
    std::erase_if(processes_, [&](const auto& each) {
      const process& old = each.second;
      if (read_process(old.status.pid) || old.status.complete_until > now() - second) return false;
      lost_process_ = lost_process_ || (old.has_worked && !old.status.ended);
      left_work_ = left_work_ || old.status.left_work;
      return true;
    });
  }
  process& from = processes_[{status.pid, status.started}];
  if (from.number == 0) from.number = next_number_++;
  const bool was_paused = from.status.paused;
  from.status = status;
  if (why_no_records_.empty()) why_no_records_ = status.why_no_records;
  if (why_no_calls_.empty()) why_no_calls_ = status.why_no_calls;
  saw_cuda_ = saw_cuda_ || status.uses_cuda;
  follow_windows(from, was_paused);
  return from;
}

// The job is in a window while all of its processes are. Records of the last one may come for a
// while yet, so it is cut only when the next begins.
void inside_view::follow_windows(const process& from, bool was_paused) {
  if (from.status.paused && !was_paused)
    window_end_ = std::min(window_end_.value_or(forever), from.status.complete_until);
  if (!window_end_ || from.status.paused) return;
  timestamp begin = last_dropped_ + 1;
  for (const auto& [key, other] : processes_) {
    const inside::process_status& its = other.status;
    if (its.paused && !its.ended && read_process(its.pid)) return;
    begin = std::max(begin, its.window_begin);
  }
  if (begin <= *window_end_) return;
  printed_steps printed = printed_(timeline_.cut_until());
  printed.ends.erase(std::ranges::upper_bound(printed.ends, *window_end_), printed.ends.end());
  timeline_.cut(inside_timeline::ending::window, *window_end_, printed);
  timeline_.begin_window(window_begin_ = begin);
  untraced_ += begin - *std::exchange(window_end_, std::nullopt);
  ++windows_;
}

void inside_view::add_sites(process& from, const trace& part) {
  constexpr std::size_t most_sites = 8192;
  std::map<std::uint32_t, call_site>& known = timeline_.run.sites;
  for (const auto& [own_key, site] : part.sites) {
    const std::uint32_t key = from.sites[own_key] = key_of(site);
    if (known.size() < most_sites) known.try_emplace(key, site);
  }
}

// A launcher may show each process other cards, so that all call theirs device 0.
int inside_view::card_of(process& from, int ordinal) {
  if (const auto known = from.cards.find(ordinal); known != from.cards.end()) return known->second;
  const auto uuid = from.status.devices.find(ordinal);
  if (uuid == from.status.devices.end() || uuid->second.empty()) return ordinal;
  if (!cards_) {
    const std::vector<card> all = find_cards().cards;
    cards_ = cuda_order_is_known(all) ? visible_cards(all) : all;  // as nvml_sampler has them
  }
  const auto same = std::ranges::find_if(
      *cards_, [&](const card& known) { return known.uuid.ends_with(uuid->second); });
  return from.cards[ordinal] =
             same == cards_->end() ? ordinal : static_cast<int>(same - cards_->begin());
}

void inside_view::add_spans(process& from, const trace& part) {
  std::vector<std::uint32_t> names;
  names.reserve(part.names.size());
  for (const std::string& name : part.names) names.push_back(timeline_.run.name_index(name));
  for (span s : part.spans) {
    s.name = names.at(s.name);
    if (s.site != 0) s.site = from.sites[s.site];
    if (is_device_work(s.kind) || s.role == span_role::device_memory)
      s.device = static_cast<std::int16_t>(card_of(from, s.device));
    if (s.role == span_role::device_memory) unfreed_.add(s);
    if (s.kind == span_kind::input_wait) timeline_.run.facts.input_probed = true;
    if (s.kind >= span_kind::allocation) {
      if (!std::exchange(from.has_worked, true))
        timeline_.processes.begin(from.number, from.status.pid, from.status.name);
      active_ = {std::min(active_.begin, s.begin), std::max(active_.end, s.end)};
    }
    if (window_end_ && queued_at(s) > *window_end_) {
      last_dropped_ = std::max(last_dropped_, queued_at(s));
    } else if (why_no_records_.empty() ? queued_at(s) >= window_begin_
                                       : s.kind < span_kind::allocation) {
      timeline_.add(from.number, s);
    }
  }
}

void inside_view::take(const inside::process_status& status, const trace& part) {
  process& from = update(status);
  add_sites(from, part);
  add_spans(from, part);
  for (const gauge what : {gauge::pool_used, gauge::pool_reserved, gauge::pinned_memory}) {
    for (const series* reported : part.all(what)) {
      const int subject =
          what == gauge::pinned_memory ? status.pid : card_of(from, reported->subject);
      process_trace* const its = timeline_.processes.find(from.number);
      for (const point& p : reported->points) {
        readings_.series_of(what, subject).add(p);
        if (its != nullptr) its->readings.series_of(what, subject).add(p);
      }
    }
  }
  if (status.ended) timeline_.note_end(from.number);
  timeline_.note_complete(from.number,
                          status.why_no_records.empty() ? status.complete_until : now());
  if (timeline_.is_full() && !window_end_)
    timeline_.cut(inside_timeline::ending::batch, forever, printed_(timeline_.cut_until()));
}

std::string inside_view::why_cut_short(bool job_ended) const {
  if (!job_ended) return "the job had not ended";
  bool lost = lost_process_, any_ended = false;
  for (const auto& [key, one] : processes_) {
    lost = lost || (one.has_worked && !one.status.ended);
    any_ended = any_ended || (one.status.uses_cuda && one.status.ended);
  }
  return lost || !any_ended ? "a process sent no last report, as after a crash, _exit() or exec()"
                            : "";
}

inside_record inside_view::record(bool job_ended, bool with_lines,
                                  const std::string& why_silent) const {
  inside_timeline timeline = timeline_;
  timeline.cut(window_end_ ? inside_timeline::ending::window : inside_timeline::ending::job,
               window_end_.value_or(forever), printed_(timeline.cut_until()));
  inside_record made{.run = std::move(timeline.run),
                     .readings = readings_,
                     .spliced = window_end_ || windows_ > 1,
                     .has_steps = timeline.has_steps()};
  run_facts& facts = made.run.facts;
  unfreed_memory& unfreed = made.run.unfreed.emplace(unfreed_);
  if (active_.begin < active_.end) unfreed.job_length = active_.end - active_.begin;

  const std::string& why_blind =
      !why_no_records_.empty() || saw_cuda_ ? why_no_records_ : why_silent;
  const std::string cut_short = why_cut_short(job_ended);
  unfreed.why_unsure = !why_no_calls_.empty() ? why_no_calls_ : saw_cuda_ ? cut_short : why_silent;
  if (!why_no_calls_.empty()) unfreed.places.clear();
  if (!why_blind.empty()) {
    // Only the job's own marks stay good.
    made.has_steps = made.has_steps && facts.steps_from == step_source::probes;
    if (!made.has_steps) {
      made.run.spans.clear();
      made.run.past = {};
      facts.steps_from = {};
    }
    if (saw_cuda_) made.run.gauges.clear();
    facts.why_no_counts = why_blind;
    made.remarks.push_back("kernels were not traced: " + why_blind + ".");
  } else {
    facts.busy_from = busy_source::cupti;
    facts.calls_recorded = true;
    const bool left_work = left_work_ || std::ranges::any_of(processes_, [](const auto& each) {
                             return each.second.status.left_work;
                           });
    if (!made.has_steps) {
      facts.why_no_counts = made.spliced
                                ? "a long job is traced in windows, and no steps were found"
                            : left_work ? "the job ended without waiting for its last device work"
                                        : cut_short;
    } else if (facts.steps_from == step_source::launches) {
      made.remarks.emplace_back("steps were found from the repetition of launches.");
    }
    made.all_processes_step = timeline.processes.all_have_steps();
    made.processes = timeline.processes.take_stepped();
    if (made.has_steps && made.processes.size() == 1) made.processes.clear();  // it is the job
    if (!made.has_steps && !made.processes.empty()) {
      facts.why_no_steps = "some of the job's processes have no steps";
      made.remarks.push_back(facts.why_no_steps + ", so the counts are totals.");
    }
    if (timeline.processes.left_some_out() && !made.processes.empty()) {
      made.remarks.push_back("only the first " + std::to_string(process_traces::most) +
                             " processes were also judged one by one.");
    }
    if (made.has_steps && job_ended && !cut_short.empty())
      made.remarks.push_back(cut_short + ", so its last steps are missing.");
    if (made.spliced) {
      const timestamp untraced =
          untraced_ + std::max<timestamp>(now() - window_end_.value_or(now()), 0);
      made.remarks.push_back("kernels were traced in " + std::to_string(windows_) +
                             (windows_ == 1 ? " window" : " windows") + ", and not for " +
                             seconds_text(to_seconds(untraced)) + " of the run.");
    }
  }
  if (job_ended && with_lines) resolve_sites(made.run, sites_to_name(made));
  return made;
}

}  // namespace gpuvitals::detail::tool
