#pragma once

// How the floor of some memory moves from step to step. Peaks within a step do not count.

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <vector>

#include "../text/text.hpp"
#include "lasting_rise.hpp"
#include "sliced_run.hpp"
#include "totals.hpp"

namespace gpuvitals::detail {

/// In the order in which one gauge's answer overrules another's.
enum class growth_verdict {
  unseen,  ///< too few steps or readings
  none,
  unclear,  ///< it rose, but too briefly, or only while the host drew ahead of the device
  lasting,
};

struct growth {
  gauge what = gauge::pool_used;
  int subject = 0;
  growth_verdict verdict = growth_verdict::unseen;
  double per_step = 0;  ///< for as long as it grew; 0 unless that lasted
  double total = 0;     ///< without buffers that were made once meanwhile
  double from = 0;
  double to = 0;
  std::int64_t steps_before = 0;
  timestamp begin = 0;
  bool regular = false;  ///< the same amount at the same intervals
  bool ran_out = false;  ///< it stopped only because the pool was full

  [[nodiscard]] bool is_known() const {
    return verdict == growth_verdict::none || verdict == growth_verdict::lasting;
  }
};

/// An allocator reports each change. Other readings are samples.
constexpr bool is_exact(gauge what) {
  return what == gauge::pool_used || what == gauge::pool_reserved || what == gauge::allocated ||
         what == gauge::pinned_memory;
}

inline constexpr std::int64_t least_steps_for_growth = 4;

/// The steps after the warm-up, over which this memory is judged. A script may run one program
/// after another, and a leak does not level off just because its program has ended. A process that
/// ended while others worked on was only their helper.
inline stretch steps_of_holder(const sliced_run& job, const series& memory) {
  const bool of_process = memory.what >= gauge::anonymous_memory;
  const series* own = of_process ? job.run.find(gauge::cpu_time, memory.subject) : nullptr;
  if (own == nullptr || own->points.back().time >= job.warm.host_end) return job.warm;
  const slice life{.begin = own->points.front().time, .end = own->points.back().time};
  bool was_followed = false;
  double beside = 0;
  for (const series* other : job.run.all(gauge::cpu_time)) {
    const timestamp began = other->points.front().time;
    was_followed = was_followed || began > life.end;
    if (began <= life.begin && other->points.back().time > life.end)
      beside += rise_of(*other, life).value_or(0);
  }
  if (!was_followed || beside > rise_of(*own, life).value_or(0) / 10) return job.warm;
  const std::int64_t first = job.steps_completed_by(life.begin);
  const std::int64_t last = job.steps_completed_by(life.end);
  return job.steps_between(first + (last - first) / 10, last);
}

class growth_finder {
 public:
  growth_finder(const sliced_run& job, const series& memory)
      : job_(job), memory_(memory), warm_(steps_of_holder(job, memory)) {}

  [[nodiscard]] growth find() const {
    growth found{.what = memory_.what, .subject = memory_.subject};
    if (warm_.steps < least_steps_for_growth || !has_readings()) return found;

    // Parts are counted back from the end, and reach into the warm-up.
    const std::int64_t parts = std::min(steps_ / part_steps_, 2 * most_parts);
    std::int64_t first_step = steps_ - parts * part_steps_;
    std::vector<double> floors;
    std::size_t warm_up = 0;
    for (std::int64_t step = first_step; step < steps_; step += part_steps_) {
      const auto floor = floor_between(step, step + part_steps_);
      if (!floor) {
        first_step += part_steps_;
        continue;
      }
      floors.push_back(*floor);
      if (step < warm_.steps_before) ++warm_up;
    }
    if (floors.empty()) return found;
    found.to = floors.back();
    found.ran_out = cut_where_full(floors);

    const double least = is_exact(memory_.what) ? 0 : 256 * kibi;
    auto rise = find_lasting_rise(floors, warm_up, least);
    if (!rise && job_.epochs.size() >= 3) {
      const auto epoch_steps = static_cast<double>(job_.epochs.back().steps);
      rise = rise_by_epoch(floors, epoch_steps / static_cast<double>(part_steps_));
    }
    if (!rise) rise = rise_by_doubling(floors);
    if (rise && rise->jumps <= 3 && rise->total < 4 * least) rise.reset();
    if (!rise) {
      found.verdict = has_just_begun(floors) ? growth_verdict::unclear : growth_verdict::none;
      return found;
    }
    found.total = rise->total;
    found.regular = rise->regular;
    found.from = lasting_floors(floors)[rise->from];
    found.steps_before = first_step + static_cast<std::int64_t>(rise->from) * part_steps_;
    found.begin = job_.host_time_after(found.steps_before);
    found.verdict = weigh(found, rise->jumps);
    if (found.verdict == growth_verdict::lasting) {
      found.per_step = rise->per_part / static_cast<double>(part_steps_);
    }
    return found;
  }

 private:
  static constexpr std::int64_t most_parts = 128;

