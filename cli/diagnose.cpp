#include "diagnose/diagnose.hpp"

#include <gpuvitals/detail/exit_codes.hpp>
#include <gpuvitals/error.hpp>

#include "command.hpp"

namespace gpuvitals::detail::tool {
namespace {

int run_diagnose(const arguments& given) {
  diagnose_options options{.paths = given.list("FILE"),
                           .together = given.has("--together"),
                           .limits = given.list("--expect"),
                           .out = given.find("--out"),
                           .json = given.has("--json")};
  options.dataset.images = given.text("--images");
  options.dataset.labels = given.text("--labels");
  if (const std::string side = given.text("--channels"); !side.empty()) {
    if (side != "first" && side != "last")
      throw error("--channels is 'first' or 'last', not '" + side + "'");
    options.dataset.channels =
        side == "first" ? data::channel_axis::first : data::channel_axis::last;
  }
  return diagnose(options) ? exit_fine : exit_failed;
}

const bool diagnose_added = add_command({
    .name = "diagnose",
    .about = "Say what is wrong, from nvidia-smi's output, a log, a profile or a dataset",
    .options = {{"FILE", takes::many, "A file, a folder of them, or - for standard input"},
                {"--together", takes::nothing,
                 "Treat the files as parts of one job, and give one diagnosis"},
                expect_flag,
                {"--out", takes::one, "Write the result and its page into this folder", "DIR"},
                {"--images", takes::one, "In an HDF5 file, the images' dataset", "NAME"},
                {"--labels", takes::one, "In an HDF5 file, the labels' dataset", "NAME"},
                {"--channels", takes::one, "In an HDF5 file, the place of the channels' axis",
                 "first|last"}},
    .examples = {"nvidia-smi | gpuvitals diagnose -",
                 "gpuvitals diagnose --together train.log gpu.csv",
                 "gpuvitals diagnose trace.json.gz --expect 'input_wait<=10%'"},
    .run = run_diagnose,
});

}  // namespace
}  // namespace gpuvitals::detail::tool
