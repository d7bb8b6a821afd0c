#include "gate_flags.hpp"

namespace gpuvitals::detail::tool {

const bool compare_added = add_command({
    .name = "compare",
    .about = "Compare results of gpuvitals, Google Benchmark or nvbench, or profiles",
    .options = with_gate_flags({
        {"BASELINE", takes::one, "A result file, or a folder with one file for each process run"},
        {"CANDIDATE", takes::one, "The same, for the change"},
        {"--interleaved", takes::nothing, "The runs of the two sides took turns on one machine"},
    }),
    .examples = {"gpuvitals compare before.json after.json",
                 "gpuvitals compare main/ branch/ --interleaved --strict --markdown summary.md"},
    .run =
        [](const arguments& given) {
          return run_compare({.baseline = given.text("BASELINE"),
                              .candidate = given.text("CANDIDATE"),
                              .interleaved = given.has("--interleaved"),
                              .gate = gate_options_of(given)});
        },
});

}  // namespace gpuvitals::detail::tool
