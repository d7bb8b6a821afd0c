#pragma once

// What a cuDNN convolution computes, from its descriptors alone. It shares no code with the
// workload, so that a wrong stride, padding or mode gives wrong numbers.

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "stand_in.hpp"

namespace stand_in {

struct strided_tensor {
  std::vector<std::int64_t> size, stride;
  float* start;

  [[nodiscard]] float* row(std::int64_t n, std::int64_t c, std::int64_t h) const {
    return start + n * stride[0] + c * stride[1] + h * stride[2];
  }

  [[nodiscard]] float broadcast(std::int64_t n, std::int64_t c, std::int64_t h,
                                std::int64_t w) const {
    return row(n % size[0], c % size[1], h % size[2])[w % size[3] * stride[3]];
  }

  [[nodiscard]] buffer extent() const {
    const float* last = row(size[0] - 1, size[1] - 1, size[2] - 1) + (size[3] - 1) * stride[3];
    return {start, static_cast<std::size_t>(last + 1 - start) * sizeof(float)};
  }

  void scale(float factor) const {
    for (std::int64_t plane = 0; plane < size[0] * size[1]; ++plane) {
      for (std::int64_t h = 0; h < size[2]; ++h) {
        float* const values = row(plane / size[1], plane % size[1], h);
        for (std::int64_t w = 0; w < size[3] * stride[3]; w += stride[3]) {
          values[w] = factor == 0 ? 0 : factor * values[w];  // with beta 0, NaN does not matter
        }
      }
    }
  }
};

/// A pointwise operation on a convolution's result, in place: the sum with a tensor, whose
/// dimensions of 1 are broadcast, or without one ReLU.
struct described_pointwise {
  std::optional<strided_tensor> operand;

  void run(const strided_tensor& values) const {
    const auto& size = values.size;
    for (std::int64_t line = 0; line < size[0] * size[1] * size[2]; ++line) {
      const std::int64_t n = line / size[2] / size[1], c = line / size[2] % size[1],
                         h = line % size[2];
      for (std::int64_t w = 0; w < size[3]; ++w) {
        float& value = values.row(n, c, h)[w * values.stride[3]];
        value = operand ? value + operand->broadcast(n, c, h, w) : std::max(value, 0.0F);
      }
    }
  }
};

/// With stride and dilation 1, and no groups.
struct described_convolution {
  enum role { input, filter, output };

  std::array<strided_tensor, 3> tensors;
  role computed;
  float alpha, beta;
  std::vector<std::int64_t> padding;
  bool flipped;
  std::vector<described_pointwise> afterwards{};

  void run() const {
    tensors[computed].scale(beta);
    const auto& filters = tensors[filter].size;
    for (std::int64_t n = 0; n < tensors[input].size[0]; ++n) {
      for (std::int64_t pair = 0; pair < filters[0] * filters[1]; ++pair) {
        for (std::int64_t tap = 0; tap < filters[2] * filters[3]; ++tap) {
          add_tap(n, pair / filters[1], pair % filters[1], tap / filters[3], tap % filters[3]);
        }
      }
    }
    for (const described_pointwise& next : afterwards) next.run(tensors[computed]);
  }

 private:
  void add_tap(std::int64_t n, std::int64_t k, std::int64_t c, std::int64_t r,
               std::int64_t s) const {
    const auto& [x, w, y] = tensors;
    float& weight = w.row(k, c, r)[s * w.stride[3]];
    const std::int64_t down = (flipped ? w.size[2] - 1 - r : r) - padding[0];
    const std::int64_t across = (flipped ? w.size[3] - 1 - s : s) - padding[1];
    float sum = 0;
    for (auto p = std::max(0L, -down); p < std::min(y.size[2], x.size[2] - down); ++p) {
      float* const x_row = x.row(n, c, p + down);
      float* const y_row = y.row(n, k, p);
      for (auto q = std::max(0L, -across); q < std::min(y.size[3], x.size[3] - across); ++q) {
        float& from = x_row[(q + across) * x.stride[3]];
        float& to = y_row[q * y.stride[3]];
        if (computed == output) to += alpha * weight * from;
        if (computed == input) from += alpha * weight * to;
        if (computed == filter) sum += from * to;
      }
    }
    if (computed == filter) weight += alpha * sum;
  }
};

}  // namespace stand_in
