#pragma once

// Our own kernels. Each is a value whose call operator is the work of one GPU thread, with no
// barrier or shared memory, so that the very same source also runs on a CPU.
// `buffers` shows a visitor each array with the number of elements that the kernel may touch.

#include <cmath>
#include <cstdint>
#include <gpuvitals/detail/os/clock.hpp>
#include <variant>

#ifdef __CUDACC__
#define GPUVITALS_ON_BOTH __host__ __device__
#else
#define GPUVITALS_ON_BOTH
#endif

namespace gpuvitals::workload::detail {

GPUVITALS_ON_BOTH constexpr int divide_up(int count, int unit) { return (count - 1) / unit + 1; }
GPUVITALS_ON_BOTH constexpr int smaller(int a, int b) { return a < b ? a : b; }

/// The elements of one window: rows x columns, from the index `first`.
struct pooling_window {
  int first, rows, columns;
};

/// Windows that tile each plane. Those at the far edges may be cut short.
struct pooling_shape {
  int planes, height, width, window_height, window_width;
  int depth = 1;  ///< the channels of a pixel, where they lie side by side. Each is pooled alone.

  [[nodiscard]] GPUVITALS_ON_BOTH int rows() const { return divide_up(height, window_height); }
  [[nodiscard]] GPUVITALS_ON_BOTH int columns() const { return divide_up(width, window_width); }
  [[nodiscard]] int input_count() const { return planes * height * width * depth; }
  [[nodiscard]] int output_count() const { return planes * rows() * columns() * depth; }

  [[nodiscard]] GPUVITALS_ON_BOTH pooling_window window_of(int cell) const {
    const int pixel = cell / depth;
    const int line = pixel / columns();
    const int top = line % rows() * window_height;
    const int left = pixel % columns() * window_width;
    return {((line / rows() * height + top) * width + left) * depth + cell % depth,
            smaller(window_height, height - top), smaller(window_width, width - left)};
  }

  [[nodiscard]] GPUVITALS_ON_BOTH int index(pooling_window in, int row, int column) const {
    return in.first + (row * width + column) * depth;
  }
};

/// ReLU, then max pooling. `winners` gets the index in `input` of each window's first maximum, or
/// -1 where nothing is positive.
struct relu_pool {
  static constexpr const char* name = "relu_pool";
  pooling_shape shape;
  const float* input;
  float* output;
  std::int32_t* winners;

  [[nodiscard]] int threads() const { return shape.output_count(); }

  void buffers(auto visit) {
    visit(input, shape.input_count());
    visit(output, shape.output_count());
    visit(winners, shape.output_count());
  }

  GPUVITALS_ON_BOTH void operator()(int cell) const {
    const pooling_window window = shape.window_of(cell);
    float best = 0;
    int winner = -1;
    for (int row = 0; row < window.rows; ++row) {
      for (int column = 0; column < window.columns; ++column) {
        const int index = shape.index(window, row, column);
        if (input[index] > best) {
          best = input[index];
          winner = index;
        }
      }
    }
    output[cell] = best;
    winners[cell] = winner;
  }
};

/// A thread for each element, so that neighbours write side by side. Only for a depth of 1.
struct relu_pool_gradient {
  static constexpr const char* name = "relu_pool_gradient";
  pooling_shape shape;
  const float* output_gradient;
  const std::int32_t* winners;
  float* input_gradient;

  [[nodiscard]] int threads() const { return shape.input_count(); }

  void buffers(auto visit) {
    visit(output_gradient, shape.output_count());
    visit(winners, shape.output_count());
    visit(input_gradient, shape.input_count());
  }

  GPUVITALS_ON_BOTH void operator()(int index) const {
    const int line = index / shape.width;
    const int row = line / shape.height * shape.rows() + line % shape.height / shape.window_height;
    const int cell = row * shape.columns() + index % shape.width / shape.window_width;
    input_gradient[index] = winners[cell] == index ? output_gradient[cell] : 0.0F;
  }
};

/// The same gradient with a thread for each window, which takes far fewer divisions. Neighbours
/// write side by side where the channels are last.
struct window_gradient : relu_pool_gradient {
  static constexpr const char* name = "window_gradient";

  [[nodiscard]] int threads() const { return shape.output_count(); }

  GPUVITALS_ON_BOTH void operator()(int cell) const {
    const pooling_window window = shape.window_of(cell);
    const int winner = winners[cell];
    const float gradient = output_gradient[cell];
    for (int row = 0; row < window.rows; ++row) {
      for (int column = 0; column < window.columns; ++column) {
        const int index = shape.index(window, row, column);
        input_gradient[index] = index == winner ? gradient : 0.0F;
      }
    }
  }
};

/// Transposes each of `count` row-major matrices of rows x columns.
struct transpose {
  static constexpr const char* name = "transpose";
  int count, rows, columns;
  const float* input;
  float* output;

