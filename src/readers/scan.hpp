#pragma once

// The little that the text readers need in place of regular expressions, which are slow both to
// compile and to run.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include <gpuvitals/detail/text/text.hpp>

namespace gpuvitals::detail::tool {

inline constexpr auto nowhere = std::string_view::npos;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

/// There must be few enough of them to fit.
constexpr std::int64_t value_of_digits(std::string_view digits) {
  std::int64_t value = 0;
  for (const char digit : digits) value = 10 * value + (digit - '0');
  return value;
}

/// Sixteen characters, which one instruction compares.
using character_block [[gnu::vector_size(16)]] = char;

/// Whether `test`, which compares a block, holds for any character.
template <class Test>
bool any_character(std::string_view text, Test test) {
  using halves [[gnu::vector_size(16)]] = std::uint64_t;
  constexpr std::size_t size = sizeof(character_block);
  halves found{};
  const auto add = [&](character_block block) { found |= std::bit_cast<halves>(test(block)); };
  if (text.size() < size) {
    for (const char c : text) add(character_block{} + c);
  } else {
    for (std::size_t from = 0; from < text.size(); from += size) {
      character_block block;
      std::memcpy(&block, &text[std::min(from, text.size() - size)], size);
      add(block);
    }
  }
  return (found[0] | found[1]) != 0;
}

template <char... Wanted>
bool has_character(std::string_view text) {
  return any_character(text, [](character_block block) { return ((block == Wanted) | ...); });
}

inline bool has_digit(std::string_view text) {
  return any_character(text, [](character_block block) { return (block >= '0') & (block <= '9'); });
}

/// Up to the first line feed or carriage return.
inline std::size_t length_of_line(std::string_view text) {
  // A block at a time, since a file may have only one of the two.
  constexpr std::size_t block = 256;
  for (std::size_t from = 0; from < text.size(); from += block) {
    const std::string_view part = text.substr(from, block);
    const auto feed = part.find('\n'), end = std::min(feed, part.substr(0, feed).find('\r'));
    if (end != nowhere) return from + end;
  }
  return text.size();
}

inline bool has(std::string_view text, std::string_view part) { return text.find(part) != nowhere; }

inline bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return has(text, part); });
}

inline bool is_any(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

inline std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// What follows the first `mark`; empty if there is none.
inline std::string_view after(std::string_view text, std::string_view mark) {
  const auto at = text.find(mark);
  return at == nowhere ? std::string_view{} : text.substr(at + mark.size());
}

/// Takes things off the front of a text. Each skips blanks first, and takes nothing if it fails.
struct scanner {
  std::string_view rest;

  void skip_blanks() {
    while (!rest.empty() && is_blank(rest.front())) rest.remove_prefix(1);
  }

  bool take(std::string_view literal) {
    skip_blanks();
    if (!rest.starts_with(literal)) return false;
    rest.remove_prefix(literal.size());
    return true;
  }

  std::string_view word() {
    skip_blanks();
    return take_while([](char c) { return !is_blank(c); });
  }

  std::string_view letters() {
    skip_blanks();
    return take_while([](char c) { return is_letter(c); });
  }

  /// At most twelve digits, so that sums and products of what a file claims cannot overflow.
  std::optional<std::int64_t> whole() {
    skip_blanks();
    scanner ahead = *this;
    const std::string_view digits = ahead.take_while(is_digit);
    if (digits.empty() || digits.size() > 12) return std::nullopt;
    *this = ahead;
    return value_of_digits(digits);
  }

  /// "12" or "12.5"; never negative.
  std::optional<double> decimal() {
    skip_blanks();
    const std::string_view start = rest;
    if (!whole()) return std::nullopt;
    if (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1])) {
      rest.remove_prefix(1);
      take_while(is_digit);
    }
    return parse_number<double>(start.substr(0, start.size() - rest.size()));
  }

  /// "31:42" or "1:02:03", in seconds.
  std::optional<double> clock() {
    scanner ahead = *this;
    double seconds = 0;
    int fields = 0;
    do {
      const auto field = ahead.whole();
      if (!field) return std::nullopt;
      seconds = seconds * 60 + static_cast<double>(*field);
    } while (++fields < 3 && ahead.rest.starts_with(':') && ahead.take(":"));
    if (fields < 2) return std::nullopt;
    *this = ahead;
    return seconds;
  }

  /// "6.14 GiB" or "3981MiB", in bytes. The programs that we read all mean MiB by "MB".
  std::optional<double> size() {
    scanner ahead = *this;
    const auto number = ahead.decimal();
    if (!number) return std::nullopt;
    const std::string unit = lower_case(ahead.letters());
    const double scale = is_any(unit, {"gib", "gb"})    ? gibi
                         : is_any(unit, {"mib", "mb"})  ? mebi
                         : is_any(unit, {"kib", "kb"})  ? kibi
                         : is_any(unit, {"b", "bytes"}) ? 1
                                                        : 0;
    if (scale == 0) return std::nullopt;
    *this = ahead;
    return *number * scale;
  }

  template <class Test>
  std::string_view take_while(Test test) {
    std::size_t length = 0;
    while (length < rest.size() && test(rest[length])) ++length;
    const std::string_view taken = rest.substr(0, length);
    rest.remove_prefix(length);
    return taken;
  }
};

/// Appends `text` without its ANSI escape sequences, backspaces and zeros.
inline void append_plain(std::string& out, std::string_view text) {
  for (scanner from{text}; !from.rest.empty();) {
    out += from.take_while([](char c) { return c != '\033' && c != '\b' && c != '\0'; });
    if (from.rest.starts_with("\033[")) {
      from.rest.remove_prefix(2);
      from.take_while([](char c) { return c >= 0x20 && c < 0x40; });
    }
    if (!from.rest.empty()) from.rest.remove_prefix(1);
  }
}

}  // namespace gpuvitals::detail::tool
