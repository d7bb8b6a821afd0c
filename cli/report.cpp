#include "report/report.hpp"

#include "gate_flags.hpp"

namespace gpuvitals::detail::tool {
namespace {

int report(const arguments& given) {
  const gate_options gate = gate_options_of(given);
  return run_report({.folder = given.text("DIR"),
                     .machines = given.text("--machine", "*"),
                     .config = gate.config,
                     .new_within = static_cast<std::size_t>(given.count("--new-within", 10)),
                     .fail_on_regression = given.has("--fail-on-regression"),
                     .site = given.text("--out"),
                     .repository = given.find("--repository"),
                     .export_format = given.find("--export"),
                     .output = gate.output});
}

const bool report_added = add_command({
    .name = "report",
    .about = "Find what changed in a folder of runs, when and why, and write the pages",
    .options =
        {
            {"DIR", takes::one, "A folder of results from any machines; subfolders are read too"},
            {"--out", takes::one, "Write the pages into this folder", "SITE"},
            {"--fail-on-regression", takes::nothing,
             "Exit 1 on a new regression or a failed last night; 3 if undecided"},
            {"--new-within", takes::one, "A regression is new for this many nights (default 10)",
             "N"},
            {"--machine", takes::one, "Use only the machines whose names match", "PATTERN"},
            {"--export", takes::one,
             "Print the last run as bencher, github-smaller or github-bigger", "FORMAT"},
            {"--repository", takes::one, "Link commit ranges to this repository", "URL"},
            config_flag,
            markdown_flag,
        },
    .examples = {"gpuvitals report history/ --out site/",
                 "gpuvitals report history/ --fail-on-regression --markdown summary.md",
                 "gpuvitals report history/ --machine '*L4*' --export bencher"},
    .run = report,
});

}  // namespace
}  // namespace gpuvitals::detail::tool