  [[nodiscard]] int threads() const { return count * rows * columns; }

  void buffers(auto visit) {
    visit(input, threads());
    visit(output, threads());
  }

  GPUVITALS_ON_BOTH void operator()(int index) const {
    const int line = index / rows;
    output[index] = input[(line / columns * rows + index % rows) * columns + line % columns];
  }
};

/// Which factor of a product is stored transposed.
enum class transposed { neither, left, right };

/// Row-major left (rows x depth) times right (depth x columns). Each `part` of the depth gives a
/// matrix of its own, to be added up by `sum_rows`: a deep, small product needs the extra threads.
struct matrix_product {
  static constexpr const char* name = "matrix_product";
  transposed stored;
  int rows, columns, depth, part;
  const float* left;
  const float* right;
  float* products;

  [[nodiscard]] int parts() const { return divide_up(depth, part); }
  [[nodiscard]] int threads() const { return parts() * rows * columns; }

  void buffers(auto visit) {
    visit(left, rows * depth);
    visit(right, depth * columns);
    visit(products, threads());
  }

  GPUVITALS_ON_BOTH void operator()(int index) const {
    const int column = index % columns;
    const int row = index / columns % rows;
    const int first = index / columns / rows * part;
    float sum = 0;
    for (int k = first; k < smaller(first + part, depth); ++k) {
      sum += left[stored == transposed::left ? k * rows + row : row * depth + k] *
             right[stored == transposed::right ? column * depth + k : k * columns + column];
    }
    products[index] = sum;
  }
};

struct sum_rows {
  static constexpr const char* name = "sum_rows";
  int rows, columns;
  const float* matrix;
  float* sums;

  [[nodiscard]] int threads() const { return columns; }

  void buffers(auto visit) {
    visit(matrix, rows * columns);
    visit(sums, columns);
  }

  GPUVITALS_ON_BOTH void operator()(int column) const {
    float sum = 0;
    for (int row = 0; row < rows; ++row) sum += matrix[row * columns + column];
    sums[column] = sum;
  }
};

/// Each sample's share of the mean cross-entropy. The scores are replaced by their gradient.
struct softmax_loss {
  static constexpr const char* name = "softmax_loss";
  int batch, classes;
  const std::int32_t* labels;
  float* scores;
  float* losses;

  [[nodiscard]] int threads() const { return batch; }

  void buffers(auto visit) {
    visit(labels, batch);
    visit(scores, batch * classes);
    visit(losses, batch);
  }

  GPUVITALS_ON_BOTH void operator()(int sample) const {
    float* const score = scores + sample * classes;
    const int label = labels[sample];
    const float share = 1.0F / static_cast<float>(batch);
    float highest = score[0];
    for (int c = 1; c < classes; ++c) highest = fmaxf(highest, score[c]);
    float total = 0;
    for (int c = 0; c < classes; ++c) total += expf(score[c] - highest);
    for (int c = 0; c < classes; ++c) {
      const float margin = score[c] - highest;
      if (c == label) losses[sample] = (logf(total) - margin) * share;
      // Without the floor a confident net makes subnormal gradients, which slow a CPU down.
      const float probability = expf(fmaxf(margin, -40.0F)) / total;
      score[c] = (probability - (c == label ? 1.0F : 0.0F)) * share;
    }
  }
};

struct sgd_update {
  static constexpr const char* name = "sgd_update";
  int count;
  float rate;
  const float* gradient;
  float* weights;

  [[nodiscard]] int threads() const { return count; }

  void buffers(auto visit) {
    visit(gradient, count);
    visit(weights, count);
  }

  GPUVITALS_ON_BOTH void operator()(int index) const { weights[index] -= rate * gradient[index]; }
};

/// A load of known length, for the self-test. Times are nanoseconds on the device's own clock.
struct spin {
  static constexpr const char* name = "spin";
  std::int64_t duration;
  std::int64_t* ended;

  [[nodiscard]] static int threads() { return 1; }

  void buffers(auto visit) { visit(ended, 1); }

  GPUVITALS_ON_BOTH void operator()(int /*thread*/) const {
    std::int64_t time = clock();
    for (const std::int64_t end = time + duration; time < end;) time = clock();
    *ended = time;
  }

  GPUVITALS_ON_BOTH static std::int64_t clock() {
#ifdef __CUDA_ARCH__
    std::int64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
#else
    return gpuvitals::detail::now();
#endif
  }
};

using kernel = std::variant<relu_pool, relu_pool_gradient, window_gradient, transpose,
                            matrix_product, sum_rows, softmax_loss, sgd_update, spin>;

}  // namespace gpuvitals::workload::detail
