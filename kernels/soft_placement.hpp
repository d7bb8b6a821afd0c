#pragma once

#include <algorithm>
#include <vector>

#include "backend.hpp"

namespace gpuvitals::workload::detail {

inline constexpr std::size_t piece_work = 1U << 20U;

/// The leading images and filters that the first `count` elements of the result depend on. Copies
/// count as device work, so whole tensors would hide how idle a large GPU has become.
inline convolution_shape part_needed(const convolution& job, int count) {
  convolution_shape part = job.shape;
  const int planes = divide_up(count, part.height * part.width);
  if (job.computes == pass::forward) {
    part.batch = divide_up(planes, part.filters);
    part.filters = std::min(part.filters, planes);
  } else if (job.computes == pass::data_gradient) {
    part.batch = divide_up(planes, part.channels);
  }
  return part;
}

/// How many pieces of about a million multiplications make up one pass.
inline int fallback_pieces(const convolution_shape& shape) {
  return static_cast<int>((shape.work() - 1) / piece_work + 1);
}

/// Computes the first `pieces` of the result on the calling thread while the device waits, as a
/// framework does with an operation that it could not place. The device computes the rest.
inline void convolve_softly(backend& device, const convolution& job, int pieces, void* workspace) {
  const auto all = static_cast<std::size_t>(fallback_pieces(job.shape));
  const std::size_t count = (job.result_count() * static_cast<std::size_t>(pieces) - 1) / all + 1;
  const convolution_shape part = part_needed(job, static_cast<int>(count));
  std::vector<float> input(part.input_count());
  std::vector<float> filter(part.filter_count());
  std::vector<float> output(part.output_count());
  const convolution here{job.computes, part, input.data(), filter.data(), output.data()};
  const auto fetch = [&](std::vector<float>& to, const float* from) {
    if (from != job.result()) device.download({to.data(), from, to.size() * sizeof(float)});
  };

  // A planned convolution cannot leave elements out, so the device runs all of it or none.
  if (count < job.result_count()) device.convolve(job, workspace);
  fetch(input, job.input);
  fetch(filter, job.filter);
  fetch(output, job.output);
  device.synchronize();
  {
    const scope fallback = device.run().host_fallback();
    convolve_with_plain_loops(here, count);
  }
  device.upload({job.result(), here.result(), count * sizeof(float)});
  device.synchronize();
}

}  // namespace gpuvitals::workload::detail
