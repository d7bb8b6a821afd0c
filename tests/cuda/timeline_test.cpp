// The CUDA timeline, through the stand-in.

#include <doctest/doctest.h>

#include <map>
#include <set>
#include <thread>

#include <gpuvitals/cuda/cuda.hpp>
#include <gpuvitals/detail/cuda/sampler.hpp>
#include <gpuvitals/detail/judge/analysis.hpp>
#include <gpuvitals/detail/record/collector.hpp>
#include <gpuvitals/memory_pool.hpp>
#include <gpuvitals/vitals.hpp>

#include "machine.hpp"
#include "setting.hpp"

namespace gv = gpuvitals;
using namespace gv::literals;
using gv::cuda::check;
using gv::cuda::timing;
using gv::detail::span;

namespace {

constexpr std::size_t size = 1U << 20U;

struct on_device {
  gv::recorder& run;
  int index = 0;
  gv::cuda::device device{run, index};
  gv::memory_pool pool{device, run};
  gv::memory_pool::buffer memory = pool.allocate(size);

  void fill(cudaStream_t stream) const {
    const auto work = gv::cuda::work(run, stream);
    check(cudaMemsetAsync(memory.data(), 1, size, stream), "cudaMemsetAsync");
  }
};

std::vector<span> device_work(gv::recorder& run) {
  const gv::detail::trace recorded = gv::detail::internals_of(run).snapshot();
  CHECK(recorded.facts.misuse == "");
  std::vector<span> spans = recorded.spans;
  std::erase_if(spans, [](const span& s) { return !is_device_work(s.kind); });
  std::ranges::sort(spans, {}, &span::submitted);
  return spans;
}

/// Holds CUPTI, as another profiler would.
struct other_profiler {
  CUpti_SubscriberHandle handle = nullptr;
  other_profiler() {
    const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
    REQUIRE(cuptiSubscribe(&handle, ignore, nullptr) == CUPTI_SUCCESS);
  }
  ~other_profiler() { cuptiUnsubscribe(handle); }
};

std::vector<std::string> ranges_begun;
int ranges_ended = 0;

int listen_to_nvtx(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned count = 0;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &count);
  *table[NVTX_CBID_CORE_RangeStartA] =
      reinterpret_cast<NvtxFunctionPointer>(+[](const char* name) -> nvtxRangeId_t {
        static std::mutex mutex;
        const std::lock_guard lock{mutex};
        ranges_begun.emplace_back(name);
        return 42;
      });
  *table[NVTX_CBID_CORE_RangeEnd] = reinterpret_cast<NvtxFunctionPointer>(
      +[](nvtxRangeId_t id) { std::atomic_ref{ranges_ended} += id == 42 ? 1 : 0; });
  return 1;
}

// NVTX's own way in for a tool that is linked statically.
const bool listening = (InitializeInjectionNvtx2_fnptr = listen_to_nvtx) != nullptr;

}  // namespace

// First, while this process has no context yet.
TEST_CASE("measuring creates no context on a card that the job does not use") {
  for (const timing source : {timing::best, timing::events}) {
    gv::recorder run{gv::cuda::timeline{source}};
    std::thread([&] {
      const on_device second{run, 1};
      second.fill(second.device.stream());
    }).join();
    const gv::result judged = gv::judge(run);
    CHECK(judged.internals.gpus.at(0).memory_used == 0);
    CHECK(judged.internals.gpus.at(1).memory_used >= (500_MiB).value);
  }
}

// Second, while CUPTI has seen no call on the first card.
TEST_CASE("work is waited for even if it was its thread's only call") {
  gv::recorder unseen{gv::cuda::timeline{timing::events}};
  const on_device gpu{unseen};
  gv::recorder run{gv::cuda::timeline{}};
  std::thread([&] {
    CHECK(cudaMemsetAsync(gpu.memory.data(), 1, size, gpu.device.stream()) == cudaSuccess);
  }).join();
  CHECK(device_work(run).size() == 1);
}

