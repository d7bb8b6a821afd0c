#include "init/init.hpp"

#include "build_origin.hpp"
#include "command.hpp"

namespace gpuvitals::detail::tool {
namespace {

int init(const arguments& given) {
  return run_init(
      {.service = given.text("SERVICE") == "github" ? ci_service::github : ci_service::gitlab,
       .given = {given.text("--from"), given.text("--commit")},
       .built_from = {build_address(), build_commit()},
       .command = given.list("COMMAND"),
       .build = given.list("--build"),
       .json = given.has("--json")});
}

const bool init_added = add_command({
    .name = "init",
    .about = "Write workflows for a pull-request gate and a nightly report",
    .options = {{"SERVICE", takes::one, "The CI service", "", {"github", "gitlab"}},
                {"COMMAND", takes::rest,
                 "After --: what to measure (default: found in the project)"},
                {"--build", takes::many,
                 "A shell line that builds it (default: found in the project)", "LINE"},
                {"--from", takes::one,
                 "Where runners get gpuvitals (default: where this copy came from)", "URL"},
                {"--commit", takes::one,
                 "The commit of gpuvitals to install (default: this copy's)", "HASH"}},
    .examples = {"gpuvitals init github", "gpuvitals init gitlab -- python3 train.py --steps 200",
                 "gpuvitals init github --build 'make bench' -- ./bench"},
    .run = init,
});

}  // namespace
}  // namespace gpuvitals::detail::tool
