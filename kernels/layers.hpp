#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "backend.hpp"

namespace gpuvitals::workload::detail {

/// An array in a device's pool.
template <class Element>
class device_array {
 public:
  device_array(backend& device, std::integral auto count)
      : count_(static_cast<std::size_t>(count)), memory_(device.pool().allocate(size())) {}

  [[nodiscard]] Element* data() const { return memory_.data<Element>(); }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t size() const { return count_ * sizeof(Element); }

 private:
  std::size_t count_;
  memory_pool::buffer memory_;
};

/// Where a batch lands. There are two, so that one fills while the other is in use.
struct input_slot {
  input_slot(backend& device, const convolution_shape& shape)
      : images(device, shape.input_count()), labels(device, shape.batch) {}

  device_array<float> images;
  device_array<std::int32_t> labels;
  backend::marker free_at = 0;
  std::function<void()> graph;  // a step on this slot, once it has been captured
};

/// A layer's weights, as outputs x fan_in.
struct parameters {
  /// On the device `channels` inputs lie side by side, which is 1 unless the channels are last.
  parameters(backend& device, int outputs, int inputs, int channels)
      : fan_in(inputs),
        depth(channels),
        values(device, outputs * inputs),
        gradient(device, outputs * inputs) {}

  /// Reorders all of the layer's weights from NCHW to the device's layout, and back.
  void to_device_order(float* weights) const { transpose_each(depth, weights); }
  void from_device_order(float* weights) const { transpose_each(fan_in / depth, weights); }

  [[nodiscard]] kernel update(float rate) const {
    return sgd_update{static_cast<int>(values.count()), rate, gradient.data(), values.data()};
  }

  int fan_in, depth;
  device_array<float> values, gradient;

 private:
  void transpose_each(int rows, float* weights) const {
    if (depth == 1) return;
    const std::vector<float> before(weights, weights + values.count());
    const transpose job{static_cast<int>(before.size()) / fan_in, rows, fan_in / rows,
                        before.data(), weights};
    for (int thread = 0; thread < job.threads(); ++thread) job(thread);
  }
};

inline pooling_shape pooling_after(const convolution_shape& of, int window_height,
                                   int window_width) {
  const int depth = of.channels_last ? of.filters : 1;
  return {of.batch * of.filters / depth, of.height, of.width, window_height, window_width, depth};
}

/// Convolution, ReLU and max pooling.
struct convolution_layer {
  convolution_layer(backend& device, const convolution_shape& of, int window_height,
                    int window_width, bool fusion)
      : shape(of),
        pooling(pooling_after(of, window_height, window_width)),
        weights(device, of.filters, of.channels * convolution_shape::taps,
                of.channels_last ? of.channels : 1),
        convolved(device, of.output_count()),
        output(device, pooling.output_count()),
        winners(device, pooling.output_count()) {
    if (!fusion || !device.can_convolve(pass::fused, of)) return;
    const std::vector<float> zeros(bias.emplace(device, of.filters).count());
    device.upload({bias->data(), zeros.data(), bias->size()});
    device.synchronize();
  }

  [[nodiscard]] pass forward() const { return bias ? pass::fused : pass::forward; }

  [[nodiscard]] convolution over(pass computes, float* input) const {
    const auto& filter = computes == pass::filter_gradient ? weights.gradient : weights.values;
    return {computes, shape, input, filter.data(), convolved.data(), bias ? bias->data() : nullptr};
  }

  [[nodiscard]] kernel pool() const {
    return relu_pool{pooling, convolved.data(), output.data(), winners.data()};
  }

  [[nodiscard]] kernel unpool() const {
    const relu_pool_gradient job{pooling, output.data(), winners.data(), convolved.data()};
    return shape.channels_last ? kernel{window_gradient{job}} : kernel{job};
  }

  convolution_shape shape;
  pooling_shape pooling;
  parameters weights;
  device_array<float> convolved, output;  // the backward pass replaces each by its gradient
  device_array<std::int32_t> winners;
  // Zeros, if the layer is fused. The net has no biases, but cuDNN's precompiled fusion needs one.
  std::optional<device_array<float>> bias;
};

/// The dense layer and its loss.
class classifier {
 public:
  classifier(backend& device, int batch, int features, int depth, int classes)
      : weights(device, classes, features, depth),
        loss(device, 1),
        batch_(batch),
        features_(features),
        classes_(classes),
        partial_scores_(device, divide_up(features, part) * batch * classes),
        scores_(device, batch * classes),
        sample_losses_(device, batch) {}

  void compute_loss(backend& device, const float* features, const std::int32_t* labels) const {
    float* const scores = scores_.data();
    const matrix_product forward{
        transposed::right,     batch_, classes_, features_, part, features, weights.values.data(),
        partial_scores_.data()};
    device.launch(forward);
    device.launch(sum_rows{forward.parts(), batch_ * classes_, forward.products, scores});
    device.launch(softmax_loss{batch_, classes_, labels, scores, sample_losses_.data()});
    device.launch(sum_rows{batch_, 1, sample_losses_.data(), loss.data()});
  }

  /// After the loss: computes the weights' gradient, and replaces `features` by their gradient.
  void compute_gradients(backend& device, float* features) const {
    float* const scores = scores_.data();
    device.launch(matrix_product{transposed::left, classes_, features_, batch_, batch_, scores,
                                 features, weights.gradient.data()});
    device.launch(matrix_product{transposed::neither, batch_, features_, classes_, classes_, scores,
                                 weights.values.data(), features});
  }

  parameters weights;
  device_array<float> loss;

 private:
  static constexpr int part = 128;

  int batch_, features_, classes_;
  device_array<float> partial_scores_, scores_, sample_losses_;
};

}  // namespace gpuvitals::workload::detail
