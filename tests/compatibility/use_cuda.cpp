#include <doctest/doctest.h>

#include <gpuvitals/cuda/cuda.hpp>
#include <gpuvitals/gpuvitals.hpp>

namespace gv = gpuvitals;
using namespace gv::literals;

static_assert(gv::device<gv::cuda::device>);

TEST_CASE("CUDA's errors" * doctest::test_suite("cuda")) {
  CHECK(gv::cuda::device_count() > 0);
  CHECK(gv::cuda::why_unavailable().empty());
  CHECK_THROWS_AS(gv::cuda::check(cudaErrorMemoryAllocation, "a call"), gv::out_of_memory);
  CHECK_THROWS_AS(gv::cuda::check(cudaErrorInvalidValue, "a call"), gv::cuda::error);
  CHECK(gv::cuda::error("why", cudaErrorInvalidValue).status() == cudaErrorInvalidValue);
}

TEST_CASE("a CUDA device and its timeline" * doctest::test_suite("cuda")) {
  for (const auto source : {gv::cuda::timing::best, gv::cuda::timing::events}) {
    gv::recorder run;
    run.attach(gv::cuda::timeline{source});
    gv::cuda::device device{run, 0};
    device.make_current();
    CHECK(device.index() == 0);
    CHECK(device.memory().free > 1_MiB);

    const gv::cuda::pinned_buffer pinned{1024};
    std::fill_n(pinned.data<char>(), pinned.size(), 0);
    void* const block = device.allocate(pinned.size());
    const gv::cuda::stream copies;
    const gv::cuda::event copied{cudaEventDefault};
    {
      auto step = run.step();
      gv::cuda::work work{run, copies};
      CHECK(cudaMemcpyAsync(block, pinned.data(), pinned.size(), cudaMemcpyHostToDevice, copies) ==
            cudaSuccess);
      work.end();
      copied.record(copies);
      device.stream().wait_for(copied);
    }
    device.wait(copied);
    copied.synchronize();
    CHECK(cudaEventQuery(copied) == cudaSuccess);
    copies.synchronize();
    device.synchronize();
    device.deallocate(block);
    CHECK(gv::judge(run).find("busy_time")->source ==
          (source == gv::cuda::timing::best ? "cupti" : "events"));
  }
  CHECK(gv::judge(*std::make_unique<gv::recorder>(gv::cuda::timeline{})).device == "stand-in");
}
