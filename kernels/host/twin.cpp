// Compiled once for each instruction set, with GPUVITALS_TWIN naming it and Eigen's namespace
// renamed. The linker keeps one copy of an inline function for the whole program, so any other
// that is emitted here could bring these instructions to a processor without them. A test checks.

#include "twin.hpp"

#include <Eigen/Core>
#include <cstring>

namespace gpuvitals::workload::detail {
namespace {

using matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using view = Eigen::Map<matrix>;
using operand = Eigen::Map<const matrix, Eigen::Unaligned, Eigen::OuterStride<>>;
using index = Eigen::Index;

constexpr int side = convolution_shape::side;
constexpr int taps = convolution_shape::taps;

/// What one tap of the filter sees of a plane: the plane shifted, less the padding.
struct shifted_plane {
  shifted_plane(const convolution_shape& shape, int tap)
      : width(shape.width),
        size(shape.height * width),
        sideways(tap % side - 1),
        shift((tap / side - 1) * width + sideways),
        begin(shift < 0 ? -shift : 0),
        end(shift > 0 ? size - shift : size) {}

  /// A sideways shift wraps one column round from the neighbouring row.
  void clear_wrapped_column(float* patch) const {
    if (sideways == 0) return;
    for (index i = sideways < 0 ? 0 : width - 1; i < size; i += width) patch[i] = 0;
  }

  index width, size, sideways, shift, begin, end;
};

void clear(float* values, index count) {
  std::memset(values, 0, static_cast<std::size_t>(count) * sizeof(float));
}

/// im2col: a row for each channel and tap.
void gather_patches(const convolution_shape& shape, const float* image, float* patches) {
  for (int row = 0; row < shape.channels * taps; ++row) {
    const shifted_plane seen{shape, row % taps};
    const float* const plane = image + row / taps * seen.size;
    float* __restrict const patch = patches + row * seen.size;
    clear(patch, seen.begin);
    for (index i = seen.begin; i < seen.end; ++i) patch[i] = plane[i + seen.shift];
    clear(patch + seen.end, seen.size - seen.end);
    seen.clear_wrapped_column(patch);
  }
}

/// col2im.
void scatter_patches(const convolution_shape& shape, float* patches, float* image) {
  clear(image, index{shape.channels} * shape.height * shape.width);
  for (int row = 0; row < shape.channels * taps; ++row) {
    const shifted_plane seen{shape, row % taps};
    float* const plane = image + row / taps * seen.size;
    float* __restrict const patch = patches + row * seen.size;
    seen.clear_wrapped_column(patch);
    for (index i = seen.begin; i < seen.end; ++i) plane[i + seen.shift] += patch[i];
  }
}

operand read(const float* values, index rows, index columns, index stride = 0) {
  return {values, rows, columns, Eigen::OuterStride<>(stride == 0 ? columns : stride)};
}

/// Every product goes through here, since each further kind of expression is slow to compile.
void add_product(view sum, const operand& left, const operand& right, transposed stored) {
  if (stored == transposed::left) {
    sum.noalias() += left.transpose() * right;
  } else if (stored == transposed::right) {
    sum.noalias() += left * right.transpose();
  } else {
    sum.noalias() += left * right;
  }
}

view cleared(float* values, index rows, index columns) {
  clear(values, rows * columns);
  return {values, rows, columns};
}

// One image at a time, so that its patches stay in the cache.
void convolve(const convolution& job, float* workspace) {
  const convolution_shape& shape = job.shape;
  const index plane = index{shape.height} * shape.width, depth = index{shape.channels} * taps;
  const operand patches = read(workspace, depth, plane);
  const operand filter = read(job.filter, shape.filters, depth);
  if (job.computes == pass::filter_gradient) clear(job.filter, filter.size());
  for (index n = 0; n < shape.batch; ++n) {
    float* const image = job.input + n * shape.channels * plane;
    float* const result = job.output + n * shape.filters * plane;
    const operand output = read(result, shape.filters, plane);
    if (job.computes == pass::data_gradient) {
      add_product(cleared(workspace, depth, plane), filter, output, transposed::left);
      scatter_patches(shape, workspace, image);
      continue;
    }
    gather_patches(shape, image, workspace);
    if (job.computes == pass::forward) {
      add_product(cleared(result, shape.filters, plane), filter, patches, transposed::neither);
    } else {
      add_product({job.filter, shape.filters, depth}, output, patches, transposed::right);
    }
  }
}

void multiply(const matrix_product& job) {
  float* next = job.products;
  for (index first = 0; first < job.depth; first += job.part) {
    const index depth = smaller(job.part, job.depth - static_cast<int>(first));
    const operand left = job.stored == transposed::left
                             ? read(job.left + first * job.rows, depth, job.rows)
                             : read(job.left + first, job.rows, depth, job.depth);
    const operand right = job.stored == transposed::right
                              ? read(job.right + first, job.columns, depth, job.depth)
                              : read(job.right + first * job.columns, depth, job.columns);
    add_product(cleared(next, job.rows, job.columns), left, right, job.stored);
    next += index{job.rows} * job.columns;
  }
}

/// Pools a row of whole windows whose size the compiler knows, which lets it use vectors.
template <int Side>
void pool_row(const float* input, int first, int width, float* __restrict output,
              std::int32_t* __restrict winners) {
  for (int cell = 0; cell < width / Side; ++cell) {
    float best = 0;
    int winner = -1;
#pragma GCC unroll 16
    for (int i = 0; i < Side * Side; ++i) {
      const int at = first + i / Side * width + cell * Side + i % Side;
      const int wins = -static_cast<int>(input[at] > best);  // a mask: a branch would mispredict
      winner = (at & wins) | (winner & ~wins);
      best = input[at] > best ? input[at] : best;
    }
    output[cell] = best;
    winners[cell] = winner;
  }
}

template <int Side>
bool pool_whole_windows(const relu_pool& job) {
  const pooling_shape& shape = job.shape;
  if (shape.depth != 1) return false;
  if (shape.window_height != Side || shape.window_width != Side) return false;
  if (shape.height % Side != 0 || shape.width % Side != 0) return false;
  for (int row = 0; row < shape.planes * shape.rows(); ++row) {
    const int cell = row * shape.columns();
    pool_row<Side>(job.input, row * Side * shape.width, shape.width, job.output + cell,
                   job.winners + cell);
  }
  return true;
}

void pool(const relu_pool& job) {
  if (pool_whole_windows<2>(job) || pool_whole_windows<4>(job)) return;
  for (int cell = 0; cell < job.threads(); ++cell) job(cell);
}

void unpool(const relu_pool_gradient& job) {
  clear(job.input_gradient, job.shape.input_count());
  const int cells = job.shape.output_count();
  float unused = 0;
  for (int cell = 0; cell < cells; ++cell) {
    const int winner = job.winners[cell];
    *(winner < 0 ? &unused : job.input_gradient + winner) = job.output_gradient[cell];
  }
}

}  // namespace

const host_twin GPUVITALS_TWIN{GPUVITALS_TWIN_NAME, convolve, multiply, pool, unpool};

}  // namespace gpuvitals::workload::detail