  [[nodiscard]] bool has_readings() const {
    const point* last = memory_.at(warm_.host_end);
    if (last == nullptr || is_exact(memory_.what)) return last != nullptr;
    const point* warm = memory_.at(job_.host_time_after(warm_.steps_before));
    return last - (warm != nullptr ? warm : memory_.points.data()) >= 3;
  }

  /// A printed step is seen a little late, so the last sample may show the job clearing up.
  [[nodiscard]] const point* last_reading() const {
    const point* last = memory_.at(warm_.host_end);
    const bool may_be_late =
        job_.run.facts.steps_from == step_source::log && !is_exact(memory_.what);
    const bool fell = last != nullptr && last != memory_.points.data() && last->low < last[-1].last;
    return may_be_late && fell ? last - 1 : last;
  }

  /// Memory follows the host's clock, which may be many steps ahead of the device's.
  [[nodiscard]] std::optional<double> floor_between(std::int64_t from, std::int64_t to) const {
    const auto after = [&](std::int64_t steps) {
      return memory_.at(std::min(job_.host_time_after(steps), last_reading()->time));
    };
    const point *carried = after(from), *last = after(to);
    if (last == nullptr) return std::nullopt;
    double floor = carried != nullptr ? carried->last : last->low;
    for (const point* p = carried != nullptr ? carried + 1 : memory_.points.data(); p <= last;
         ++p) {
      floor = std::min(floor, p->low);
    }
    return floor;
  }

  /// Whether a rise that went on to the last step has a harmless explanation.
  [[nodiscard]] growth_verdict weigh(const growth& rise, std::size_t jumps) const {
    const auto backlog = [&](std::int64_t left) {
      return left - job_.steps_completed_by(job_.host_time_after(left));
    };
    const std::int64_t more_queued = backlog(steps_) - backlog(rise.steps_before);
    const bool drew_ahead = more_queued > 2 * job_.workers;
    if (const series* used = use_within()) {
      // Where sizes vary, use sets a new record now and then, and the reserve follows.
      const bool by_chance = jumps < 12 || drew_ahead;
      return by_chance && follows_peaks(rise, *used) ? growth_verdict::none
                                                     : growth_verdict::lasting;
    }
    const auto drained = drained_level(drew_ahead);
    if (drained && *drained < rise.from + rise.total / 4) return growth_verdict::none;
    const bool mostly_queued = drew_ahead && 3 * more_queued >= steps_ - rise.steps_before;
    const bool stayed = drained ? *drained > rise.to - rise.total / 4 : kept_until_done(rise);
    return mostly_queued && !stayed ? growth_verdict::unclear : growth_verdict::lasting;
  }

  /// Whether memory was seen to stay up, or to go all at once, while the device caught up.
  [[nodiscard]] bool kept_until_done(const growth& rise) const {
    if (memory_.what == gauge::job_memory) return false;  // an allocator's cache keeps it anyway
    if (memory_.what == gauge::heap_kept) return false;   // it is not read after the last step
    const point *top = memory_.at(warm_.host_end), *done = memory_.at(warm_.end);
    const auto first_below = [&](double share) {
      return std::find_if(top, done + 1,
                          [&](const point& p) { return p.last < rise.to - share * rise.total; });
    };
    if (first_below(0.25) > done) return true;
    return is_exact(memory_.what) && first_below(0.75) <= done &&
           first_below(0.75)->time - first_below(0.25)->time < (warm_.end - warm_.host_end) / 10;
  }

  /// What the allocator says that it has handed out of this memory, if this is its reserve.
  [[nodiscard]] const series* use_within() const {
    const bool is_reserve = memory_.what == gauge::pool_reserved ||
                            memory_.what == gauge::allocated || memory_.what == gauge::job_memory;
    return is_reserve ? job_.run.find(gauge::pool_used, memory_.subject) : nullptr;
  }

  [[nodiscard]] static bool follows_peaks(const growth& rise, const series& used) {
    double before = 0;
    for (const point& p : used.points) {
      if (p.time <= rise.begin) before = std::max(before, p.high);
    }
    return rise.to - rise.from - (used.overall().high - before) < rise.total / 2;
  }

  /// The level to which a queue was worked off after the last step, by the device or by another
  /// thread. That takes its time, and goes evenly. What a loop has leaked may also be freed after
  /// it, but all at once.
  [[nodiscard]] std::optional<double> drained_level(bool drew_ahead) const {
    const point* top = memory_.at(warm_.host_end);
    const point* bottom = top;
    const point* last = memory_.at(warm_.end + warm_.length());
    double lowest = top->last;
    for (const point* p = top; p <= last; ++p) lowest = std::min(lowest, p->last);
    while (bottom->last > lowest + (top->last - lowest) / 32) ++bottom;
    const timestamp taken = bottom->time - warm_.host_end;
    const timestamp slack =
        from_seconds(warm_.step_time()) + (is_exact(memory_.what) ? 0 : 50 * millisecond);
    const bool by_device = bottom->time <= warm_.end + slack;
    const timestamp least = by_device ? (warm_.end - warm_.host_end) / 2 : warm_.length() / 10;
    if (bottom == top || taken < least || (by_device && !drew_ahead)) return std::nullopt;
    for (const int quarters : {1, 2, 3}) {
      const double level = memory_.at(warm_.host_end + taken * quarters / 4)->last;
      const double fallen = (top->last - level) / (top->last - bottom->last);
      if (std::abs(fallen - quarters / 4.0) > 0.24) return std::nullopt;
    }
    return bottom->last;
  }

