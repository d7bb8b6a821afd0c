#pragma once

// How a command describes itself. Only main.cpp sees the option parser, which is slow to compile.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "console.hpp"

namespace gpuvitals::detail::tool {

enum class takes {
  nothing,  ///< a flag
  one,
  many,  ///< a flag that may be repeated, or one or more positional values
  rest,  ///< all that follows `--`, untouched
};

/// "--name" is optional. "NAME" is positional and required, unless it takes the rest.
struct option {
  std::string name{};
  takes values = takes::nothing;
  std::string help{};
  std::string value_name{};            ///< shown in the help, such as "DIR"
  std::vector<std::string> choices{};  ///< all the values that it takes; empty for any
};

inline const option help_flag{"--help", takes::nothing, "Print this help"};
inline const option version_flag{"--version", takes::nothing, "Print the version"};

inline const option expect_flag{"--expect", takes::many,
                                "Fail unless a metric keeps this limit, such as 'utilization>=80%'",
                                "LIMIT"};

/// What the user gave, by the option's name. Every command has "--json".
struct arguments {
  std::map<std::string, std::vector<std::string>, std::less<>> given;

  [[nodiscard]] bool has(std::string_view name) const { return given.contains(name); }
  [[nodiscard]] std::optional<std::string> find(std::string_view name) const;
  [[nodiscard]] std::string text(std::string_view name, std::string_view otherwise = {}) const;
  [[nodiscard]] std::vector<std::string> list(std::string_view name) const;

  /// A time such as "90", "500ms", "10m" or "2h". Throws if it is anything else.
  [[nodiscard]] double seconds(std::string_view name, double otherwise) const;

  /// A whole number above zero. Throws if it is anything else.
  [[nodiscard]] int count(std::string_view name, int otherwise) const;
};

struct command {
  std::string name{};
  std::string about{};
  std::vector<option> options{};
  std::vector<std::string> examples{};  ///< whole command lines; the first is also in the overview

  /// Returns the exit code. An exception is printed to standard error, and is exit code 2.
  int (*run)(const arguments&) = nullptr;
};

/// A command's file ends with `const bool NAME_added = add_command({...});`.
bool add_command(command added);

/// Its own, and "--json".
std::vector<option> options_of(const command& wanted);

/// In the order of their names.
std::vector<command>& commands();

}  // namespace gpuvitals::detail::tool
