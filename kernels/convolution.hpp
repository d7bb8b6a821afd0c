#pragma once

#include <compare>
#include <cstddef>

namespace gpuvitals::workload::detail {

/// Which of a convolution's three tensors is computed from the other two. `fused` is the forward
/// pass, then a bias and ReLU.
enum class pass { forward, data_gradient, filter_gradient, fused };

/// A 3x3 cross-correlation with stride 1, padded to keep the image's size. Tensors are dense.
struct convolution_shape {
  static constexpr int side = 3;
  static constexpr int taps = side * side;

  int batch, channels, height, width, filters;
  bool channels_last = false;  ///< NHWC, and not NCHW

  auto operator<=>(const convolution_shape&) const = default;

  [[nodiscard]] std::size_t plane() const { return product(height, width); }
  [[nodiscard]] std::size_t input_count() const { return product(batch, channels) * plane(); }
  [[nodiscard]] std::size_t filter_count() const { return product(filters, channels) * taps; }
  [[nodiscard]] std::size_t output_count() const { return product(batch, filters) * plane(); }

  /// The multiplications of any one pass.
  [[nodiscard]] std::size_t work() const { return output_count() * product(channels, taps); }

 private:
  static std::size_t product(int a, int b) {
    return static_cast<std::size_t>(a) * static_cast<std::size_t>(b);
  }
};

/// One pass over its tensors. In the gradient passes `output` is the output's gradient, and the
/// tensor that the pass names receives its gradient.
struct convolution {
  pass computes;
  convolution_shape shape;
  float* input;
  float* filter;
  float* output;
  float* bias = nullptr;  ///< one for each filter, in the fused pass

  [[nodiscard]] float* result() const {
    if (computes == pass::forward || computes == pass::fused) return output;
    return computes == pass::data_gradient ? input : filter;
  }

  [[nodiscard]] std::size_t result_count() const {
    if (computes == pass::forward || computes == pass::fused) return shape.output_count();
    return computes == pass::data_gradient ? shape.input_count() : shape.filter_count();
  }
};

/// Computes the first `count` elements of the result, straight from the definition. Only for
/// NCHW, and not for the fused pass.
void convolve_with_plain_loops(const convolution& job, std::size_t count);

}  // namespace gpuvitals::workload::detail
