#pragma once

#include <string>

namespace gpuvitals {

/// A place in your own code. What is unknown is empty or 0.
struct source_line {
  std::string function{};
  std::string file{};  ///< relative to the repository, or else a bare file name
  int line = 0;
};

enum class location_kind { kernel, sync, allocation, copy, function, variable };

/// A kernel, call, function or variable that accounts for part of a finding or of a broken limit.
struct location : source_line {
  location_kind kind = location_kind::kernel;
  std::string name{};    ///< of the kernel, call, function or variable
  double share = 0;      ///< from 0 to 1
  double amount = 0;     ///< its calls, seconds or bytes
  std::string unit{};    ///< of the amount
  source_line caller{};  ///< what called `function`
};

namespace detail {

constexpr const char* name_of(location_kind kind) {
  constexpr const char* names[]{"kernel", "sync", "allocation", "copy", "function", "variable"};
  return names[static_cast<int>(kind)];
}

}  // namespace detail
}  // namespace gpuvitals
