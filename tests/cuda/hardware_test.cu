// A user's CUDA code on a real GPU: what the stand-in can only pretend. Skipped without one.

#include <algorithm>
#include <thread>

#include <gpuvitals/adapters/doctest.hpp>
#include <gpuvitals/cuda/cuda.hpp>
#include <gpuvitals/gpuvitals.hpp>

namespace gv = gpuvitals;
using namespace gv::literals;
using gv::cuda::check;
using gv::cuda::timing;

__device__ unsigned long long device_nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void spin(unsigned long long nanoseconds) {
  const unsigned long long end = device_nanoseconds() + nanoseconds;
  while (device_nanoseconds() < end) {
  }
}

namespace {

void launch(cudaStream_t stream, int microseconds) {
  spin<<<1, 1, 0, stream>>>(1000ULL * microseconds);
  check(cudaGetLastError(), "launching spin");
}

/// Twenty steps with 10 ms of device work in each. The first two are the warm-up.
template <class Launch>
gv::result judge_steps(gv::recorder& run, cudaStream_t stream, const Launch& launch_10_ms) {
  for (int s = 0; s < 20; ++s) {
    const auto step = run.step();
    const auto work = gv::cuda::work(run, stream);
    launch_10_ms();
  }
  return gv::judge(run, gv::busy_time >= 175_ms, gv::step_time >= 9.9_ms);
}

void check_timed_by(const gv::result& judged, const std::string& source) {
  INFO(to_string(judged));
  CHECK(judged.passed());
  CHECK(judged.find("busy_time")->source == source);
  CHECK(judged.disturbances.empty());
}

}  // namespace

TEST_SUITE_BEGIN("hardware" * gv::needs_gpu());

TEST_CASE("a graph is captured beside the recorder, and its launches are timed") {
  for (const timing source : {timing::best, timing::events}) {
    gv::recorder run{gv::cuda::timeline{source}};
    const gv::cuda::stream stream;
    {
      const auto pending = gv::cuda::work(run, stream);
      launch(stream, 1000);
    }
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "begin");
    for (int node = 0; node < 10; ++node) {
      const auto work = gv::cuda::work(run, stream);
      launch(stream, 1000);
    }
    // Long enough for the recorder's thread to ask after the pending work.
    std::this_thread::sleep_for(std::chrono::milliseconds{300});
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    check(cudaStreamEndCapture(stream, &graph), "end");
    check(cudaGraphInstantiate(&ready, graph, 0), "instantiate");

    check_timed_by(
        judge_steps(run, stream, [&] { check(cudaGraphLaunch(ready, stream), "launch"); }),
        source == timing::best ? "cupti" : "events");
    cudaGraphExecDestroy(ready);
    cudaGraphDestroy(graph);
  }
}

TEST_CASE("work that another thread launches is seen") {
  gv::recorder run{gv::cuda::timeline{}};
  const gv::cuda::stream stream;
  check_timed_by(
      judge_steps(run, stream, [&] { std::thread([&] { launch(stream, 10'000); }).join(); }),
      "cupti");
}

TEST_CASE("event pairs take over while another profiler has CUPTI, and only then") {
  const gv::cuda::stream stream;
  const auto check_source = [&](const char* source) {
    gv::recorder run{gv::cuda::timeline{}};
    check_timed_by(judge_steps(run, stream, [&] { launch(stream, 10'000); }), source);
  };
  CUpti_SubscriberHandle other = nullptr;
  const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  REQUIRE(cuptiSubscribe(&other, ignore, nullptr) == CUPTI_SUCCESS);
  check_source("events");
  REQUIRE(cuptiUnsubscribe(other) == CUPTI_SUCCESS);
  check_source("cupti");
}

TEST_CASE("a forgotten cudaMalloc is a leak of its size, until it is freed") {
  gv::recorder run{gv::cuda::timeline{}};
  launch(nullptr, 1);
  const gv::memory_mark mark{run};
  void* block = nullptr;
  check(cudaMalloc(&block, (64_MiB).count()), "cudaMalloc");
  CHECK(mark.judge().find("leaked_memory")->value == (64_MiB).value);
  check(cudaFree(block), "cudaFree");
  CHECK(mark.judge().passed());
}

TEST_CASE("a healthy loop keeps the limits on growth that the README suggests") {
  for (const int steps : {200, 2000, 20'000}) {
    gv::recorder run{gv::cuda::timeline{}};
    const gv::cuda::stream stream;
    for (int s = 0; s < steps; ++s) {
      const auto step = run.step();
      for (int kernel = 0; kernel < 20; ++kernel) launch(stream, std::max(50'000 / steps, 1));
      stream.synchronize();
    }
    CHECK_VITALS(run, gv::memory_growth <= 1_KiB, gv::host_memory_growth <= 64_KiB);
  }
}

TEST_SUITE_END();
