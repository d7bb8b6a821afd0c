// links: gpuvitals::doctest
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <gpuvitals/adapters/doctest.hpp>
#include <gpuvitals/gpuvitals.hpp>

#include "toy_job.hpp"

namespace gv = gpuvitals;
using namespace gv::literals;

TEST_CASE("training keeps the device busy") {
  gv::recorder run;  // on a GPU: gv::recorder run{gv::cuda::timeline{}};
  gv::host::device device{run};
  for (int s = 0; s < 100; ++s) {
    auto step = run.step(batch_size);
    auto batch = run.wait_for_input([&] { return load_batch(); });
    device.launch([batch] { train(batch); });
  }
  CHECK_VITALS(run, gv::utilization >= 80_pct, gv::peak_memory <= 2_GiB);
}

TEST_CASE("a step gives back what it takes") {
  gv::recorder run;
  gv::host::device device{run};
  gv::memory_pool pool{device, run};

  const gv::leak_guard guard{run};  // checks at the end of the scope
  const auto scratch = pool.allocate(4096);
}
