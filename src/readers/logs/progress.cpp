#include "progress.hpp"

#include <utility>

#include "bar_drawing.hpp"
#include "loop_label.hpp"

namespace gpuvitals::detail::tool {
namespace {

/// "data_time", "ms/batch" or "SamplesPerSec", or several such in a row.
struct figure_name {
  meanings words = 0;
  meanings over = 0;  ///< after "per" or a slash
  meanings last = 0;
  bool has_per = false;
  std::uint64_t hash = 0;  ///< of the last of them; 0 if there is no name
};

class progress_parser {
 public:
  progress_parser(std::string_view line, progress& found)
      : line_(line), text_{line}, found_(found) {}

  /// Returns what it has not read.
  std::string_view read() {
    skip_source();
    while (!text_.rest.empty() && found_.form == progress_form::line) {
      const char c = text_.rest.front();
      if (c == ' ') {
        text_.skip_blanks();
      } else if (is_letter(c)) {
        read_name();
      } else if (is_digit(c)) {
        read_number();
      } else {
        if (c == ',' || c == '|' || c == ';' || c == ']' || (c == '-' && peek(text_, 1) == ' '))
          end_name();
        text_.rest.remove_prefix(1);
      }
    }
    label_.describe(found_);
    count_by_opening_number();
    found_.wording = static_cast<std::uint32_t>((counter_name_ + 3 * time_name_) >> 32U);
    return text_.rest;
  }

  /// Its hash is 0 at the end of the line.
  figure_name read_one_name() {
    name_ = {};
    text_.take_while([](char c) { return !is_letter(c); });
    if (!text_.rest.empty()) read_name();
    return name_;
  }

 private:
  [[nodiscard]] std::size_t position() const { return line_.size() - text_.rest.size(); }

  /// "[pod/eval-7f9/main]", which `kubectl logs --prefix` writes.
  void skip_source() {
    if (peek(text_) != '[' || !is_letter(peek(text_, 1))) return;
    scanner ahead = text_;
    const std::string_view first = ahead.word();
    if (first.ends_with(']') && std::ranges::count(first, '/') > 1) text_ = ahead;
  }

  /// "120: loss 2.1, 0.4 seconds" has no other counter.
  void count_by_opening_number() {
    const bool timed = found_.duration && (found_.with_figures || duration_is_named_);
    if (found_.counts || found_.epoch || !opening_number_ || !timed) return;
    found_.counts = true;
    found_.done = *opening_number_;
    if (found_.rank == opening_number_) found_.rank.reset();
  }

  void end_name() {
    label_.keep();
    name_ = {};
  }

  /// Takes letters, up to where the next word begins in "camelCase".
  meanings take_part(std::uint64_t& whole_hash) {
    const std::string_view rest = text_.rest;
    std::uint64_t hash = 0;
    std::size_t at = 0;
    for (; at < rest.size() && rest[at] >= 'A' && rest[at] <= 'Z'; ++at)
      hash = with_letter(hash, rest[at]);
    for (; at < rest.size() && rest[at] >= 'a' && rest[at] <= 'z'; ++at)
      hash = with_letter(hash, rest[at]);
    text_.rest.remove_prefix(at);
    whole_hash = 31 * whole_hash + hash;
    return known_words.of(hash);
  }

  void read_name() {
    const bool opens_line = position() == 0;
    const bool in_parentheses = !opens_line && line_[position() - 1] == '(';
    const bool after_colon = !opens_line && line_[position() - 1] == ':';
    const bool is_t = in_parentheses && text_.rest.starts_with("t)");  // "Data (t): 0.1"
    figure_name read{.words = is_t ? word::time : 0, .has_per = name_.has_per};
    int parts = 0, slashes = 0;
    bool is_file = false;
    for (;;) {
      const meanings last = take_part(read.hash);
      // The capitals of "ScanNet" and "mAP" do not set words apart for a label.
      const bool joined = is_letter(peek(text_));
      read.last = joined ? last & ~word::chore_noun : last;
      (read.has_per ? read.over : read.words) |= read.last;
      read.has_per |= any(last, word::per);
      ++parts;
      if (joined) continue;
      if (!any(last, word::epoch | word::step | word::rank)) text_.take_while(is_digit);
      const char mark = peek(text_);
      if (is_letter(mark)) continue;
      if ((mark != '_' && mark != '/' && mark != '.' && mark != '@') || !is_letter(peek(text_, 1)))
        break;
      is_file |= text_.rest.starts_with(".py");
      if (mark == '/') {
        ++slashes;
        // "train/loss" is a path to a figure, and "ms/batch" a quotient.
        read.has_per |= any(last, word::unit | word::time | word::step | word::sample);
      }
      text_.rest.remove_prefix(1);
    }
    if (is_file || (slashes > 1 && peek(text_) != '=')) return end_name();
    if (ends_prefix(opens_line) || (after_colon && ends_source_line())) {
      name_ = {};
      return label_.forget();
    }
    if (in_parentheses && any(read.last, word::data) && any(name_.last, word::time)) {
      wait_follows_ = true;
      return;
    }
    // "Epoch(train) [3]" counts epochs.
    if (in_parentheses && any(read.last, word::role)) read.last = name_.last;
    name_ = {name_.words | read.words, name_.over | read.over, read.last, read.has_per, read.hash};
    label_.add(read.words | read.over, read.hash, parts > 1);
  }