TEST_CASE("with CUPTI, device time needs no probe and no wait") {
  gv::recorder run;
  const on_device gpu{run};
  const gv::cuda::pinned_buffer pinned{size};
  const std::vector<char> pageable(100);
  const auto copy = [&](const void* from, std::size_t bytes) {
    check(cudaMemcpyAsync(gpu.memory.data(), from, bytes, cudaMemcpyDefault, gpu.device.stream()),
          "copy");
  };
  const auto before = gv::detail::now();
  copy(pinned.data(), size);
  const auto between = gv::detail::now();
  copy(pageable.data(), pageable.size());

  const std::vector<span> work = device_work(run);
  REQUIRE(work.size() == 2);
  const auto names = gv::detail::internals_of(run).snapshot().names;
  CHECK(names[work[0].name] == "Memcpy HtoD (Pinned -> Device)");
  CHECK(names[work[1].name] == "Memcpy HtoD (Pageable -> Device)");
  CHECK(work[0].amount == size);
  CHECK((before <= work[0].submitted && work[0].submitted <= between));
  CHECK((between <= work[0].begin && work[1].end <= gv::detail::now()));
}

TEST_CASE("a result names its sources, and says stand-in") {
  for (const bool taken : {false, true}) {
    std::optional<other_profiler> profiler;
    if (taken) profiler.emplace();
    gv::recorder run{gv::cuda::timeline{}};
    on_device gpu{run};
    for (int i = 0; i < 20; ++i) {
      const auto step = run.step();
      gpu.fill(gpu.device.stream());
      gpu.device.synchronize();
    }
    const gv::result judged = gv::judge(run);
    CHECK(judged.device == "stand-in");
    CHECK(judged.find("utilization")->source == (taken ? "events" : "cupti"));
    CHECK(judged.find("utilization")->value > 0);
    CHECK(judged.find("peak_memory")->source == "nvml");
    CHECK(*gv::detail::find_value(judged.software, "driver") == "580.0");
  }
}

TEST_CASE("without CUPTI and without marks, utilization is unmeasured and not zero") {
  const other_profiler profiler;
  gv::recorder run{gv::cuda::timeline{}};
  for (int i = 0; i < 3; ++i) run.step().end();
  const gv::result judged = gv::judge(run, gv::utilization <= 10_pct);
  CHECK_FALSE(judged.passed());
  CHECK(judged.find("utilization")->reason.starts_with("another profiler holds CUPTI"));
}

TEST_CASE("event pairs are on the host's clock") {
  gv::recorder run{gv::cuda::timeline{timing::events}};
  on_device gpu{run};
  const auto before = gv::detail::now();
  gpu.fill(gpu.device.stream());
  gpu.device.synchronize();
  const auto after = gv::detail::now();
  std::this_thread::sleep_for(std::chrono::milliseconds{50});
  const std::vector<span> work = device_work(run);
  REQUIRE(work.size() == 1);
  CHECK(work[0].begin >= before);
  CHECK(work[0].end > work[0].begin);
  CHECK(work[0].end <= after + 20 * gv::detail::millisecond);
}

TEST_CASE("threads, streams and devices each keep their work") {
  for (const timing source : {timing::best, timing::events}) {
    gv::recorder run{gv::cuda::timeline{source}};
    {
      std::vector<std::jthread> threads;
      threads.reserve(4);
      for (int i = 0; i < 4; ++i) {
        threads.emplace_back([&run, i] {
          const on_device gpu{run, i % 2};
          for (int s = 0; s < 50; ++s) gpu.fill(gpu.device.stream());
        });
      }
    }
    std::map<std::pair<int, unsigned>, int> counts;
    for (const span& s : device_work(run)) ++counts[{s.device, s.lane}];
    CHECK(counts.size() == 4);
    for (const auto& [stream, count] : counts) CHECK(count == 50);
    CHECK(std::ranges::count_if(counts, [](auto& c) { return c.first.first == 1; }) == 2);
  }
}

