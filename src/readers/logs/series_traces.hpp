#pragma once

#include <cmath>
#include <utility>

#include "line_series.hpp"

namespace gpuvitals::detail::tool {

/// Makes a slice of the steps between each two points.
class line_series::trace_builder {
 public:
  explicit trace_builder(const line_series& series)
      : series_(series),
        source_(*series.timed_by()),
        unit_(series.counted()),
        by_clock_(source_ == timing::stamps || source_ == timing::arrivals),
        of_many_(source_ == timing::each_line || source_ == timing::running_total),
        waits_(series.has_input_wait()) {}

  std::vector<trace> build() && {
    checkpoint before{.arrival = series_.points_.front().arrival};
    for (const checkpoint& point : series_.points_) {
      if (point.starts_fit) start_fit(before, point);
      if (!point.starts_fit && point.epoch != before.epoch) end_epoch(true);
      add(before, point);
      before = point;
    }
    end_fit(before);
    return std::move(fits_);
  }

 private:
  void start_fit(const checkpoint& before, const checkpoint& point) {
    if (!fits_.empty()) end_fit(before);
    check_fits(fits_.size());
    run_facts& facts = fits_.emplace_back().facts;
    facts.steps_from = step_source::log;
    facts.counted = unit_;
    facts.input_probed = waits_;
    fits_.back().stated_epochs.emplace();
    now_ = source_ == timing::arrivals ? point.arrival : 0;
    usual_ = 0;
    // An excerpt that begins in the middle of an epoch does not show how long that took.
    const progress& first = series_.first_;
    whole_ = !first.counts || fits_.size() > 1 || first.done <= series_.stride_ ||
             (first.total > 0 && first.done >= first.total);
  }

  void end_fit(const checkpoint& last) {
    const progress& line = series_.last_;
    const bool is_last = last.lines == series_.lines_;
    const bool reached_end = line.epoch && line.total > 0 &&
                             (line.done + series_.stride_ > line.total ||
                              (unprinted_steps() > 0 && epoch_steps_ == steps_before_));
    end_epoch(!line.counts || !is_last || (reached_end && series_.passes_ > 1));
    if (!series_.live_ || source_ == timing::arrivals) return;
    for (slice& part : fits_.back().past.slices) {
      for (timestamp* time : {&part.begin, &part.end, &part.host_end}) *time += last.arrival - now_;
    }
  }

  /// Those after an epoch's last line, where a line comes only every so many steps.
  [[nodiscard]] std::int64_t unprinted_steps() const {
    const progress& line = series_.last_;
    const std::int64_t rest = line.total - epoch_steps_;
    // A time for many steps may include them already.
    const bool counts =
        line.counts && line.epoch && line.total == series_.first_.total && !of_many_;
    return counts && rest > 0 && rest <= series_.stride_ ? rest : 0;
  }

  void end_epoch(bool finished) {
    epoch_seconds_ += usual_ * static_cast<double>(unprinted_steps());
    steps_before_ = std::exchange(epoch_steps_, 0);
    if (finished && whole_ && timed_ && source_ != timing::rate)
      fits_.back().stated_epochs->push_back(epoch_seconds_);
    epoch_seconds_ = 0;
    whole_ = true;
    timed_ = false;
  }

  void add(const checkpoint& before, const checkpoint& point) {
    const progress& first = series_.first_;
    std::int64_t steps = point.steps - before.steps;
    double seconds = point.by(source_) - before.by(source_);
    double wait = waits_ ? point.wait_by(source_) - before.wait_by(source_) : 0;
    if (series_.wait_is_apart_ && !by_clock_) seconds += wait;
    if (point.starts_fit && first.counts && steps == 1 && first.done == series_.stride_) {
      steps = series_.stride_;  // the log begins with the run
      seconds *= static_cast<double>(of_many_ ? 1 : steps);
      wait *= static_cast<double>(of_many_ ? 1 : steps);
    }
    if (source_ == timing::rate) {
      // Each line stands for a second at the first one's rate.
      const std::int64_t each = std::llround(std::clamp(first.rate.value_or(1), 1.0, 1e9));
      steps = (point.lines - before.lines) * each;
      seconds *= static_cast<double>(each);
    }
    // Nothing says how many steps a first line's time is for, unless it counts from the start.
    const bool unknown =
        point.starts_fit && (by_clock_ || (of_many_ && first.count() > steps && first.counts) ||
                             (source_ == timing::running_total && first.count() > steps));
    epoch_steps_ += steps;
    if (unknown) fits_.back().facts.untimed_steps = steps;
    if (unknown || steps <= 0) return;
    // The sums are differences of large numbers.
    if (source_ != timing::arrivals) seconds = std::round(seconds * 1e6) / 1e6;
    epoch_seconds_ += by_clock_ && point.restarts ? usual_ * static_cast<double>(steps) : seconds;
    timed_ = true;
    if (!first.counts) epoch_seconds_ /= static_cast<double>(steps);
    // "0s" is taken at its longest, which understates a later slowdown.
    if (seconds <= 0 && !first.counts && source_ != timing::arrivals) seconds = 1;
    if (seconds <= 0) {
      carried_ += steps;
      return;
    }
    if (to_seconds(now_ - (source_ == timing::arrivals ? series_.points_.front().arrival : 0)) +
            seconds >
        longest_run)
      return;
    steps += std::exchange(carried_, 0);
    const double pace = seconds / static_cast<double>(steps);
    const bool evaluated = point.interrupted && 2 * series_.interruptions_ <= series_.lines_ &&
                           usual_ > 0 && pace > 1.5 * usual_;
    const timestamp begin = now_;
    now_ = source_ == timing::arrivals ? point.arrival
                                       : now_ + std::max<timestamp>(from_seconds(seconds), 1);
    slice part{.begin = begin, .end = now_, .host_end = now_};
    if (!evaluated && !(by_clock_ && point.restarts)) {
      usual_ = pace;
      // A line that only announces an epoch ends the one before.
      const bool announces = by_clock_ && !first.counts && !first.with_figures;
      part.epoch = announces ? before.epoch : point.epoch;
      count_steps(part, steps);
      part.idle_for_input = from_seconds(std::clamp(wait, 0.0, seconds));
      part.starved_steps = 20 * part.idle_for_input > part.length() ? steps : 0;
    }
    fits_.back().past.slices.push_back(part);
  }

  void count_steps(slice& part, std::int64_t steps) {
    part.steps = steps;
    part.samples = unit_ == step_unit::sample ? steps : 0;
    if (unit_ == step_unit::step && series_.points_.back().steps == series_.lines_) {
      part.step_times = part.length();
      part.longest = steps == 1 ? part.length() : 0;
    }
    fits_.back().past.steps += steps;
  }

  const line_series& series_;
  timing source_;
  step_unit unit_;
  bool by_clock_, of_many_, waits_;
  std::vector<trace> fits_;
  timestamp now_ = 0;
  double usual_ = 0;  ///< the last pace
  double epoch_seconds_ = 0;
  std::int64_t epoch_steps_ = 0, steps_before_ = 0;  ///< in the lines of this epoch, and the last
  std::int64_t carried_ = 0;                         ///< steps in which a coarse clock did not move
  bool whole_ = true, timed_ = false;
};

}  // namespace gpuvitals::detail::tool