  /// Takes the rest of a journal's "python[412]:", or of a container's "test-runner-1  |".
  bool ends_prefix(bool opens_line) {
    const char next = peek(text_);
    if (next != '[' && !opens_line) return false;
    scanner ahead = text_;
    if (next == '[') {
      ahead.rest.remove_prefix(1);
      if (ahead.take_while(is_digit).size() < 3 || !ahead.rest.starts_with("]:")) return false;
    } else {
      const std::string_view tail = ahead.take_while([](char c) { return !is_blank(c); });
      if (tail.size() < 2 || !is_digit(tail.back()) || (next != '-' && next != '_')) return false;
      if (!ahead.take("| ")) return false;
    }
    text_ = ahead;
    return true;
  }

  /// Takes the rest of "trainer:after_iter:246 - ", whose number counts nothing.
  bool ends_source_line() {
    scanner ahead = text_;
    if (peek(ahead) != ':' || !is_digit(peek(ahead, 1)) || !ahead.take(":") || !ahead.whole() ||
        !ahead.rest.starts_with(" - "))
      return false;
    text_ = ahead;
    return true;
  }

  void read_number() {
    const std::size_t start = position();
    const printed_number number = take_number(text_);
    if (!read_stamp(number, start) && !read_counter(number, start)) {
      const bool assigned = start > 0 && line_[start - 1] == '=';
      if (peek(text_) == '%') {
        percent_end_ = position();
      } else if (!read_time(number) && (assigned || !number.whole)) {
        label_.name_figure();
      }
    }
    end_name();
  }

  bool read_stamp(const printed_number& number, std::size_t start) {
    if (const auto date = take_date(number, text_)) {
      date_ = date;
      if (peek(text_) == 'T' || peek(text_) == '_') text_.rest.remove_prefix(1);
      if (any(name_.words, word::left)) date_ = -1;
      return true;
    }
    const bool early = !found_.counts && !found_.epoch;
    const bool named = any(name_.words, word::time | word::left | word::input);
    std::optional<double> seconds;
    scanner ahead = text_;
    if (const auto clock = take_clock(number, ahead)) {
      const bool of_day = early || (number.digits == 2 && number.value > 0);
      if (!clock->has_hours || (!date_ && (named || !of_day))) return false;
      seconds = clock->seconds + date_.value_or(0);
    } else if (number.digits == 10 && number.value < 3e9 && (!number.whole || named)) {
      seconds = number.value;
    } else if (early && !number.whole && name_.hash == 0 && start < 8) {
      // "[  812.402131]" since the machine started, or a notebook's "812.4s 57".
      const bool numbered = ahead.take("s") && is_blank(peek(ahead)) && ahead.whole();
      if (!numbered && !(line_[0] == '[' && peek(ahead) == ']')) return false;
      seconds = number.value;
    } else {
      return false;
    }
    text_ = ahead;
    // glog may put a zero before its real time.
    if (!(found_.stamp > 0.0) && date_ != -1.0) found_.stamp = seconds;
    date_.reset();
    if (early) label_.forget();
    return true;
  }

