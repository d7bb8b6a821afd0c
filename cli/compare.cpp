#include "command.hpp"
#include "read/profile_result.hpp"
#include "regress/verdicts.hpp"

namespace gpuvitals::cli {
namespace {

/// A profile is judged first, and then compared like a stored result.
std::vector<result_file> read_side(const std::string& path) {
  std::optional<result> profile = result_if_profile(path);
  if (!profile) return read_result_files(path);
  std::vector<result_file> files{file_of({std::move(*profile)})};
  files.front().path = path;
  return files;
}

int compare(const arguments& given) {
  const settings wanted = read_settings(given);
  auto baseline = read_side(given.text("BASELINE"));
  auto candidate = read_side(given.text("CANDIDATE"));
  return announce(compare_files(std::move(baseline), std::move(candidate), wanted,
                                {.interleaved = given.has("--interleaved")}),
                  given);
}

const bool compare_added = add_command({
    .name = "compare",
    .about = "Compare results of gpuvitals, Google Benchmark or nvbench, or two profiles",
    .options = with_verdict_options({
        {"BASELINE", takes::one, "A result file, or a folder with one file for each process run"},
        {"CANDIDATE", takes::one, "The same, for the change"},
        {"--interleaved", takes::nothing, "The two sides took turns on one machine"},
    }),
    .examples = {"gpuvitals compare before.json after.json",
                 "gpuvitals compare main/ branch/ --interleaved --strict --markdown summary.md"},
    .run = compare,
});

}  // namespace
}  // namespace gpuvitals::cli
