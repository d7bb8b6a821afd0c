// A Jetson's tegrastats: "RAM 2345/7772MB ... GR3D_FREQ 45%@1109 ... GPU@41.5C ...".

#include "readers/formats.hpp"

namespace gpuvitals::detail::tool {
namespace {

class tegrastats final : public line_reader {
 public:
  using line_reader::line_reader;

  bool read(const text_line& line) override {
    scanner load{after(line.text, "GR3D")};
    if (load.rest.empty()) return false;
    load.take("_FREQ");
    gpu_reading card{.time = line.time, .name = "Jetson", .utilization = load.decimal()};
    if (!card.utilization || !load.take("%")) return false;
    if (load.take("@")) {
      load.take("[");
      card.sm_clock = load.decimal();
    }
    // A card that is powered down reads -256.
    card.temperature =
        scanner{after(line.text, has(line.text, "GPU@") ? "GPU@" : "gpu@")}.decimal();
    log_->add(card);
    add_note(log_->notes.remarks,
             "A Jetson's RAM is the whole system's, so it is not counted as the GPU's memory.");
    return true;
  }
};

}  // namespace

const line_format tegrastats_format{"tegrastats", open_reader<tegrastats>};

}  // namespace gpuvitals::detail::tool