  /// Growth that levels off is no leak, unless nothing is left to take.
  bool cut_where_full(std::vector<double>& floors) const {
    const series* limit = job_.run.find(gauge::pool_limit, memory_.subject);
    if (limit == nullptr || memory_.what != gauge::pool_used) return false;
    const double most = limit->overall().high, top = floors.back();
    if (top < 0.8 * most || top - floors.front() < most / 8) return false;
    const std::size_t count = floors.size();
    while (floors.size() > 1 && floors[floors.size() - 2] >= top - most / 100) floors.pop_back();
    return floors.size() + 2 < count;
  }

  /// Whether each of the last two steps added the same amount, to a level not seen before.
  [[nodiscard]] bool has_just_begun(const std::vector<double>& floors) const {
    std::array<double, 3> levels{};
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const point* then =
          memory_.at(job_.host_time_after(steps_ - 2 + static_cast<std::int64_t>(i)));
      if (then == nullptr) return false;
      levels[i] = then->last;
    }
    const double first = levels[1] - levels[0], last = levels[2] - levels[1];
    const bool alike = std::abs(last - first) <= first / 10;
    return first >= (is_exact(memory_.what) ? 1 : mebi) && alike && part_steps_ == 1 &&
           floors.size() > 2 && floors.back() > *std::max_element(floors.begin(), floors.end() - 1);
  }

  const sliced_run& job_;
  const series& memory_;
  stretch warm_;
  std::int64_t steps_ = warm_.steps_before + warm_.steps;
  std::int64_t part_steps_ = (warm_.steps + most_parts - 1) / most_parts;
};

/// The fastest growth in any of these gauges, of any device or process; empty if there are none.
/// A gauge tells more than those after it, so they win only where they grow clearly faster.
inline std::optional<growth> fastest_growth(const sliced_run& job,
                                            std::initializer_list<gauge> gauges) {
  std::optional<growth> fastest;
  for (const gauge what : gauges) {
    for (const series* memory : job.run.all(what)) {
      const growth found = growth_finder{job, *memory}.find();
      const double margin = fastest && fastest->what != what ? 1.5 : 1;
      if (!fastest || found.verdict > fastest->verdict ||
          found.per_step > margin * fastest->per_step) {
        fastest = found;
      }
    }
  }
  return fastest;
}

/// A leak into heap that was freed earlier takes no new pages, so malloc's own count is read too.
inline std::optional<growth> find_pageable_growth(const sliced_run& job) {
  const auto sampled = fastest_growth(job, {gauge::anonymous_memory, gauge::heap_used});
  const auto kept = fastest_growth(job, {gauge::heap_kept});
  if (sampled && sampled->verdict == growth_verdict::lasting) {
    // A young heap has pages that were never touched. A few that come unevenly are no leak.
    const bool slight =
        sampled->what == gauge::anonymous_memory && !sampled->regular && sampled->total < 2 * mebi;
    return slight && kept && kept->is_known() && kept->subject == sampled->subject ? kept : sampled;
  }
  if (!kept || kept->verdict != growth_verdict::lasting) return sampled;
  // Only samples go on after the last step, and so only they can show that a rise was a queue's.
  for (const gauge what : {gauge::anonymous_memory, gauge::heap_used}) {
    const series* memory = job.run.find(what, kept->subject);
    const double explained = memory != nullptr ? growth_finder{job, *memory}.find().total : 0;
    if (explained > 0 && explained < 4 * kept->total) return sampled;  // a larger one is a swing
  }
  return kept;
}

/// Pinned memory that stays level says nothing of the rest.
inline std::optional<growth> find_host_growth(const sliced_run& job) {
  const auto pageable = find_pageable_growth(job);
  const auto pinned = fastest_growth(job, {gauge::pinned_memory});
  const double other = pageable ? pageable->per_step / 1.5 : 0;
  return pinned && pinned->per_step > other ? pinned : pageable;
}

/// "from 8 MiB to 632 MiB, by 16 MiB a step since step 161".
inline std::string rise_text(const sliced_run& job, const growth& grew) {
  const bool late = grew.steps_before > job.warm.steps_before + job.warm.steps / 10;
  const std::string from = bytes_text(grew.from), to = bytes_text(grew.to);
  return (from == to ? bytes_text(grew.total) + " above " + from : "from " + from + " to " + to) +
         ", by " + bytes_text(grew.per_step) + " a " + job.step_noun() +
         (late ? " since " + job.step_noun() + " " + std::to_string(grew.steps_before + 1) : "");
}

}  // namespace gpuvitals::detail
