#pragma once

// Numbers, clocks and durations as logs print them. Each function takes nothing if it fails.

#include <chrono>
#include <cmath>

#include "readers/scan.hpp"
#include "vocabulary.hpp"

namespace gpuvitals::detail::tool {

/// The text's character at `index`, or 0 past its end.
inline char peek(const scanner& text, std::size_t index = 0) {
  return index < text.rest.size() ? text.rest[index] : '\0';
}

struct printed_number {
  double value = 0;
  std::size_t digits = 0;  ///< before the point
  bool whole = true;

  /// At most twelve digits, so that sums of what a file claims cannot overflow.
  [[nodiscard]] bool can_count() const { return whole && digits > 0 && digits <= 12; }
  [[nodiscard]] std::int64_t count() const { return static_cast<std::int64_t>(value); }
};

/// "12", "1,200", "0.5" or "2e-03". It has no digits if there is none.
inline printed_number take_number(scanner& text) {
  const std::string_view from = text.rest;
  printed_number found;
  std::size_t at = 0;
  const auto next = [&](std::size_t ahead) {
    return at + ahead < from.size() ? from[at + ahead] : '\0';
  };
  const auto digit = [&](std::size_t ahead) { return is_digit(next(ahead)); };
  std::uint64_t digits = 0;  // without the point; those that do not fit are dropped
  double scale = 1;
  const auto take_digits = [&](bool fraction) {
    const std::size_t start = at;
    for (; digit(0); ++at) {
      if (digits >= 1'000'000'000'000'000) continue;
      digits = digits * 10 + static_cast<unsigned>(from[at] - '0');
      if (fraction) scale *= 10;
    }
    return at - start;
  };
  found.digits = take_digits(false);
  if (found.digits == 0) return found;
  for (const bool grouped = found.digits <= 3;
       grouped && next(0) == ',' && digit(1) && digit(2) && digit(3) && !digit(4);) {
    ++at;
    found.digits += take_digits(false);
  }
  if (next(0) == '.' && digit(1)) {
    ++at;
    take_digits(true);
    found.whole = false;
  }
  if (const char sign = next(1);
      (next(0) | 0x20) == 'e' && (sign == '-' || sign == '+') && digit(2)) {
    int power = 0;
    for (at += 2; digit(0); ++at) power = std::min(power * 10 + (from[at] - '0'), 30);
    for (; power > 0; --power) scale *= sign == '-' ? 10 : 0.1;
    found.whole = false;
  }
  found.value = static_cast<double>(static_cast<std::int64_t>(digits));
  found.value = std::min(found.whole ? found.value : found.value / scale, 1e15);
  text.rest.remove_prefix(at);
  return found;
}

/// Two digits after `mark`, and no third. Negative if there are none.
inline int take_pair(scanner& text, char mark) {
  if (peek(text) != mark || !is_digit(peek(text, 1)) || !is_digit(peek(text, 2)) ||
      is_digit(peek(text, 3))) {
    return -1;
  }
  const int value = (text.rest[1] - '0') * 10 + (text.rest[2] - '0');
  text.rest.remove_prefix(3);
  return value;
}

struct printed_clock {
  double seconds = 0;
  bool has_hours = false;
};

/// The rest of "31:42", "1:02:03" or "16:13:13,338".
inline std::optional<printed_clock> take_clock(const printed_number& first, scanner& text) {
  const int middle = first.whole && first.digits <= 4 ? take_pair(text, ':') : -1;
  if (middle < 0) return std::nullopt;
  printed_clock found{first.value * 60 + middle};
  if (const int last = take_pair(text, ':'); last >= 0) found = {found.seconds * 60 + last, true};
  if ((peek(text) == '.' || (peek(text) == ',' && found.has_hours)) && is_digit(peek(text, 1))) {
    text.rest.remove_prefix(1);
    double scale = 1;
    for (const char digit : text.take_while(is_digit))
      found.seconds += (digit - '0') * (scale /= 10);
  }
  return found;
}

/// The rest of "2026-03-02" or "2026/03/02", in seconds since 1970.
inline std::optional<double> take_date(const printed_number& year, scanner& text) {
  const char mark = peek(text);
  if (year.digits != 4 || !year.whole || (mark != '-' && mark != '/')) return std::nullopt;
  scanner ahead = text;
  const int month = take_pair(ahead, mark), day = take_pair(ahead, mark);
  if (month < 0 || day < 0) return std::nullopt;
  text = ahead;
  const std::chrono::sys_days date = std::chrono::year{static_cast<int>(year.value)} / month / day;
  return 86'400.0 * static_cast<double>(date.time_since_epoch().count());
}

/// Takes a run of letters.
inline meanings take_word(scanner& text) {
  if (text.rest.starts_with("µs")) {
    text.rest.remove_prefix(3);
    return word::us;
  }
  std::uint64_t hash = 0;
  for (const char letter : text.take_while(is_letter)) hash = with_letter(hash, letter);
  return known_words.of(hash);
}

inline double seconds_in(meanings unit) {
  if ((unit & word::ms) != 0) return 1e-3;
  if ((unit & word::us) != 0) return 1e-6;
  if ((unit & word::second) != 0) return 1;
  if ((unit & word::minute) != 0) return 60;
  if ((unit & word::hour) != 0) return 3600;
  return (unit & word::day) != 0 ? 86'400 : 1;
}

/// A number with what its unit makes of it.
struct quantity {
  enum class kind : std::uint8_t {
    time,       ///< "1m 23s", "0:01:23"
    time_each,  ///< "22ms/step"
    rate,       ///< "5.4it/s"
    bytes,      ///< "12MB/s"
  };
  kind is = kind::time;
  double value = 0;  ///< in seconds, or a second
  meanings of = 0;   ///< what there is one of, or so many of
  double scale = 1;  ///< of the printed unit
};

/// Reads the unit that follows `number`, and the smaller parts of "1 day, 2:03:04" and "1m 23s".
inline std::optional<quantity> take_unit(const printed_number& number, scanner& text) {
  if (const auto clock = take_clock(number, text)) return quantity{.value = clock->seconds};
  scanner ahead = text;
  if (peek(ahead) == ' ') ahead.rest.remove_prefix(1);
  const std::string_view from = ahead.rest;
  const meanings unit = take_word(ahead);
  const std::string_view spelled = from.substr(0, from.size() - ahead.rest.size());
  const char next = peek(ahead);
  if (next == '_' || next == '=' || (next == ':' && from.size() < text.rest.size()))
    return std::nullopt;  // the name of the next figure
  std::optional<meanings> each;
  if (scanner over = ahead; over.take("/") || over.take("per ")) {
    over.skip_blanks();
    if (is_letter(peek(over))) {
      each = take_word(over);
      ahead = over;
    }
  }
  if ((unit & word::unit) == 0 || spelled == "M") {
    if (!each || (*each & word::second) == 0) return std::nullopt;
    text = ahead;
    const bool bytes = spelled.ends_with('B');
    return quantity{bytes ? quantity::kind::bytes : quantity::kind::rate, number.value, unit};
  }
  text = ahead;
  const double scale = seconds_in(unit);
  if (each) return quantity{quantity::kind::time_each, number.value * scale, *each, scale};
  quantity found{.value = number.value * scale, .scale = scale};
  for (double larger = scale; larger > 1;) {
    ahead.take(",");
    ahead.skip_blanks();
    const printed_number part = take_number(ahead);
    if (part.digits == 0) break;
    const auto clock = take_clock(part, ahead);
    ahead.skip_blanks();
    const meanings smaller = clock ? word::second : take_word(ahead);
    if ((smaller & word::unit) == 0 || seconds_in(smaller) >= larger) break;
    larger = seconds_in(smaller);
    found.value += clock ? clock->seconds : part.value * larger;
    text = ahead;
  }
  return found;
}

}  // namespace gpuvitals::detail::tool
