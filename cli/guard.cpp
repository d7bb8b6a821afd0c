#include <gpuvitals/detail/os/posix.hpp>
#include <gpuvitals/error.hpp>

#include "gate_flags.hpp"
#include "output/wording.hpp"

namespace gpuvitals::detail::tool {
namespace {

int guard(const arguments& given) {
  const std::string mode = environment("GPUVITALS_GUARD");
  if (!mode.empty() && mode != "off" && mode != "record")
    throw error("GPUVITALS_GUARD may be 'off' or 'record', not '" + mode + "'");
  if (!given.has("COMMAND")) throw error("guard needs a test, as in `gpuvitals guard -- ./test`");
  if (given.has("--json"))
    throw error("guard has no --json, because standard output belongs to the test");
  const std::string folder = given.text("--baseline");
  if (folder.empty() && (given.has("--record") || given.has("--baseline")))
    throw error("a baseline needs its folder: --baseline DIR");
  return run_guard({.command = given.list("COMMAND"),
                    .name = given.text("--name", base_name(given.list("COMMAND").front())),
                    .limits = given.list("--expect"),
                    .folder = folder,
                    .record = given.has("--record") || (mode == "record" && !folder.empty()),
                    .off = mode == "off",
                    .quiet = !environment("GPUVITALS_GUARD_QUIET").empty(),
                    .config = given.find("--config")});
}

const bool guard_added = add_command({
    .name = "guard",
    .about = "Fail an unedited test if it leaks or does more than its baseline",
    .options = {{"COMMAND", takes::rest, "The test and its arguments, after --"},
                {"--name", takes::one, "The test's name (default: its program's)", "NAME"},
                expect_flag,
                {"--baseline", takes::one, "The folder with each test's counts", "DIR"},
                {"--record", takes::nothing, "Record or refresh this test's counts"},
                config_flag},
    .examples = {"gpuvitals guard --baseline baselines -- ./blur_test",
                 "gpuvitals guard --expect 'syncs<=2' --expect 'leaked_memory<=8MiB' -- ./test"},
    .run = guard,
});

}  // namespace
}  // namespace gpuvitals::detail::tool
