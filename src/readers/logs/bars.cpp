#include "bars.hpp"

#include <cmath>
#include <utility>

#include "bar_epochs.hpp"
#include "readers/scan.hpp"

namespace gpuvitals::detail::tool {
namespace {

constexpr std::size_t most_marks = 64;

/// A bar cuts its clock to whole seconds, and until it closes its rate is only the recent one.
std::optional<double> clocked_pace(const progress& bar, const pass& so_far) {
  const auto steps = static_cast<double>(bar.done - so_far.first_done);
  const double elapsed = *bar.elapsed - so_far.inner_seconds;
  if (steps <= 0 || (!bar.pace && elapsed <= 0)) return std::nullopt;
  if (elapsed > 0 && *bar.elapsed != std::floor(*bar.elapsed)) return elapsed / steps;
  if (elapsed < 0 || (bar.pace && !so_far.seen_running && bar.done >= bar.total)) return bar.pace;
  return std::clamp(bar.pace.value_or(0), elapsed / steps, (elapsed + 1) / steps);
}

/// The seconds since a watched bar began, if this drawing came by itself and its clock agrees.
std::optional<double> time_by_arrival(const progress& bar, const pass& so_far,
                                      std::optional<timestamp> arrival) {
  if (!arrival || !so_far.first_arrival) return std::nullopt;
  if (*arrival - so_far.arrival.value_or(*so_far.first_arrival) < 20 * millisecond)
    return std::nullopt;
  const double seconds = to_seconds(*arrival - *so_far.first_arrival);
  if (seconds < *bar.elapsed - 0.05 || seconds > *bar.elapsed + 1.05) return std::nullopt;
  return seconds;
}

}  // namespace

void bar_tracker::add(const progress& bar, const log_position& at) {
  line_ = at.line;
  arrival_ = at.arrival;
  if (bar.rank && !rank_) rank_ = bar.rank;
  if ((bar.rank && bar.rank != rank_) || bar.role == loop_role::preparation) return;
  if (bar.form == progress_form::clocked_bar) return on_clocked(bar);
  if (bar.role == loop_role::evaluation) return;
  if (bar.epochs > 0) on_epoch_heading(*bar.epoch, bar.epochs);
  on_closing(bar);
}

std::vector<pass> bar_tracker::epochs() const {
  // A loop of the job's own may call evaluate(), whose bars come without an epoch's heading.
  const auto is_epoch = [](const pass& bar) {
    return bar.last.role == loop_role::training && bar.last.epoch;
  };
  const bool closing =
      !closing_.empty() && (heading_ > 0 || std::ranges::none_of(clocked_, is_epoch));
  return closing ? epochs_of_closing_bars(closing_) : epochs_of_clocked_bars(clocked_);
}

void bar_tracker::on_text(std::string_view text) {
  if (scanner size{after(text, "Train on ")}; !size.rest.empty()) {
    const auto count = size.whole();
    samples_ = size.take("samples") ? count.value_or(0) : 0;
  }
  // Standard output and standard error race, so a line meant for between two bars may land in one.
  const bool early =
      !clocked_.empty() && 2 * clocked_.back().last.done < clocked_.back().last.total;
  (early ? clocked_.back().after_text : text_since_bar_) = true;
}

void bar_tracker::on_epoch_heading(std::int64_t number, std::int64_t planned) {
  if (number == 1 && planned == planned_ && !heading_is_new_ && !closing_.empty()) {
    // Keras 2.2 and 2.3 print "Epoch 1/N" again when they start to validate.
    const pass& current = closing_.back();
    if (!current.finished && 10 * current.last.done >= 9 * current.last.total) return;
  }
  if (heading_is_new_ && number == heading_ && planned == planned_) return;  // from each worker
  fit_is_new_ = fit_is_new_ || number <= heading_ || (planned != planned_ && number != planned);
  heading_ = number;
  planned_ = planned;
  heading_is_new_ = true;
}

void bar_tracker::on_closing(progress bar) {
  if (bar.done <= 0) return;
  bar.counts_samples = bar.counts_samples || (bar.total == samples_ && samples_ > 0);
  bool starts = heading_is_new_ || closing_.empty();
  if (!starts && closing_.back().finished) {
    // The line is drawn again after validation. Anything else is evaluate()'s bar, or without
    // headings the next epoch.
    const pass& current = closing_.back();
    const bool again =
        bar.elapsed && !epoch_is_over_ && !current.last.with_validation &&
        (bar.with_validation ||
         (bar.total == current.last.total &&
          (current.line == line_ || (current.seen_running && current.last.elapsed == 0.0))));
    epoch_is_over_ = !again && bar.total == current.last.total;
    starts = !again && heading_ == 0 && bar.total == current.last.total;
    if (!again && !starts) return;
  } else if (!starts) {
    const std::int64_t total = closing_.back().last.total;
    if (total != 0 && bar.total != total && !bar.with_validation) return;
  }
  if (starts) {
    start_pass(closing_).starts_fit = std::exchange(fit_is_new_, false);
    heading_is_new_ = epoch_is_over_ = false;
  }
  pass& current = closing_.back();
  if (heading_ > 0) bar.epoch = heading_;
  if (bar.total != current.last.total && current.last.total != 0) current.pace.reset();
  if (!(bar.with_validation && bar.elapsed) && 2 * bar.done >= bar.total && bar.pace_rounding > 0) {
    current.pace = bar.pace;
  }
  // The last "ETA: 0s" of an epoch gives no pace.
  if (!bar.pace && !bar.elapsed) bar.pace = current.last.pace;
  const bool measured = bar.pace && bar.pace_rounding < *bar.pace / 50;
  advance(current, bar,
          measured ? std::optional{*bar.pace * static_cast<double>(bar.done)} : std::nullopt);
  current.finished = bar.elapsed.has_value();
}

/// The pass that this drawing goes on with: the latest, or the one around it.
pass* bar_tracker::running_pass(const progress& bar) {
  const auto goes_on = [&](const pass& known) {
    const progress& last = known.last;
    const bool overran = bar.total == 0 && last.total > 0 && bar.done > last.total;
    if ((bar.total != last.total && !overran) ||
        (last.epoch && bar.epoch && bar.epoch != last.epoch)) {
      return false;
    }
    if ((bar.role == loop_role::evaluation) != (last.role == loop_role::evaluation)) return false;
    if (bar.epoch && last.epoch && !known.finished) return true;  // several ranks may be drawing it
    if (bar.done < last.done || bar.elapsed < last.elapsed) return false;
    if (known.finished && bar.subject != last.subject && known.line != line_) return false;
    // In a log of closing lines alone, each line is a pass.
    return !known.finished || known.seen_running || known.line == line_ ||
           (bar.epoch && last.epoch);
  };
  if (clocked_.empty()) return nullptr;
  if (goes_on(clocked_.back())) return &clocked_.back();
  if (!outer_ || !goes_on(clocked_[*outer_])) return nullptr;
  pass& outer = clocked_[*outer_];
  for (std::size_t i = clocked_.size() - 1; i > *outer_ && !clocked_[i].nested; --i) {
    clocked_[i].nested = true;
    outer.inner_passes +=
        clocked_[i].last.role == loop_role::evaluation || clocked_[i].steps() == 0 ? 0 : 1;
    outer.inner_seconds += clocked_[i].pace.value_or(0) * static_cast<double>(clocked_[i].steps());
  }
  return &outer;
}

void bar_tracker::on_clocked(const progress& bar) {
  pass* current = running_pass(bar);
  // A bar that is used again is reset before it gets its new label.
  if (current == nullptr && bar.done == 0 && !clocked_.empty()) {
    const progress& last = clocked_.back().last;
    if (last.done == 0 && last.total == bar.total && last.epoch && bar.epoch > last.epoch)
      current = &clocked_.back();
  }
  if (current == nullptr) {
    if (!clocked_.empty()) {
      // A bar that erases itself may never be drawn full.
      pass& before = clocked_.back();
      const auto left = static_cast<double>(before.last.total - before.last.done);
      before.finished = before.finished || (before.pace && left * *before.pace < 0.5);
      const bool was_running = !before.finished || before.last.epoch;
      // A bar that was drawn once, before its length was known, encloses nothing.
      const bool vacant = !outer_ || clocked_[*outer_].finished ||
                          (clocked_[*outer_].last.total == 0 && clocked_[*outer_].steps() == 0);
      if (was_running && vacant && before.last.role != loop_role::evaluation) {
        outer_ = clocked_.size() - 1;
      }
    }
    current = &start_pass(clocked_);
    if (!bar.pace && bar.elapsed == 0.0) {
      current->first_done = bar.done;
      current->first_arrival = arrival_;
    }
  }
  if (bar.done < current->last.done) return;
  // Lightning draws the full bar again after validation, with its clock still running.
  if (!current->finished || bar.done > current->last.done || bar.elapsed == current->last.elapsed) {
    current->pace = clocked_pace(bar, *current);
  }
  std::optional<double> seconds = time_by_arrival(bar, *current, arrival_);
  // Only as it ticks is the bar's own clock right, and then only to within a step.
  if (!seconds && bar.elapsed > current->last.elapsed) seconds = bar.elapsed;
  if (seconds) *seconds -= current->inner_seconds;
  advance(*current, bar, seconds);
  current->finished = bar.total > 0 ? bar.done >= bar.total : current->finished;
}

pass& bar_tracker::start_pass(std::vector<pass>& passes) {
  if (closing_.size() + clocked_.size() == most_passes)
    throw too_long_a_log("it has more than the limit of 500,000 progress bars");
  // With many epochs in a fit, what happens within one no longer matters.
  const bool early = passes.size() <= 8 ||
                     (passes.size() <= 3 * most_fits && passes.back().last.epoch.value_or(3) <= 2);
  if (!early && outer_ != passes.size() - 1) passes.back().marks = std::vector<pass::mark>{};
  return passes.emplace_back(pass{.after_text = std::exchange(text_since_bar_, false)});
}

void bar_tracker::advance(pass& current, const progress& bar, std::optional<double> seconds) {
  std::vector<pass::mark>& marks = current.marks;
  const std::int64_t stride = bar.done / static_cast<std::int64_t>(most_marks / 2);
  if (seconds && (marks.empty() || bar.done > marks.back().done + stride)) {
    if (marks.size() == most_marks) {
      for (std::size_t i = 0; i < most_marks / 2; ++i) marks[i] = marks[2 * i + 1];
      marks.resize(most_marks / 2);
    }
    marks.push_back({bar.done, *seconds});
  }
  if (bar.done > current.last.done) current.arrival = arrival_;
  current.seen_running = current.seen_running || bar.done < bar.total || bar.total == 0;
  current.last = bar;
  current.line = line_;
}

}  // namespace gpuvitals::detail::tool
