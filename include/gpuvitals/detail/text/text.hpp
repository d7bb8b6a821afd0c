#pragma once

// Numbers and names as people read them. Nothing here depends on the locale.

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "../../units.hpp"

namespace gpuvitals::detail {

/// The shortest text that reads back as the same number; whole numbers have no exponent.
inline std::string exact_text(double value) {
  std::array<char, 32> text{};
  char* const last = text.data() + text.size();
  const bool whole = std::abs(value) < 1e15 && value == std::floor(value);
  return {text.data(), whole ? std::to_chars(text.data(), last, static_cast<long long>(value)).ptr
                             : std::to_chars(text.data(), last, value).ptr};
}

/// About three significant digits, without trailing zeros.
inline std::string rounded_text(double value) {
  const double size = std::abs(value);
  if (size == 0 || !std::isfinite(value)) return exact_text(value);
  const double scale = size >= 100 ? 1 : std::pow(10, 2 - std::floor(std::log10(size)));
  return exact_text(std::round(value * scale) / scale);
}

inline std::string bytes_text(double value) {
  const double size = std::abs(value);
  if (size >= gibi) return rounded_text(value / gibi) + " GiB";
  if (size >= mebi) return rounded_text(value / mebi) + " MiB";
  if (size >= kibi) return rounded_text(value / kibi) + " KiB";
  // A mean may be less than a byte, and must not look like none.
  return (size < 1 ? rounded_text(value) : exact_text(std::round(value))) + " B";
}

inline std::string seconds_text(double value) {
  const double size = std::abs(value);
  if (size >= 1 || size == 0) return rounded_text(value) + " s";
  if (size >= 1e-3) return rounded_text(value * 1e3) + " ms";
  if (size >= 1e-6) return rounded_text(value * 1e6) + " us";
  return rounded_text(value * 1e9) + " ns";
}

inline std::string percent_text(double value) {
  return exact_text(std::round(value * 10) / 10) + " %";
}

/// A value with its unit, scaled to read well: "1.5 GiB", "2.31 ms", "4.1 %", "20x".
inline std::string value_text(double value, std::string_view unit) {
  if (unit == "B") return bytes_text(value);
  if (unit == "B/step") return bytes_text(value) + "/step";
  if (unit == "B/run") return bytes_text(value) + " in all";
  if (unit == "1/step") return rounded_text(value) + " a step";
  if (unit == "1/run") return rounded_text(value) + " in all";
  if (unit == "s/run") return seconds_text(value) + " in all";
  if (unit == "s/step") return seconds_text(value) + " a step";
  if (unit == "s") return seconds_text(value);
  if (unit == "%") return percent_text(value);
  if (unit == "x") return rounded_text(value) + "x";
  if (unit == "1/s") return rounded_text(value) + "/s";
  return unit.empty() ? rounded_text(value) : rounded_text(value) + " " + std::string(unit);
}

/// The unit of a run's total, given that of a step's mean: "B/run" for "B/step".
inline std::string total_unit(std::string_view unit) {
  return std::string(unit.substr(0, unit.find('/'))) + "/run";
}

inline std::string_view trimmed(std::string_view text) {
  // find_first_not_of would call memchr for each character.
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Takes the text up to the next separator, or all of it, off the front of `rest`.
inline std::string_view take_until(std::string_view& rest, char separator) {
  const auto end = rest.find(separator);
  const auto piece = rest.substr(0, end);
  rest.remove_prefix(end == std::string_view::npos ? rest.size() : end + 1);
  return piece;
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Reads "2GiB", "80 %" or "3ms" as a value of `unit`. A bare number is already in that unit.
inline std::optional<double> parse_value(std::string_view text, std::string_view unit) {
  text = trimmed(text);
  double value = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem != std::errc{} || !std::isfinite(value)) return std::nullopt;
  std::string_view suffix = trimmed(text.substr(static_cast<std::size_t>(end - text.data())));
  if (unit == "B/step") {
    unit = "B";
    if (suffix.ends_with("/step")) suffix.remove_suffix(5);
  }
  if (suffix.empty() || suffix == unit) return value;

  struct multiple {
    std::string_view unit, suffix;
    double scale;
  };
  for (const multiple& m :
       {multiple{"B", "KiB", kibi}, multiple{"B", "MiB", mebi}, multiple{"B", "GiB", gibi},
        multiple{"B", "kB", 1e3}, multiple{"B", "MB", 1e6}, multiple{"B", "GB", 1e9},
        multiple{"s", "ms", 1e-3}, multiple{"s", "us", 1e-6}, multiple{"s", "ns", 1e-9},
        multiple{"1/s", "/s", 1}}) {
    if (m.unit == unit && m.suffix == suffix) return value * m.scale;
  }
  return std::nullopt;
}

/// Whether `text` matches a pattern in which `*` stands for any run and `?` for any character.
inline bool matches(std::string_view pattern, std::string_view text) {
  constexpr auto none = std::string_view::npos;
  std::size_t p = 0, t = 0, star = none, resume = 0;
  while (t < text.size()) {
    if (p < pattern.size() && pattern[p] == '*') {
      star = p++;
      resume = t;
    } else if (p < pattern.size() && (pattern[p] == '?' || pattern[p] == text[t])) {
      ++p;
      ++t;
    } else if (star != none) {
      p = star + 1;
      t = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == none;
}

/// The length of the well-formed UTF-8 character that starts `text`, or 0.
inline std::size_t utf8_length(std::string_view text) {
  const auto byte = [&](std::size_t i) {
    return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U;
  };
  const unsigned lead = byte(0);
  if (lead < 0x80) return text.empty() ? 0 : 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  const unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < low || byte(1) > high) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  for (std::size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

/// Someone else's text, safe for a terminal: controls and broken UTF-8 become '?', breaks spaces.
inline std::string printable(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    const auto lead = static_cast<unsigned char>(text[0]);
    const bool control = length == 0 || lead < 0x20 || lead == 0x7F ||
                         (lead == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0);
    if (control) {
      clean += lead == '\n' || lead == '\t' ? ' ' : '?';
    } else {
      clean += text.substr(0, length);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return clean;
}

/// Adds `item` to a list written as text.
inline void append_item(std::string& list, std::string_view item, std::string_view between = ", ") {
  if (!list.empty()) list += between;
  list += item;
}

}  // namespace gpuvitals::detail
