#include "training_log.hpp"

#include <algorithm>

#include "readers/scan.hpp"

namespace gpuvitals::detail::tool {
namespace {

constexpr std::size_t longest_drawing = 1U << 16U;
constexpr std::size_t most_series = 64;

/// Calls `visit` with each cell of a row that blanks, commas or rules divide.
template <class Visit>
void for_each_cell(std::string_view row, const Visit& visit) {
  const auto divides = [](char c) {
    return is_blank(c) || c == '|' || c == ',' || c == ';' || c == '>';
  };
  for (scanner text{row}; text.take_while(divides), !text.rest.empty();)
    visit(text.take_while([&](char c) { return !divides(c); }));
}

/// Whether it has a control character that no text and no terminal's sequence has.
bool has_binary(std::string_view text) {
  return any_character(text, [](character_block c) {
    return ((c >= 3) & (c <= 6)) | ((c >= 16) & (c <= 31) & (c != '\x1b'));
  });
}

bool trains(const progress& line) {
  return line.role == loop_role::training || (line.with_figures && line.role == loop_role::unknown);
}

/// How much a series' seconds count in the choice of the job's main loop.
double weight_of(const line_series& series) {
  const progress& first = series.first();
  // Evaluation is the main loop only of a job that does nothing else.
  if (first.role == loop_role::evaluation) return 1e-9;
  return (trains(first) ? 10 : 1) * (first.counts ? 2 : 1) * (first.is_timed() ? 2 : 1) *
         (series.has_input_wait() ? 4 : 1) * (first.with_figures ? 1.5 : 1);
}

/// Bars say best where each epoch ends. Lines that state their times are better if they show the
/// wait for input or far more of the run, and any are if the bars were over before they began.
bool is_better(const line_series& lines, const std::vector<pass>& bars) {
  if (bars.empty()) return true;
  const progress& first = lines.first();
  if (!trains(first)) return false;
  if (bars.front().last.role != loop_role::training && bars.back().line < lines.first_line())
    return true;
  double seconds = 0;
  for (const pass& bar : bars) seconds += std::max(bar.seconds(), bar.last.elapsed.value_or(0));
  return first.is_timed() && lines.timed_by() != timing::rate &&
         lines.seconds() > (lines.has_input_wait() ? 0.3 : 3) * std::max(seconds, 1.0);
}

std::string description_of(const std::vector<pass>& bars) {
  const std::string line = std::to_string(bars.front().line);
  if (bars.size() == 1)
    return "The steps are those of the progress bar that ends on line " + line + ".";
  return "The epochs are " + std::to_string(bars.size()) +
         " progress bars like the one that ends on line " + line + ".";
}

}  // namespace

void training_log::feed(std::string_view output, std::optional<timestamp> arrival) {
  while (!output.empty()) {
    if (pending_.empty()) at_.arrival = arrival;
    const std::string_view room = output.substr(0, longest_drawing - pending_.size());
    const std::size_t length = length_of_line(room);
    const bool ended = length < room.size();
    pending_ += room.substr(0, length);
    if (length < output.size()) read_pending(ended ? room[length] : '\r');
    output.remove_prefix(length + (ended ? 1 : 0));
  }
}

void training_log::finish() { read_pending('\r'); }

void training_log::read_pending(char ending) {
  plain_.clear();
  // Binary output holds "it5" now and then, which would count as a step.
  if (!has_binary(pending_)) append_plain(plain_, pending_);
  pending_.clear();
  read_line(plain_, ending);
}

bool training_log::read_line(std::string_view line, char ending) {
  bool certain = false;
  if (line.size() >= 5) {
    messages_.read(line);
    certain = (!columns_.empty() && read_table_row(line)) || read_text(line);
  }
  at_.line += ending == '\n' ? 1 : 0;
  return certain;
}

bool training_log::read_text(std::string_view text) {
  bool certain = false;
  while (!text.empty()) {
    const std::string_view from = text;
    const progress found = take_progress(text);
    evaluations_ += found.role == loop_role::evaluation || found.with_validation ? 1 : 0;
    if (found.form != progress_form::line) {
      bars_.add(found, at_);
      ++entries_;
      ++drawings_;
      certain = true;
    } else if (from.find_first_not_of(' ') != nowhere) {
      bars_.on_text(from);
      if (found.epochs > 0) bars_.on_epoch_heading(*found.epoch, found.epochs);
      if (found.counts || found.epoch || found.duration) certain |= on_line(found);
      if (!certain && from.size() < 400 && heads_progress_table(from)) {
        columns_.clear();
        for_each_cell(from, [&](std::string_view name) {
          const bool is_unit = !columns_.empty() && (name[0] == '(' || name[0] == '[');
          (is_unit ? columns_.back() : columns_.emplace_back()) += name;
        });
      }
    }
  }
  return certain;
}

/// Reads a row as if each of its figures had its column's name before it.
bool training_log::read_table_row(std::string_view row) {
  std::string named;
  std::size_t cells = 0;
  bool fits = true;
  for_each_cell(row, [&](std::string_view cell) {
    fits = fits && cells < columns_.size() && (cells > 0 || is_digit(cell.front()));
    if (fits) named.append(columns_[cells++]).append(": ").append(cell).append(" | ");
  });
  std::string_view text = named;
  return fits && cells == columns_.size() && on_line(take_progress(text));
}

bool training_log::on_line(progress line) {
  const bool certain = line.named || line.epoch;
  counted_lines_ += certain ? 1 : 0;
  if (line.epoch) last_epoch_ = line.epoch;
  // "Time: 12 s" on a line of its own belongs to the epoch above it.
  if (!line.counts && !line.epoch && line.duration) line.epoch = last_epoch_;
  const bool evaluates = line.role == loop_role::evaluation;
  if ((!line.counts && (!line.epoch || evaluates)) || line.role == loop_role::preparation)
    return certain;
  if (!line.is_timed() && !line.stamp && !at_.arrival) return certain;
  line.epoch_is_above = !line.epoch;
  if (!line.epoch) line.epoch = last_epoch_;

  auto known =
      std::ranges::find_if(series_, [&](const line_series& one) { return one.takes(line); });
  if (known == series_.end()) {
    if (series_.size() == most_series) {
      // A line that never came again makes room.
      known = std::ranges::min_element(series_, {}, &line_series::size);
      if (known->size() > 1) return certain;
      points_ -= known->size();
      series_.erase(known);
    }
    known = series_.emplace(series_.end(), line, at_);
  }
  points_ -= known->size();
  known->add(line, at_, evaluations_);
  points_ += known->size();
  if (points_ > most_passes) throw too_long_a_log("it has more than the limit of 500,000 epochs");
  if (known->size() > 4 ? certain || line.is_timed() : known->timed_by().has_value()) ++entries_;
  return certain;
}

const line_series* training_log::main_series() const {
  const line_series* main = nullptr;
  double best = 0;
  for (const line_series& series : series_) {
    const double score = series.timed_by() ? series.seconds() * weight_of(series) : 0;
    if (score <= best) continue;
    best = score;
    main = &series;
  }
  return main;
}

trace training_log::without_steps() const {
  trace run;
  messages_.add_to(run, true, at_.arrival.has_value());
  return run;
}

log_reading training_log::reading() const {
  log_reading read;
  std::vector<pass> bars = bars_.epochs();
  if (const line_series* lines = main_series(); lines != nullptr && is_better(*lines, bars)) {
    read = {lines->fits(), lines->description()};
  } else if (!bars.empty()) {
    read.remarks = {description_of(bars)};
    read.fits = traces_of(std::move(bars));
  } else if (drawings_ > 0) {
    read.remarks = {
        "None of its progress bars is a training loop: they evaluate, load or start a server, or "
        "they never advance."};
  }
  if (read.fits.empty() && (messages_.count() > 0 || drawings_ > 0)) read.fits.emplace_back();
  std::ranges::move(messages_.remarks(), std::back_inserter(read.remarks));
  for (trace& fit : read.fits)
    messages_.add_to(fit, &fit == &read.fits.back(), at_.arrival.has_value());
  return read;
}

}  // namespace gpuvitals::detail::tool
