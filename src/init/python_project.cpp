#include <algorithm>

#include <gpuvitals/detail/os/files.hpp>

#include "project.hpp"
#include "readers/scan.hpp"

namespace gpuvitals::detail::tool {
namespace {

std::optional<std::string> main_script(std::vector<std::string> files) {
  for (const char* usual : {"train.py", "benchmark.py", "bench.py", "main.py"}) {
    const auto found = std::ranges::find_if(files, [&](const std::string& file) {
      return file == usual || file.ends_with(std::string("/") + usual);
    });
    if (found != files.end()) return *found;
  }
  std::erase_if(files, [](const std::string& file) {
    return has_any(file, {"/", "test"}) || file == "setup.py";
  });
  return files.size() == 1 ? std::optional{files[0]} : std::nullopt;
}

void choose_command(const std::vector<std::string>& files, project& found) {
  found.command = {"python3", "-m", "pytest"};
  if (const auto script = main_script(files)) {
    found.command = {"python3", *script};
    found.doubts.push_back(
        "If " + *script +
        " takes more than minutes, or needs arguments, give the command after --.");
  } else {
    found.doubts.emplace_back(
        "No training script was found, so the tests are timed. To measure something else, name it "
        "after --.");
  }
}

}  // namespace

std::optional<project> read_python_project(const std::vector<std::string>& command) {
  const std::vector<std::string> files = own_files("*.py");
  if (files.empty() && !is_plain_file("pyproject.toml") && !is_plain_file("requirements.txt"))
    return std::nullopt;
  project found{.packages = {"python3-venv"}, .command = command, .is_python = true};
  if (command.empty()) choose_command(files, found);

  std::string wanted;
  if (is_plain_file("requirements.txt")) wanted += " -r requirements.txt";
  if (is_plain_file("setup.py") ||
      has_any(read_file("pyproject.toml").value_or(""), {"[project]", "[build-system]"}))
    wanted += " -e .";
  if (kind_of_command(found.command) == command_kind::pytest) wanted += " pytest";
  // Each side of a pull request has its own, or both would import the same code.
  found.has_environment = !wanted.empty();
  if (found.has_environment) found.build = {make_environment, ".venv/bin/pip install" + wanted};
  return found;
}

}  // namespace gpuvitals::detail::tool