TEST_CASE("work knows the thread that queued it, and an open card counts though it has none") {
  for (const timing source : {timing::best, timing::events}) {
    gv::recorder run{gv::cuda::timeline{source}};
    const gv::cuda::device spare{run, 1};
    const on_device gpu{run};
    std::uint32_t worker = 0;
    std::thread([&] {
      worker = gv::detail::this_thread_id();
      gpu.device.make_current();
      gpu.fill(gpu.device.stream());
    }).join();
    CHECK(device_work(run).at(0).thread == worker);
    const gv::detail::trace recorded = gv::detail::internals_of(run).snapshot();
    CHECK(gv::detail::analysis{recorded}.open_devices == std::vector{0, 1});
  }
}

TEST_CASE("neither a probe nor the recorder's thread breaks a capture") {
  for (const timing source : {timing::best, timing::events}) {
    gv::recorder run{gv::cuda::timeline{source}};
    const on_device gpu{run};
    const cudaStream_t stream = gpu.device.stream();
    gpu.fill(stream);  // still pending, so the recorder's thread asks after it during the capture

    auto begun_outside = gv::cuda::work(run, stream);
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "begin");
    begun_outside.end();
    gpu.fill(stream);
    std::this_thread::sleep_for(std::chrono::milliseconds{300});
    cudaGraph_t graph = nullptr;
    REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);

    cudaGraphExec_t ready = nullptr;
    check(cudaGraphInstantiate(&ready, graph, 0), "instantiate");
    for (int i = 0; i < 3; ++i) {
      const auto work = gv::cuda::work(run, stream);
      check(cudaGraphLaunch(ready, stream), "launch");
    }
    CHECK(device_work(run).size() == 4);
    cudaGraphExecDestroy(ready);
    cudaGraphDestroy(graph);
  }
}

TEST_CASE("two recorders share CUPTI, and the last gives it back") {
  {
    gv::recorder outer;
    const on_device gpu{outer};
    gpu.fill(gpu.device.stream());
    gpu.device.stream().synchronize();
    {
      gv::recorder inner{gv::cuda::timeline{}};
      gpu.fill(gpu.device.stream());
      CHECK(device_work(inner).size() == 1);
    }
    gpu.fill(gpu.device.stream());
    CHECK(device_work(outer).size() == 3);
  }
  const other_profiler next;
}

TEST_CASE("a run of which CUPTI dropped records is not judged") {
  const auto pretend = testing::quirk("dropped-records");
  gv::recorder run;
  const on_device gpu{run};
  gpu.fill(gpu.device.stream());
  CHECK(gv::judge(run).status == gv::status::error);
}

TEST_CASE("CUPTI's times are on our clock, wherever its own has been set to") {
  const auto plain = testing::quirk("");  // adding a variable would race with the recorder's thread
  gv::recorder run;
  on_device gpu{run};
  for (const char* clock : {"", "clock-ahead", "clock-behind"}) {
    const auto pretend = testing::quirk(clock);
    const auto before = gv::detail::now();
    gpu.fill(gpu.device.stream());
    const std::vector<span> work = device_work(run);
    REQUIRE_FALSE(work.empty());
    CHECK(work.back().submitted >= before);
    CHECK(work.back().end <= gv::detail::now());
    CHECK(gv::detail::internals_of(run).snapshot().disturbances.empty());
  }
}

TEST_CASE("work with no times, or with times that cannot be, is untimed") {
  const auto plain = testing::quirk("");
  gv::recorder unseen{gv::cuda::timeline{timing::events}};
  on_device gpu{unseen};
  for (const char* records : {"untimed-records", "clock-ahead", "clock-behind"}) {
    INFO(std::string(records));
    gv::detail::cupti_feed feed;
    {
      const auto pretend = testing::quirk(records);
      check(cudaMemsetAsync(gpu.memory.data(), 1, size, gpu.device.stream()), "fill");
      gpu.device.synchronize();
    }
    gv::detail::cupti_feed::flush(true);
    const gv::detail::trace seen = feed.take();
    CHECK(seen.spans.empty());
    REQUIRE(seen.disturbances.size() == 1);
    CHECK(seen.disturbances[0].starts_with("CUPTI gave no times"));
  }
}

