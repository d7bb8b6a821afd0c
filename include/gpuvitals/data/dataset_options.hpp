#pragma once

#include <cstddef>
#include <string>

#include "../units.hpp"

namespace gpuvitals::data {

struct image_shape {
  int channels = 0;
  int height = 0;
  int width = 0;

  /// Values in one image.
  [[nodiscard]] constexpr std::size_t size() const {
    return static_cast<std::size_t>(channels) * static_cast<std::size_t>(height) *
           static_cast<std::size_t>(width);
  }
  friend constexpr bool operator==(image_shape, image_shape) = default;
};

/// Where the channels are in the file. Batches always have them first.
enum class channel_axis { automatic, first, last };

struct dataset_options {
  std::string images{};  ///< a dataset, or a group with one for each sample; empty to find it
  std::string labels{};  ///< empty to find it
  channel_axis channels = channel_axis::automatic;
  bool needs_labels = true;  ///< if false, labels may be absent or name no classes
  bytes mapped = 4_GiB;  ///< files are mapped, which is quicker, while they fit in this together
};

}  // namespace gpuvitals::data
