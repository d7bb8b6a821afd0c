#pragma once

// What the project in the working directory is, as far as its files show.

#include <optional>

#include "nightly/command_kind.hpp"

namespace gpuvitals::detail::tool {

inline constexpr const char* make_environment = "python3 -m venv .venv";

struct project {
  std::vector<std::string> packages{};  ///< Debian's and Ubuntu's
  std::vector<std::string> build{};     ///< lines for a shell, at the top of a checkout
  std::vector<std::string> command{};   ///< what is measured

  /// For the gate. Tests that give only their durations are a job, whose runs take turns.
  command_kind kind = command_kind::job;
  bool is_python = false;             ///< it gets gpuvitals through pip
  bool has_environment = false;       ///< the build makes a .venv
  std::vector<std::string> doubts{};  ///< sentences on what had to be guessed
};

/// Each gives nothing for a project of another kind. `command` is the user's, or empty.
std::optional<project> read_cmake_project(const std::vector<std::string>& command);
std::optional<project> read_python_project(const std::vector<std::string>& command);

/// The project's own files whose names match, the shallowest first. Builds and other people's code
/// are left out.
std::vector<std::string> own_files(std::string_view pattern);

}  // namespace gpuvitals::detail::tool
