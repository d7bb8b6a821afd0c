#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <gpuvitals/detail/os/files.hpp>

#include "cmake_calls.hpp"
#include "nightly/command_line.hpp"
#include "output/wording.hpp"
#include "project.hpp"
#include "readers/scan.hpp"
#include "statistics/order.hpp"

namespace gpuvitals::detail::tool {
namespace {

struct cmake_program {
  std::string target{}, path{};
  command_kind kind = command_kind::job;
  bool is_built = false;
};

/// What a project's CMakeLists.txt files say, as far as that shows without running them.
struct cmake_outline {
  std::vector<cmake_program> programs;
  std::set<std::string> switches, dependencies;
  bool has_tests = false, tests_give_results = false;

  void read(const std::string& file) {
    const std::string folder = file.substr(0, file.rfind('/') + 1);
    for (cmake_call& call : cmake_calls_in(read_file(file, 1U << 20U).value_or(""))) {
      for (std::string& word : call.arguments) expand(word);
      has_tests =
          has_tests || is_any(call.name, {"enable_testing", "add_test", "gpuvitals_guard_tests"});
      if (!call.arguments.empty()) note(call, folder);
    }
  }

  /// An existing build knows better where the programs are, and has those that a function added.
  void look_at_build() {
    namespace fs = std::filesystem;
    std::error_code problem;
    std::set<std::string> paths;
    for (fs::recursive_directory_iterator each{"build", problem}, end; !problem && each != end;
         each.increment(problem)) {
      const std::string path = each->path().string();
      if (is_any(base_name(path), {"CMakeFiles", "_deps"})) each.disable_recursion_pending();
      if (is_plain_file(path) && ::access(path.c_str(), X_OK) == 0 && !has(base_name(path), ".so"))
        paths.insert(path);
    }
    for (const std::string& path : paths) {
      const command_kind kind = kind_of_command({path});
      const auto known = std::ranges::find(programs, base_name(path), &cmake_program::target);
      if (known != programs.end()) {
        *known = {known->target, path, kind, true};
      } else if (kind != command_kind::job) {
        programs.push_back({"", path, kind, true});
      }
    }
  }

 private:
  void expand(std::string& word) const {
    const std::size_t open = word.find("${"), close = word.find('}', open);
    if (close == nowhere) return;
    const auto found = variables_.find(word.substr(open + 2, close - open - 2));
    if (found != variables_.end()) word.replace(open, close - open + 1, found->second);
  }

  void note(const cmake_call& call, const std::string& folder) {
    const std::string& first = call.arguments[0];
    const auto mentions = [&](std::initializer_list<std::string_view> words) {
      return std::ranges::any_of(call.arguments,
                                 [&](const std::string& each) { return is_any(each, words); });
    };
    const auto program = std::ranges::find(programs, first, &cmake_program::target);
    if (call.name == "project") variables_["PROJECT_NAME"] = first;
    if (call.name == "set" && call.arguments.size() == 2) variables_[first] = call.arguments[1];
    if (call.name == "find_package") dependencies.insert(first);
    if (call.name == "include" && first == "CTest") has_tests = true;
    // Those that begin with BENCHMARK_ are Google Benchmark's own, and others say where it comes
    // from.
    if (call.name == "option" && has(lower_case(first), "bench") &&
        !first.starts_with("BENCHMARK_") &&
        !has_any(first, {"$", "DISABLE", "NO_", "SKIP", "SYSTEM", "DOWNLOAD", "EXTERNAL",
                         "INTERNAL", "VENDOR", "BUNDLE", "FETCH"}))
      switches.insert(first);
    if (call.name == "add_executable" && !has(first, "$") && !mentions({"IMPORTED", "ALIAS"}))
      programs.push_back({first, "build/" + folder + first});
    else if (program != programs.end() && call.name == "gpuvitals_add_scenarios")
      program->kind = command_kind::scenarios;
    if (call.name != "target_link_libraries") return;
    if (program != programs.end() &&
        mentions({"benchmark::benchmark", "benchmark::benchmark_main", "benchmark",
                  "benchmark_main", "gpuvitals::benchmark"}))
      program->kind = command_kind::benchmarks;
    tests_give_results =
        tests_give_results ||
        mentions({"gpuvitals::doctest", "gpuvitals::googletest", "gpuvitals::catch2"});
  }

  std::map<std::string, std::string> variables_;
};

/// The program that is to be measured; nothing if it is the tests.
std::optional<cmake_program> choose_program(const cmake_outline& outline, project& found) {
  std::vector<cmake_program> measuring = outline.programs;
  std::erase_if(measuring,
                [](const cmake_program& each) { return each.kind == command_kind::job; });
  order_by(measuring, [](const cmake_program& each) { return !each.is_built; });
  if (measuring.size() > 1) {
    std::vector<std::string> others;
    for (std::size_t i = 1; i < measuring.size(); ++i) others.push_back(measuring[i].path);
    found.doubts.push_back("These have benchmarks too, and are not measured: " + some_of(others) +
                           ". To choose another, name it after --.");
  }
  if (!measuring.empty()) return measuring[0];
  if (outline.tests_give_results) return std::nullopt;
  found.doubts.emplace_back(
      "No benchmark or scenario was found, so the whole command is timed. To measure something "
      "else, name it after --.");
  if (outline.has_tests || outline.programs.empty()) return std::nullopt;
  return outline.programs[0];
}

void note_dependencies(const cmake_outline& outline, project& found) {
  const std::map<std::string, std::string> packages{
      {"benchmark", "libbenchmark-dev"}, {"GTest", "libgtest-dev"}, {"doctest", "doctest-dev"}};
  std::vector<std::string> unknown;
  for (const std::string& name : outline.dependencies) {
    if (packages.contains(name)) {
      found.packages.push_back(packages.at(name));
    } else if (!is_any(name, {"Threads", "gpuvitals", "Git", "PkgConfig", "OpenMP"})) {
      unknown.push_back(name);
    }
  }
  if (!unknown.empty())
    found.doubts.push_back("The build looks for " + some_of(unknown) +
                           ". Add a step that installs those that it needs.");
}

}  // namespace

std::optional<project> read_cmake_project(const std::vector<std::string>& command) {
  if (!is_plain_file("CMakeLists.txt")) return std::nullopt;
  cmake_outline outline;
  for (const std::string& file : own_files("CMakeLists.txt")) outline.read(file);
  outline.look_at_build();

  project found{.command = command};
  std::optional<cmake_program> program;
  if (command.empty()) {
    program = choose_program(outline, found);
    found.command = {"ctest", "--test-dir", "build", "--output-on-failure"};
    if (program) found.command = {program->path};
    found.kind = kind_of_command(found.command);
  } else {
    found.kind = kind_of_command(command);
    const auto named =
        std::ranges::find(outline.programs, base_name(command[0]), &cmake_program::target);
    if (named != outline.programs.end()) program = *named;
  }
  if (found.kind == command_kind::ctest && !outline.tests_give_results)
    found.kind = command_kind::job;
  if (program && found.kind == command_kind::job) found.kind = program->kind;
  if (program && !program->is_built && command.empty())
    found.doubts.push_back("It is not built here, so check that it lands at " + program->path +
                           '.');

  std::string configure = "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release";
  for (const std::string& name : outline.switches)
    configure += ' ' + shell_word("-D" + name + "=ON");
  const bool has_target = program && !program->target.empty();
  found.build = {configure, "cmake --build build -j \"$(nproc)\"" +
                                (has_target ? " --target " + shell_word(program->target) : "")};
  note_dependencies(outline, found);
  return found;
}

}  // namespace gpuvitals::detail::tool
