#include "nightly/nightly.hpp"

#include "gate_flags.hpp"

namespace gpuvitals::detail::tool {
namespace {

/// Those of `watch` that are passed on to it.
const std::vector<option> flags_for_watch{
    {"--name", takes::one, "For a watched job: what results call it", "NAME"},
    {"--expect", takes::many, "For a watched job: a limit, such as 'utilization>=80%'", "LIMIT"},
    {"--step", takes::one, "For a watched job: a regular expression for a line that ends a step",
     "PATTERN"},
    {"--kernels", takes::nothing, "For a watched job: record its CUDA calls and kernels"},
};

shard shard_from(const std::string& text) {
  std::string_view rest = text;
  const auto index = parse_number<int>(take_until(rest, '/')), count = parse_number<int>(rest);
  if (index >= 1 && index <= count) return {*index, *count};
  throw error("--shard needs I/N, such as 1/2, not '" + text + "'");
}

nightly_command command_from(const arguments& given) {
  nightly_command wanted{
      .words = given.list("COMMAND"),
      .keep_output_clear = given.has("--json") || given.text("--markdown") == "-"};
  if (given.has("--shard")) wanted.part = shard_from(given.text("--shard"));
  if (given.has("--as")) {
    wanted.kind = static_cast<command_kind>(
        std::ranges::find(command_kind_names, given.text("--as")) - command_kind_names.begin());
  }
  for (const option& flag : flags_for_watch) {
    for (const std::string& value : given.list(flag.name)) {
      wanted.watch_flags.push_back(flag.name);
      if (flag.values != takes::nothing) wanted.watch_flags.back() += '=' + value;
    }
  }
  return wanted;
}

int nightly(const arguments& given) {
  for (const char* name : {"--history", "--branch", "--site", "--out", "--add"}) {
    if (given.find(name) == "") throw error(std::string(name) + " needs a value");
  }
  if (given.has("--history") == given.has("--branch"))
    throw error("nightly needs one place for its history: --history DIR or --branch NAME");
  if (given.has("COMMAND") == given.has("--add")) {
    throw error("nightly needs either a command, as in `-- python train.py`, or --add DIR");
  }
  if (given.has("--out") && (given.has("--add") || given.has("--site") || given.has("--json")))
    throw error("--out only measures; give --add, --site and --json to a later call");
  if (given.has("--add") && given.has("--shard"))
    throw error("--shard needs a command to divide, and cannot be used with --add");
  const gate_options gate = gate_options_of(given);
  return run_nightly(
      {.place = {given.text("--history"), given.text("--branch"), given.has("--start")},
       .command = command_from(given),
       .add = given.text("--add"),
       .out = given.text("--out"),
       .dry_run = given.has("--dry-run"),
       .once = given.has("--once"),
       .report = {.config = gate.config,
                  .new_within = static_cast<std::size_t>(given.count("--new-within", 10)),
                  .fail_on_regression = true,
                  .site = given.text("--site"),
                  .repository = given.find("--repository"),
                  .output = gate.output}});
}

std::vector<option> nightly_flags() {
  std::vector<option> all{
      {"COMMAND", takes::rest,
       "After --: a scenario or Google Benchmark program, ctest, pytest or any job"},
      {"--history", takes::one, "Keep the history in this folder", "DIR"},
      {"--branch", takes::one, "Keep the history on this branch of origin", "NAME"},
      {"--start", takes::nothing, "Begin the history, if there is none"},
      {"--site", takes::one, "Write the pages into this folder", "DIR"},
      {"--dry-run", takes::nothing, "Judge the run, but leave the history as it is"},
      {"--once", takes::nothing, "Do not measure again when the run looks worse"},
      {"--as",
       takes::one,
       "The command's kind",
       "KIND",
       {command_kind_names.begin(), command_kind_names.end()}},
      {"--shard", takes::one, "Run only every Nth benchmark, beginning with the Ith", "I/N"},
      {"--out", takes::one, "Only measure, and store the results in this folder for --add", "DIR"},
      {"--add", takes::one, "Add these results, in place of running a command", "DIR"},
      {"--new-within", takes::one, "A regression is new for this many nights (default 10)", "N"},
      {"--repository", takes::one, "Link commits to this repository", "URL"},
      config_flag,
      markdown_flag};
  all.insert(all.end(), flags_for_watch.begin(), flags_for_watch.end());
  return all;
}

const bool nightly_added = add_command({
    .name = "nightly",
    .about = "Measure a command, add it to a history, and fail if a commit made it worse",
    .options = nightly_flags(),
    .examples = {"gpuvitals nightly --history history --start --site site -- python train.py",
                 "gpuvitals nightly --branch gpuvitals-history --site site -- build/bench",
                 "gpuvitals nightly --history history -- ctest --test-dir build -L gpu"},
    .run = nightly,
});

}  // namespace
}  // namespace gpuvitals::detail::tool
