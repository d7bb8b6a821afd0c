#include "watch/watch.hpp"

#include <gpuvitals/detail/text/text.hpp>
#include <gpuvitals/error.hpp>

#include "command.hpp"

namespace gpuvitals::detail::tool {
namespace {

watch_options watch_options_from(const arguments& given) {
  watch_options options{.command = given.list("COMMAND"),
                        .pid = given.count("--pid", 0),
                        .duration = given.seconds("--for", 10),
                        .grace = given.seconds("--grace", 10),
                        .name = std::string(trimmed(given.text("--name"))),
                        .limits = given.list("--expect"),
                        .folder = given.text("--out"),
                        .quiet = given.has("--json"),
                        .kernels = given.has("--kernels"),
                        .hook = !given.has("--outside"),
                        .step_pattern = given.text("--step"),
                        .fail_on_finding = given.has("--fail-on-finding")};
  if (given.has("--pid") == given.has("COMMAND")) {
    throw error(
        "watch needs either a command, as in `gpuvitals watch -- python train.py`, or --pid");
  }
  if (given.has("--for") && !given.has("--pid"))
    throw error("--for goes with --pid; a command is watched to its end");
  if (options.kernels && given.has("--pid"))
    throw error("--kernels needs a command: CUDA loads the recorder only as a job starts");
  if (options.kernels && !options.hook)
    throw error("--kernels records inside the job, which --outside forbids; give only one");
  if (given.has("--name") && options.name.empty()) throw error("--name needs a name");
  if (options.folder.empty() && (options.quiet || given.has("--out"))) {
    throw error("watch leaves standard output to its job: JSON goes to the folder of --out DIR");
  }
  return options;
}

const bool watch_added = add_command({
    .name = "watch",
    .about = "Run a command, or attach to one, and say why it is slow or holds memory",
    .options = {{"COMMAND", takes::rest, "The job and its arguments, after --"},
                {"--name", takes::one, "What results call the job (default: its script or program)",
                 "NAME"},
                {"--kernels", takes::nothing,
                 "Also record each CUDA kernel, wait and allocation, inside the job"},
                {"--outside", takes::nothing,
                 "Load no hook into Python, and leave the job's environment as it is"},
                {"--step", takes::one, "A regular expression for a line of output that ends a step",
                 "PATTERN"},
                expect_flag,
                {"--fail-on-finding", takes::nothing,
                 "Fail on a finding that is likely or certain"},
                {"--out", takes::one, "Write the result into this folder, which ranks can share",
                 "DIR"},
                {"--pid", takes::one, "Watch this running process instead of a command", "PID"},
                {"--for", takes::one, "With --pid: how long to watch (default 10s)", "TIME"},
                {"--grace", takes::one, "How long workers get to exit after the job (default 10s)",
                 "TIME"},
                {"--json", takes::nothing, "Print no report; the JSON goes to --out"}},
    .examples = {"gpuvitals watch -- python train.py",
                 "gpuvitals watch --expect 'utilization>=80%' --out results -- ./train",
                 "gpuvitals watch --kernels --fail-on-finding -- ./solver",
                 "gpuvitals watch --pid 4762 --for 30s"},
    .run = [](const arguments& given) { return watch_job(watch_options_from(given)); },
});

}  // namespace
}  // namespace gpuvitals::detail::tool
