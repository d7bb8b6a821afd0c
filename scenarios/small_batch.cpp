#include <algorithm>

#include "training.hpp"

namespace catalogue {

GPUVITALS_SCENARIO(gv::scenario<plain_training>{
    .name = "small_batch",
    .about = "A narrow net gets one sample a step, so each kernel is shorter than its launch.",
    .expect = gv::utilization >= 80_pct,
    .fault =
        [](training& job) {
          job.loader.batch = 1;
          // At the width that fills a large card, even one sample keeps it busy.
          job.filters = std::min(job.filters, 8);
          job.steps *= 8;
        },
    .symptom = gv::input_wait <= 20_pct,
    .cause = gv::cause::small_batch,
    .needs_gpu = true,
});

}  // namespace catalogue
