// links: gpuvitals::benchmark
#include <gpuvitals/adapters/benchmark.hpp>
#include <gpuvitals/gpuvitals.hpp>

#include "toy_job.hpp"

namespace gv = gpuvitals;
using namespace gv::literals;

void training(benchmark::State& state) {
  gv::recorder run;
  gv::host::device device{run};
  for ([[maybe_unused]] auto _ : state) {
    auto step = run.step(batch_size);
    device.launch([] { train(load_batch()); });
  }
  gv::judge(state, run, gv::utilization >= 80_pct);
}
BENCHMARK(training)->UseManualTime();

GPUVITALS_BENCHMARK_MAIN()