TEST_CASE("a device waits for its work before it frees") {
  const auto pretend = testing::quirk("frees-do-not-wait");
  gv::recorder run;
  gv::cuda::device gpu{run};
  void* block = gpu.allocate(size);
  check(cudaMemsetAsync(block, 1, size, gpu.stream()), "fill");
  gpu.deallocate(block);
  CHECK(device_work(run).size() == 1);
}

TEST_CASE("scopes are NVTX ranges") {
  REQUIRE(listening);
  gv::recorder run{gv::cuda::timeline{}};
  ranges_begun.clear();
  ranges_ended = 0;
  {
    const auto epoch = run.epoch();
    const auto step = run.step();
    run.wait_for_input([] {});
  }
  CHECK(ranges_begun == std::vector<std::string>{"epoch", "step", "wait for input"});
  CHECK(ranges_ended == 3);
}

TEST_CASE("records keep coming while the host is always ahead of the device") {
  gv::recorder unseen{gv::cuda::timeline{timing::events}};
  const on_device gpu{unseen};
  gv::detail::cupti_feed feed;
  // On a new thread, whose buffers have not grown.
  std::thread([&] {
    const gv::cuda::event earlier;
    for (int i = 0; i < 400; ++i) {
      earlier.record(gpu.device.stream());
      CHECK(cudaMemsetAsync(gpu.memory.data(), 1, 1, gpu.device.stream()) == cudaSuccess);
      earlier.synchronize();
    }
  }).join();
  gv::detail::cupti_feed::flush(false);
  const std::size_t early = feed.take().spans.size();
  CHECK(early > 100);
  gpu.device.stream().synchronize();
  gv::detail::cupti_feed::flush(true);
  CHECK(early + feed.take().spans.size() == 400);
}

TEST_CASE("a launch's time outlasts a host that polls") {
  gv::recorder run;
  const on_device gpu{run};
  const auto before = gv::detail::now();
  gpu.fill(gpu.device.stream());
  cudaStreamCaptureStatus state{};
  for (int i = 0; i < 70'000; ++i) cudaStreamIsCapturing(gpu.device.stream(), &state);
  const std::vector<span> work = device_work(run);
  REQUIRE(work.size() == 1);
  CHECK(work[0].submitted >= before);
}

TEST_CASE("a graph's ids are believed once they follow its launches") {
  gv::detail::graph_launch_times launches;
  for (const gv::detail::timestamp time : {10, 20, 30, 40}) {
    launches.note(1, time);
    launches.note(2, time + 1);
  }
  // A node that runs only in some launches, and one whose ids are of no launch.
  for (const int time : {10, 30, 30, 40}) CHECK(launches.of(1, 7, 100, time) == time);
  for (const int time : {11, 21, 31, 41}) CHECK(launches.of(2, 7, 100, 5) == time);
  CHECK_FALSE(launches.lost_count());
  launches.of(2, 7, 100, 5);
  CHECK(launches.lost_count());
}

TEST_CASE("work is unseen if much of a wait has no record, and only after a suspect call") {
  using gv::detail::millisecond;
  const auto unseen = [](bool suspect, int steps, gv::detail::timestamp seen_of_ten) {
    gv::detail::unseen_work found;
    if (suspect) found.suspect("why");
    for (gv::detail::timestamp start = 0; start < steps * (20 * millisecond);
         start += 20 * millisecond) {
      found.expect({start, start + 10 * millisecond});
      found.explain({start, start + seen_of_ten * millisecond});
      found.reason(false);
    }
    return found.reason(true) != nullptr;
  };
  for (const int steps : {20, 40'000}) {
    CHECK(unseen(true, steps, 1));
    CHECK_FALSE(unseen(true, steps, 9));
    CHECK_FALSE(unseen(false, steps, 1));
  }
  CHECK_FALSE(unseen(true, 1, 1));
}
