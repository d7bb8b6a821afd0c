#include <gpuvitals/error.hpp>

#include "gate_flags.hpp"

namespace gpuvitals::detail::tool {
namespace {

std::optional<command_options> command_options_of(const arguments& given) {
  if (!given.has("--commands")) {
    for (const std::string flag : {"--name", "--kernels", "--step"}) {
      if (given.has(flag)) throw error(flag + " can be used only with --commands");
    }
    return std::nullopt;
  }
  if (given.has("ARGS")) throw error("with --commands, arguments go inside each command's quotes");
  command_options options{.name = given.text("--name")};
  if (given.has("--kernels")) options.watch_flags.emplace_back("--kernels");
  if (given.has("--step")) options.watch_flags.push_back("--step=" + given.text("--step"));
  return options;
}

int ab(const arguments& given) {
  constexpr int bisect_abort = 128;  // with this, `git bisect run` gives up
  try {
    return run_ab({.baseline = given.text("BASELINE"),
                   .candidate = given.text("CANDIDATE"),
                   .commands = command_options_of(given),
                   .arguments = given.list("ARGS"),
                   .budget = given.seconds("--budget", 300),
                   .keep = given.find("--out"),
                   .bisect = given.has("--bisect"),
                   .gate = gate_options_of(given)});
  } catch (const error& problem) {
    if (!given.has("--bisect")) throw;
    warn(problem.what());
    return bisect_abort;
  }
}

const bool ab_added = add_command({
    .name = "ab",
    .about = "Run two builds in turns until it is clear whether the second is worse",
    .options = with_gate_flags({
        {"BASELINE", takes::one, "A scenario program or a Google Benchmark program"},
        {"CANDIDATE", takes::one, "The same, built with the change"},
        {"ARGS", takes::rest, "After --: arguments for both programs"},
        {"--commands", takes::nothing,
         "BASELINE and CANDIDATE are shell commands, run under watch"},
        {"--kernels", takes::nothing, "With --commands: count their CUDA work, and name culprits"},
        {"--step", takes::one, "With --commands: a regular expression for a line that ends a step",
         "PATTERN"},
        {"--name", takes::one, "With --commands: what results call the job", "NAME"},
        {"--budget", takes::one, "Stop after this long (default 5m)", "TIME"},
        {"--out", takes::one, "Keep every run, in DIR/baseline and DIR/candidate", "DIR"},
        {"--bisect", takes::nothing, "For git bisect run: exit 125 if the commit cannot be judged"},
    }),
    .examples = {"gpuvitals ab main/bench branch/bench",
                 "gpuvitals ab old/scenarios new/scenarios --budget 10m -- '*/healthy'",
                 "gpuvitals ab --commands --kernels 'old/solver big.mtx' 'new/solver big.mtx'",
                 "gpuvitals ab --bisect good/bench build/bench -- --benchmark_filter=sort"},
    .run = ab,
});

}  // namespace
}  // namespace gpuvitals::detail::tool
