// Does the device compute what it should? A GPU is held to the host twin, and the twin itself to
// plain loops and to the kernels' own source.

#include <gpuvitals/workload/network.hpp>
#include <list>
#include <optional>

#include "../compare.hpp"
#include "../host/twin.hpp"
#include "../random.hpp"
#include "harness.hpp"

namespace gpuvitals::workload::detail {
namespace {

constexpr metric<> error_metric{"relative_error"};
constexpr double rounding = 1e-5;

/// A GPU's cuDNN may round to TF32, which keeps 10 bits.
double convolution_tolerance(device_kind kind) { return kind == device_kind::gpu ? 1e-2 : 1e-4; }

/// Arrays with the same contents on the host and on the device.
class mirror {
 public:
  explicit mirror(backend& device) : device_(device) {}

  /// Points both at a new array: noise, or for integers `whole` or else zeros.
  template <class Element>
  void add(Element*& on_host, Element*& on_device, std::size_t count,
           const std::vector<std::int32_t>& whole = {}) {
    using plain = std::remove_const_t<Element>;
    auto& values = std::get<std::list<std::vector<plain>>>(hosts_).emplace_back(count);
    if constexpr (std::is_same_v<plain, float>) {
      for (float& value : values) value = random_();
    } else if constexpr (std::is_const_v<Element>) {
      values = whole;
    }
    plain* const copy = devices_.emplace_back(device_.pool().allocate(count * sizeof(plain)))
                            .template data<plain>();
    device_.upload({copy, values.data(), count * sizeof(plain)});
    device_.synchronize();
    on_host = values.data();
    on_device = copy;
  }

  template <class Element>
  double error_of(const Element* on_device, const Element* on_host, std::size_t count) {
    std::vector<Element> found(count);
    device_.download({found.data(), on_device, count * sizeof(Element)});
    device_.synchronize();
    return relative_error(std::vector<float>(found.begin(), found.end()),
                          std::vector<float>(on_host, on_host + count));
  }

