#include "gate_flags.hpp"

namespace gpuvitals::detail::tool {
namespace {

int baseline(const arguments& given) {
  const auto timeout =
      given.has("--timeout") ? std::optional{given.seconds("--timeout", 0)} : std::nullopt;
  return run_baseline({.folder = given.text("DIR"),
                       .program = given.text("PROGRAM"),
                       .arguments = given.list("ARGS"),
                       .record = given.has("--record"),
                       .repeat = given.count("--repeat", 5),
                       .timeout = timeout,
                       .gate = gate_options_of(given)});
}

const bool baseline_added = add_command({
    .name = "baseline",
    .about = "Compare a benchmark program with its recorded runs, or record them",
    .options = with_gate_flags({
        {"DIR", takes::one,
         "The folder of baselines, with a subfolder for each machine and device"},
        {"PROGRAM", takes::one, "A scenario program or a Google Benchmark program"},
        {"ARGS", takes::rest, "After --: arguments for the program"},
        {"--record", takes::nothing, "Record or refresh the baseline"},
        {"--repeat", takes::one, "Run each benchmark in this many processes (default 5)", "N"},
        {"--timeout", takes::one,
         "Fail a process after this long (default 10m, or a scenario's own)", "TIME"},
    }),
    .examples = {"gpuvitals baseline baselines/ build/bench --record",
                 "gpuvitals baseline baselines/ build/scenarios -- '*/healthy' --device cuda"},
    .run = baseline,
});

}  // namespace
}  // namespace gpuvitals::detail::tool
