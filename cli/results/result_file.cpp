#include "result_file.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <set>

#include <gpuvitals/record/posix.hpp>
#include <gpuvitals/trace/text.hpp>

#include "order.hpp"

namespace gpuvitals::cli {
namespace {

using folder_identities = std::set<std::pair<dev_t, ino_t>>;

bool is_json_name(const std::string& name) {
  return name.size() > 5 && ::strcasecmp(&name[name.size() - 5], ".json") == 0;
}

/// Hidden names are drafts, or git's. A link back to a folder already seen is not followed.
void search(const std::string& folder, folder_identities& seen, std::vector<std::string>& found) {
  const auto names = detail::list_folder(folder);
  if (!names) detail::throw_system_error("cannot read the folder " + folder);
  for (const std::string& name : *names) {
    if (name.starts_with('.')) continue;
    const std::string path = (folder.ends_with('/') ? folder : folder + '/') + name;
    struct stat state{};
    const bool exists = ::stat(path.c_str(), &state) == 0;
    if (exists && S_ISDIR(state.st_mode)) {
      if (seen.emplace(state.st_dev, state.st_ino).second) search(path, seen, found);
    } else if (is_json_name(name) && (!exists || S_ISREG(state.st_mode))) {
      found.push_back(path);
    }
  }
}

result_file read_any(json_value root, in_full whole) {
  if (root["format"].text() == "gpuvitals-result") return read_gpuvitals(root, whole);
  if (root["benchmarks"].is_array()) {
    return root["devices"].is_array() ? read_nvbench(root) : read_google_benchmark(root);
  }
  throw error("it is not a result of gpuvitals, Google Benchmark or nvbench");
}

}  // namespace

std::string benchmark_run::setup() const {
  std::string text = device_kind();
  if (!device_name.empty() && device_name != text) detail::append_item(text, device_name, " ");
  named_values sorted = parameters;
  std::sort(sorted.begin(), sorted.end());
  for (const auto& [key, value] : sorted) detail::append_item(text, (key + '=').append(value));
  return text;
}

reading reading_of(const measurement& measured) {
  return {measured.name, measured.unit, measured.better, *measured.value, measured.samples, true};
}

result_file file_of(std::vector<result> results) {
  result_file file;
  for (result& each : results) {
    benchmark_run& run = file.runs.emplace_back(benchmark_run{std::move(each)});
    for (const measurement& measured : run.metrics) {
      if (measured.value) run.readings.push_back(reading_of(measured));
    }
  }
  return file;
}

result_file read_result_file(const std::string& path, json_parser& parser, in_full whole) {
  auto text = detail::read_file(path);
  if (!text) detail::throw_system_error(path);
  try {
    result_file file = read_any(parser.parse(std::move(*text)), whole);
    file.path = path;
    return file;
  } catch (const newer_format& problem) {
    throw newer_format(path + ": " + problem.what());
  } catch (const error& problem) {
    throw error(path + ": " + problem.what());
  }
}

std::vector<std::string> find_result_files(const std::string& path) {
  struct stat state{};
  if (::stat(path.c_str(), &state) != 0) detail::throw_system_error(path);
  if (!S_ISDIR(state.st_mode)) return {path};
  std::vector<std::string> found;
  folder_identities seen{{state.st_dev, state.st_ino}};
  search(path, seen, found);
  if (found.empty()) throw error(path + ": the folder holds no .json file");
  order_as_numbered(found);
  return found;
}

std::vector<result_file> read_result_files(const std::string& path) {
  json_parser parser;
  std::vector<result_file> files;
  for (const std::string& each : find_result_files(path)) {
    files.push_back(read_result_file(each, parser));
  }
  order_by(files, &result_file::time);
  return files;
}

}  // namespace gpuvitals::cli