  /// The "/500" of "12/500", "12/ 500", "12 of 500" or "12/Unknown"; 0 if it is unknown.
  std::optional<std::int64_t> take_total(bool named) {
    scanner ahead = text_;
    if (!named && peek(ahead) != '/') return std::nullopt;
    if (!ahead.take("/") && !ahead.take("of ")) return std::nullopt;
    const bool unknown = ahead.take("?") || ahead.take("Unknown");
    const printed_number total = unknown ? printed_number{.digits = 1} : take_number(ahead);
    if (!total.can_count() || is_letter(peek(ahead))) return std::nullopt;
    text_ = ahead;
    return total.count();
  }

  /// Takes the rest of "03/12/2026", or of "03/12" before a time of day.
  bool skip_date(const printed_number& number) {
    scanner ahead = text_;
    if (number.digits != 2 || take_pair(ahead, '/') < 0) return false;
    const bool with_year = peek(ahead) == '/' && ahead.take("/") && ahead.whole();
    const bool with_time = peek(ahead) == ' ' && peek(ahead, 3) == ':' && peek(ahead, 6) == ':';
    if (!with_year && !(with_time && !percent_end_)) return false;
    text_ = ahead;
    return true;
  }

  bool read_counter(const printed_number& number, std::size_t start) {
    if (!number.can_count()) return false;
    const bool of_setting = name_.has_per || any(name_.words, word::setting);
    const bool is_epoch = !of_setting && any(name_.last, word::epoch);
    const bool is_step = !of_setting && any(name_.last, word::step);
    if (!is_epoch && !is_step && skip_date(number)) return true;
    if (start < 16 && name_.hash == 0 && !is_letter(peek(text_))) opening_number_ = number.count();
    if (any(name_.last, word::rank) || (start <= 2 && name_.hash == 0 && is_task_label(number))) {
      if (!found_.rank) found_.rank = number.count();
      take_total(true);
      return true;
    }
    const auto total = take_total(is_epoch || is_step);
    if (read_bar(number, total, start, is_epoch || is_step)) return true;
    if (!total) {
      // "Epoch: 30%", and "time for a step: 12 ms".
      scanner ahead = text_;
      const bool timed = any(name_.words, word::time) || !is_blank(peek(text_));
      if ((!is_epoch && !is_step) || peek(text_) == '%' || (timed && take_unit(number, ahead)))
        return false;
    }
    if (is_epoch) {
      if (found_.epoch && !total) return true;
      found_.epoch = number.count();
      found_.epochs = total.value_or(0);
    } else if (!found_.named && (is_step || !found_.counts || (counter_is_bare_ && !name_.hash))) {
      if (!is_step) take_bare_counter_as_epoch(found_);
      found_.counts = true;
      found_.named = is_step;
      found_.done = number.count();
      found_.total = total.value_or(0);
      counter_name_ = is_step ? name_.hash : 0;
      counter_is_bare_ =
          !found_.epoch && !is_step && (name_.hash == 0 || text_.rest.starts_with("]["));
    }
    return true;
  }

  /// "3: ", which `srun --label` writes.
  [[nodiscard]] bool is_task_label(const printed_number& number) const {
    return number.digits <= 2 && text_.rest.starts_with(": ");
  }

  /// Of "[3/10][50/800]", the first counts epochs.
  void take_bare_counter_as_epoch(progress& into) const {
    if (!counter_is_bare_) return;
    into.epoch = found_.done;
    into.epochs = found_.total;
  }

  bool read_bar(const printed_number& number, std::optional<std::int64_t> total, std::size_t start,
                bool named) {
    scanner ahead = text_;
    // Without a total, a bar gives its unit: "12it [00:06, 2.0it/s]".
    if (!total && (named || ahead.letters().empty() || !ahead.rest.starts_with(" ["))) return false;
    progress bar = found_;
    bar.done = number.count();
    bar.total = total.value_or(0);
    const bool after_percent = percent_end_ && !named && name_.hash == 0 && start > *percent_end_;
    if (!take_bar(ahead, bar, after_percent, total && !named)) return false;
    take_bare_counter_as_epoch(bar);
    bar.counts = true;
    found_ = bar;
    text_ = ahead;
    return true;
  }