 private:
  backend& device_;
  random_numbers random_{1};
  std::tuple<std::list<std::vector<float>>, std::list<std::vector<std::int32_t>>> hosts_;
  std::vector<memory_pool::buffer> devices_;
};

/// Runs a kernel on the device and on the host. `whole` is its integer input, if it has one.
template <class Kernel>
double kernel_error(device_kind kind, Kernel on_host, const std::vector<std::int32_t>& whole) {
  const test_device under_test{kind};
  mirror arrays{under_test.device};
  Kernel on_device = on_host;
  std::vector<const void*> device_arrays;
  on_host.buffers([&](auto*& array, int count) {
    auto* copy = array;
    arrays.add(array, copy, static_cast<std::size_t>(count), whole);
    device_arrays.push_back(copy);
  });
  auto next = device_arrays.begin();
  on_device.buffers([&]<class Element>(Element*& array, int /*count*/) {
    array = static_cast<Element*>(const_cast<void*>(*next++));
  });

  under_test.device.launch(on_device);
  if (kind == device_kind::host) {
    for (int thread = 0; thread < on_host.threads(); ++thread) on_host(thread);
  } else {
    usable_twins().front().run(on_host);
  }

  double worst = 0;
  next = device_arrays.begin();
  on_host.buffers([&]<class Element>(Element* array, int count) {
    worst = std::max(worst, arrays.error_of(static_cast<const Element*>(*next++), array,
                                            static_cast<std::size_t>(count)));
  });
  return worst;
}

template <class Kernel>
void check_kernel(harness& tests, std::initializer_list<Kernel> jobs,
                  const std::vector<std::int32_t>& whole = {}) {
  tests.run(Kernel::name, [&](result& out) {
    double worst = 0;
    for (const Kernel& job : jobs) worst = std::max(worst, kernel_error(tests.kind(), job, whole));
    report(out, error_metric, worst,
           tests.kind() == device_kind::host ? "kernel source" : "host twin", rounding);
  });
}

std::vector<std::int32_t> some_winners(const pooling_shape& shape) {
  std::vector<float> activations(static_cast<std::size_t>(shape.input_count()));
  std::ranges::generate(activations, random_numbers{2});
  std::vector<float> pooled(static_cast<std::size_t>(shape.output_count()));
  std::vector<std::int32_t> winners(pooled.size());
  usable_twins().front().pool({shape, activations.data(), pooled.data(), winners.data()});
  return winners;
}

void check_kernels(harness& tests) {
  const pooling_shape ragged{12, 11, 14, 2, 3};
  const pooling_shape deep{3, 11, 14, 2, 3, 5};
  check_kernel(tests, {relu_pool{ragged, {}, {}, {}}, relu_pool{{9, 16, 16, 4, 4}, {}, {}, {}},
                       relu_pool{deep, {}, {}, {}}});
  check_kernel(tests, {relu_pool_gradient{ragged, {}, {}, {}}}, some_winners(ragged));
  check_kernel(tests, {window_gradient{{deep, {}, {}, {}}}}, some_winners(deep));
  check_kernel(tests, {transpose{7, 3, 50, {}, {}}});

  const auto product = [](transposed stored) {
    return matrix_product{stored, 13, 10, 300, 128, {}, {}, {}};
  };
  check_kernel(
      tests, {product(transposed::neither), product(transposed::left), product(transposed::right)});
  check_kernel(tests, {sum_rows{7, 300, {}, {}}});
  check_kernel(tests, {softmax_loss{5, 10, {}, {}, {}}}, {3, 0, 9, 3, 7});
  check_kernel(tests, {sgd_update{1000, 0.5F, {}, {}}});
}

/// Nothing for a fusion that cuDNN has no algorithm for.
std::optional<double> convolution_error(device_kind kind, pass computes,
                                        const convolution_shape& shape) {
  const test_device under_test{kind};
  backend& device = under_test.device;
  if (computes == pass::fused && !device.can_convolve(computes, shape)) return std::nullopt;
  mirror arrays{device};
  convolution on_host{computes, shape, {}, {}, {}};
  convolution on_device = on_host;
  arrays.add(on_host.input, on_device.input, shape.input_count());
  arrays.add(on_host.filter, on_device.filter, shape.filter_count());
  arrays.add(on_host.output, on_device.output, shape.output_count());
  if (computes == pass::fused) {
    arrays.add(on_host.bias, on_device.bias, static_cast<std::size_t>(shape.filters));
    on_host.computes = pass::forward;
  }

  const auto workspace = device.pool().allocate(device.workspace_size(computes, shape));
  device.convolve(on_device, workspace.data());
  if (kind == device_kind::host) {
    convolve_with_plain_loops(on_host, on_host.result_count());
  } else {
    std::vector<float> patches(host_twin::workspace_size(shape) / sizeof(float));
    usable_twins().front().convolve(on_host, patches.data());
  }
  for (std::size_t i = 0; computes == pass::fused && i < shape.output_count(); ++i) {
    const std::size_t filter = i / shape.plane() % static_cast<std::size_t>(shape.filters);
    on_host.output[i] = std::max(on_host.output[i] + on_host.bias[filter], 0.0F);
  }
  return arrays.error_of(on_device.result(), on_host.result(), on_host.result_count());
}

void check_convolution(harness& tests, const std::string& name, pass computes) {
  tests.run("convolution_" + name, [&](result& out) {
    std::vector<convolution_shape> shapes{{3, 5, 9, 14, 7}, {2, 8, 16, 16, 16}};
    // cuDNN chooses other algorithms at the sizes that a GPU trains.
    if (tests.kind() == device_kind::gpu) {
      shapes.insert(shapes.end(), {{32, 3, 32, 32, 128}, {32, 128, 16, 16, 256}});
    }
    std::optional<double> worst;
    for (const convolution_shape& shape : shapes) {
      worst = std::max(worst, convolution_error(tests.kind(), computes, shape));
    }
    if (!worst) throw skipped("cuDNN has no algorithm for it on this GPU");
    report(out, error_metric, *worst,
           tests.kind() == device_kind::host ? "plain loops" : "host twin",
           convolution_tolerance(tests.kind()));
  });
}

/// The losses of steps that are all queued before the first wait, each with a batch of its own.
std::vector<float> train(device_kind kind, int pieces, step_tuning tuning = {}) {
  constexpr std::size_t steps = 8;
  constexpr std::size_t batch = 4;
  constexpr std::size_t batch_values = batch * 3 * 12 * 12;
  recorder run;
  const auto opened = open_engine(run, kind == device_kind::host ? "host" : "cuda", 0,
                                  {.takes = reserve::fixed, .limit = bytes{128U << 20U}});
  network net{*opened,
              {.batch = batch,
               .height = 12,
               .width = 12,
               .filters = 8,
               .fallback_pieces = pieces,
               .tuning = tuning}};
  std::vector<memory_pool::buffer> all_the_room;
  for (std::size_t size = 1U << 27U; pieces > 0 && size > 0; size /= 2) {
    if (auto taken = opened->pool().try_allocate(size)) all_the_room.push_back(std::move(taken));
  }

  auto* const images =
      reinterpret_cast<float*>(opened->staging(steps * batch_values * sizeof(float)).data());
  auto* const labels =
      reinterpret_cast<std::int32_t*>(opened->staging(steps * batch * sizeof(std::int32_t)).data());
  std::generate_n(images, steps * batch_values, random_numbers{3});
  for (std::size_t i = 0; i < steps * batch; ++i) labels[i] = static_cast<int>(i * i % 7);
  for (std::size_t i = 0; i < steps; ++i) net.step(images + i * batch_values, labels + i * batch);
  return net.take_losses();
}

void check_training(harness& tests, const std::string& name, int pieces, step_tuning tuning = {}) {
  tests.run(name, [&](result& out) {
    constexpr int every_piece = 1000;
    const double found =
        relative_error(train(tests.kind(), pieces, tuning), train(device_kind::host, every_piece));
    report(out, error_metric, found, "plain loops", convolution_tolerance(tests.kind()));
  });
}

}  // namespace

void check_arithmetic(harness& tests) {
  check_kernels(tests);
  check_convolution(tests, "forward", pass::forward);
  check_convolution(tests, "data_gradient", pass::data_gradient);
  check_convolution(tests, "filter_gradient", pass::filter_gradient);
  check_training(tests, "training", 0);
  check_training(tests, "soft_placement", 2);
  if (tests.kind() == device_kind::host) return;
  check_convolution(tests, "fused", pass::fused);
  check_training(tests, "training_graph", 0, {.graph = true});
  check_training(tests, "training_tuned", 0,
                 {.graph = true, .fusion = true, .channels_last = true});
}

}  // namespace gpuvitals::workload::detail
