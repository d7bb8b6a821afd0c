#include <gpuvitals/adapters/benchmark.hpp>
#include <gpuvitals/gpuvitals.hpp>

namespace gv = gpuvitals;
using namespace gv::literals;

static_assert(std::is_same_v<decltype(&gv::run_benchmarks), int (*)(int, char**)>);

namespace {

void launching(benchmark::State& state) {
  gv::recorder run;
  gv::host::device device{run};
  for ([[maybe_unused]] auto _ : state) {
    auto step = run.step();
    device.launch([] {});
  }
  const gv::result verdict = gv::judge(state, run, gv::peak_memory <= 1_MiB);
  if (!verdict) state.SkipWithError("the limit was broken");
}
BENCHMARK(launching)->UseManualTime()->Iterations(20);

}  // namespace
