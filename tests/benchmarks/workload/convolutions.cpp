// The three passes of the net's second convolution: on a GPU if there is one, else on the host
// device. The time is the device's own.

#include <array>
#include <gpuvitals/adapters/benchmark.hpp>

#include "../../../kernels/layers.hpp"
#include "../../../kernels/random.hpp"

namespace {

namespace gv = gpuvitals;
using namespace gv::literals;
using namespace gv::workload::detail;

const char* device_name() { return gv::workload::device_count("cuda") > 0 ? "cuda" : "host"; }

device_array<float> noise(backend& device, std::size_t count) {
  std::vector<float> values(count);
  std::ranges::generate(values, random_numbers{count});
  device_array<float> array{device, count};
  device.upload({array.data(), values.data(), array.size()});
  device.synchronize();
  return array;
}

void convolve(benchmark::State& state, pass computes) try {
  const auto filters = static_cast<int>(state.range(0));
  const convolution_shape shape{32, filters, 16, 16, 2 * filters};
  gv::recorder run;
  const auto opened = gv::workload::open_engine(run, device_name());
  backend& device = backend::of(*opened);
  const auto input = noise(device, shape.input_count());
  const auto filter = noise(device, shape.filter_count());
  const auto output = noise(device, shape.output_count());
  const auto workspace = device.pool().allocate(device.workspace_size(computes, shape));
  const convolution job{computes, shape, input.data(), filter.data(), output.data()};
  device.convolve(job, workspace.data());  // loads the kernel
  device.synchronize();

  std::array<backend::marker, 64> in_flight{};
  for (std::size_t turn = 0; [[maybe_unused]] auto iteration : state) {
    const auto step = run.step(shape.batch);
    backend::marker& oldest = in_flight[turn++ % in_flight.size()];
    device.wait(oldest);
    device.convolve(job, workspace.data());
    oldest = device.mark();
  }
  gv::judge(state, run, gv::utilization >= 80_pct);
  state.counters["flops"] = {2 * static_cast<double>(shape.work()),
                             benchmark::Counter::kIsIterationInvariantRate};
} catch (const gv::error& problem) {
  state.SkipWithError(problem.what());
}

void sizes(benchmark::internal::Benchmark* family) {
  const bool on_host = std::string_view(device_name()) == "host";
  family->ArgName("filters")->Arg(on_host ? 8 : 128)->Arg(on_host ? 32 : 512);
  family->UseManualTime()->Unit(benchmark::kMicrosecond);
}

}  // namespace

// Not from static initializers: CUDA must not be called before `main`.
int main(int argc, char** argv) {
  for (const auto& [name, computes] : {std::pair{"convolution/forward", pass::forward},
                                       {"convolution/data_gradient", pass::data_gradient},
                                       {"convolution/filter_gradient", pass::filter_gradient}}) {
    sizes(benchmark::RegisterBenchmark(name, convolve, computes));
  }
  return gv::run_benchmarks(argc, argv);
}
