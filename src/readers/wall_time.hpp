#pragma once

// Times as logs write them. Only the intervals between them matter, so zones are passed over, and
// a date that could be day-first or month-first gives way to the time of day.

#include <array>
#include <chrono>
#include <cmath>
#include <ctime>

#include "scan.hpp"

namespace gpuvitals::detail::tool {

inline constexpr double seconds_a_day = 86'400;

/// Takes what the first of these `strptime` formats that fits describes. The year is 2000 if it has
/// none.
inline std::optional<std::tm> take_formatted(scanner& text,
                                             std::initializer_list<const char*> formats) {
  text.skip_blanks();
  std::array<char, 32> start{};
  text.rest.copy(start.data(), start.size() - 1);
  for (const char* format : formats) {
    std::tm parts{};
    parts.tm_year = 100;
    const char* end = ::strptime(start.data(), format, &parts);
    if (end == nullptr) continue;
    text.rest.remove_prefix(static_cast<std::size_t>(end - start.data()));
    return parts;
  }
  return std::nullopt;
}

/// As `timegm`, in a fraction of its time.
inline double seconds_since_1970(const std::tm& parts) {
  const std::chrono::sys_days date =
      std::chrono::year{parts.tm_year + 1900} / (parts.tm_mon + 1) / parts.tm_mday;
  return seconds_a_day * static_cast<double>(date.time_since_epoch().count()) +
         (3600 * parts.tm_hour + 60 * parts.tm_min + parts.tm_sec);
}

/// ".3" or ",338", which `strptime` has no format for.
inline std::optional<double> take_fraction(scanner& text) {
  if (!text.rest.starts_with('.') && !text.rest.starts_with(',')) return std::nullopt;
  const std::string_view digits = scanner{text.rest.substr(1)}.take_while(is_digit);
  if (digits.size() < (text.rest[0] == ',' ? 3U : 1U)) return std::nullopt;
  text.rest.remove_prefix(1 + digits.size());
  const std::string_view kept = digits.substr(0, 15);  // which a double holds exactly
  double scale = 1;
  for (std::size_t i = 0; i < kept.size(); ++i) scale *= 10;
  return static_cast<double>(value_of_digits(kept)) / scale;
}

/// "16:13:13.338", "4:13:13 PM" or "16:13:13,338+02:00". A time elapsed may go past 24 hours.
inline std::optional<double> take_time_of_day(scanner& text) {
  scanner ahead = text;
  std::optional<double> seconds = ahead.clock();
  if (!seconds || *seconds > 100 * seconds_a_day) return std::nullopt;
  const auto colons =
      std::ranges::count(text.rest.substr(0, text.rest.size() - ahead.rest.size()), ':');
  const auto fraction = take_fraction(ahead);
  // A spreadsheet drops the seconds; or the hours, as in "13:13.3", from a time with a fraction.
  *seconds = *seconds * (colons == 1 && !fraction ? 60 : 1) + fraction.value_or(0);
  if (ahead.rest.starts_with('Z') || ahead.rest.starts_with('+') || ahead.rest.starts_with('-'))
    take_formatted(ahead, {"%z"});
  text = ahead;
  if (const std::string_view half = ahead.letters(); half == "AM" || half == "PM") {
    *seconds = std::fmod(*seconds, seconds_a_day / 2) + (half == "PM" ? seconds_a_day / 2 : 0);
    text = ahead;
  }
  return seconds;
}

/// strptime is slow to say no.
inline bool starts_with_day_or_month(scanner text) {
  text.skip_blanks();
  const std::string_view first = scanner{text.rest.substr(0, 4)}.letters();
  return first.size() == 3 && first[0] <= 'Z' &&
         has("Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec", first);
}

inline std::optional<double> take_named_day_and_time(scanner& text) {
  scanner ahead = text;
  auto day = take_formatted(ahead, {"%a %b %d", "%b %d"});
  const auto time = day ? take_time_of_day(ahead) : std::nullopt;
  if (!time) return std::nullopt;
  text = ahead;
  ahead.letters();
  if (const auto year = ahead.whole(); year > 1990 && year < 2200) {
    day->tm_year = static_cast<int>(*year - 1900);
    text = ahead;
  }
  return seconds_since_1970(*day) + *time;
}

/// "Fri Jun 10 03:01:47 2022", with or without the weekday, a zone and the year. Every line of a
/// log is asked for one, and a call that returns an optional costs more than the test.
[[gnu::always_inline]] inline std::optional<double> take_worded_time(scanner& text) {
  if (!starts_with_day_or_month(text)) return std::nullopt;
  return take_named_day_and_time(text);
}

/// A time of day with whatever date stands before it, in seconds.
inline std::optional<double> take_wall_time(scanner& text) {
  if (text.rest.substr(0, 64).find(':') == nowhere) return std::nullopt;
  if (const auto worded = take_worded_time(text)) return worded;
  if (scanner first = text; first.skip_blanks(), first.take_while(is_digit).empty())
    return std::nullopt;
  scanner ahead = text;
  const auto day = take_formatted(ahead, {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"});
  const bool dated = day && day->tm_year > 0;
  if (!dated) ahead = text;
  // %Y stands for any number here, since the order of day, month and year is unknown.
  if (dated || take_formatted(ahead, {"%Y-%Y-%Y", "%Y/%Y/%Y", "%Y.%Y.%Y"})) {
    if (!ahead.take("T")) ahead.take("_");
  }
  const auto time = take_time_of_day(ahead);
  if (!time) return std::nullopt;
  text = ahead;
  return (dated ? seconds_since_1970(*day) : 0) + *time;
}

}  // namespace gpuvitals::detail::tool