  /// What the name says, where the number has no unit: "ms/batch 12", "time (ms): 12".
  [[nodiscard]] std::optional<quantity> unit_in_name(const printed_number& number) const {
    const meanings words = name_.words, over = name_.over;
    if (any(over, word::second) && !any(words, word::time | word::unit)) {
      if (!any(words, word::step | word::sample)) return std::nullopt;
      return quantity{quantity::kind::rate, number.value, words};
    }
    if (any(words, word::rate)) return quantity{quantity::kind::rate, number.value, word::sample};
    const bool timed = any(words, word::time) || (any(words, word::unit) && name_.has_per) ||
                       any(name_.last, word::ms) || (any(name_.last, word::data) && !number.whole);
    if (!timed) return std::nullopt;
    const double scale = seconds_in((words | over) & ~word::day);
    return quantity{.value = number.value * scale, .scale = scale};
  }

  bool read_time(const printed_number& number) {
    if (any(name_.last, word::figure)) return false;
    auto read = take_unit(number, text_);
    if (!read) read = unit_in_name(number);
    if (!read) return false;
    const meanings words = name_.words | name_.over;
    if (any(words, word::left | word::part | word::evaluation)) {
      label_.name_figure();
      return true;
    }
    const auto set = [&](std::optional<double>& field, double value) {
      if (field) return;
      field = value;
      if (time_name_ == 0) time_name_ = name_.hash;
    };
    const meanings each = read->is == quantity::kind::time ? words : read->of;
    if (read->is == quantity::kind::bytes) {
      if (!found_.named && !found_.epoch) found_.role = loop_role::preparation;
    } else if (read->is == quantity::kind::rate) {
      if (read->value <= 0) return true;
      if (any(each, word::step)) set(found_.pace, 1 / read->value);
      if (!any(each, word::step)) set(found_.rate, read->value);
    } else if (any(words, word::input)) {
      if (!found_.input_wait) found_.mean_wait = take_mean(*read);
      set(found_.input_wait, read->value);
    } else if (any(each, word::step)) {
      set(found_.pace, read->value);
    } else if (any(each, word::sample)) {
      if (read->value > 0) set(found_.rate, 1 / read->value);
    } else if (!found_.duration || (!duration_is_named_ && any(words, word::time))) {
      found_.duration.reset();
      set(found_.duration, read->value);
      (wait_follows_ ? found_.input_wait : found_.mean_duration) = take_mean(*read);
      duration_is_named_ = any(words, word::time);
      found_.kind = kind_of(words, *read);
    }
    return true;
  }

  /// " (0.42)" after a time.
  std::optional<double> take_mean(const quantity& of) {
    scanner ahead = text_;
    if (!ahead.take("(")) return std::nullopt;
    ahead.skip_blanks();
    const printed_number mean = take_number(ahead);
    if (mean.whole || !ahead.take(")")) return std::nullopt;
    text_ = ahead;
    return mean.value * of.scale;
  }

  static duration_kind kind_of(meanings words, const quantity& read) {
    const bool total = any(words, word::total), span = any(words, word::span | word::epoch);
    if (total) return span ? duration_kind::elapsed : duration_kind::total;
    const bool unnamed = !any(words, word::time) && read.scale >= 1;
    return span || unnamed ? duration_kind::span : duration_kind::plain;
  }

  std::string_view line_;
  scanner text_;
  progress& found_;
  figure_name name_;
  loop_label label_;
  std::optional<double> date_;  ///< waiting for its time of day; -1 for that of an ETA
  std::optional<std::size_t> percent_end_;
  std::optional<std::int64_t> opening_number_;
  bool wait_follows_ = false;  ///< "time (data): 0.5 (0.1)"
  std::uint64_t counter_name_ = 0, time_name_ = 0;
  bool counter_is_bare_ = false;  ///< "3/10" with no word before it, and no epoch yet
  bool duration_is_named_ = false;
};

}  // namespace

// Calls between the parser's small functions would take a third of its time.
[[gnu::flatten]] progress take_progress(std::string_view& text) {
  progress found;
  // Without a digit there is no counter and no time.
  if (!has_digit(text)) {
    text = {};
    return found;
  }
  text = progress_parser{text, found}.read();
  return found;
}

bool heads_progress_table(std::string_view text) {
  // Names do not write to it, and to clear one takes longer than to read them.
  static progress unused;
  progress_parser names{text, unused};
  figure_name name = names.read_one_name();
  if (name.has_per || !any(name.last, word::epoch | word::step)) return false;
  while ((name = names.read_one_name()).hash != 0) {
    if (any(name.words, word::time)) return true;
  }
  return false;
}

}  // namespace gpuvitals::detail::tool
