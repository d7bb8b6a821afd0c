#pragma once

#include "../../data/dataset.hpp"
#include "../../data/dataset_options.hpp"
#include "discover.hpp"
#include "file_map.hpp"
#include "image_array.hpp"
#include "labels.hpp"

namespace gpuvitals::detail::h5 {

/// All that is known of a dataset's files once they are open. It never changes after that.
struct contents {
  enum class axis_order { chw, hwc, cwh };
  struct part {
    image_array array;
    std::size_t first_sample;
    std::size_t first_band;
    axis_order order;
    const file_map* map = nullptr;
  };

  std::vector<part> parts{};
  std::vector<std::unique_ptr<const file_map>> maps{};
  std::size_t samples = 0;
  data::image_shape shape{};
  std::vector<std::int32_t> labels{};
  std::vector<std::string> class_names{};
  std::string images_name{}, labels_name{};  ///< in the first file

  contents(const std::vector<std::string>& paths, const data::dataset_options& options) {
    if (paths.empty()) throw error("a dataset needs at least one file");
    label_reader reader{options.needs_labels};
    for (const std::string& path : paths) {
      const library_lock lock;
      try {
        at_place(path, [&] { add_file(path, options, reader); });
      } catch (const std::bad_alloc&) {
        throw error(printable(path) + ": there is not enough memory to read it");
      }
    }
    if (samples == 0) throw error(printable(paths[0] + ": " + images_name) + ": has no samples");
    reader.finish(labels, class_names);
    map_files(options.mapped.value);
  }

  [[nodiscard]] const part& part_of(std::size_t sample) const {
    return *std::prev(std::ranges::upper_bound(parts, sample, {}, &part::first_sample));
  }

  /// The greatest `measure(array)`.
  template <class Measure>
  [[nodiscard]] std::size_t largest(Measure measure) const {
    std::size_t most = 0;
    for (const part& p : parts) most = std::max<std::size_t>(most, measure(p.array));
    return most;
  }

 private:
  struct file_traits {
    data::channel_axis channels;
    bool matlab;
  };

  void map_files(double room) {
    // A process may have only some 65,000 mappings.
    constexpr std::size_t most_maps = 1024;
    int file = -1;
    const file_map* map = nullptr;
    for (part& p : parts) {
      if (!p.array.knows_places() || !p.array.keeps_samples_whole()) continue;
      if (std::exchange(file, p.array.file()) != p.array.file()) {
        auto made = maps.size() < most_maps ? file_map::of(file, room) : nullptr;
        map = made.get();
        if (map != nullptr) room -= static_cast<double>(maps.emplace_back(std::move(made))->size());
      }
      p.map = map;
    }
  }

  void add_file(const std::string& path, const data::dataset_options& options,
                label_reader& reader) {
    const handle file = open_file(path);
    std::optional<file_listing> listing;
    if (options.images.empty() || options.labels.empty()) listing.emplace(file);
    const std::string images = options.images.empty() ? listing->images() : options.images;
    if (images_name.empty()) images_name = images;
    const std::size_t before = samples;
    const file_traits traits{options.channels, is_from_matlab(path)};
    handle object = at_place(images, [&] { return open_object(file, images); });
    if (is_group(object)) {
      for (const std::string& member : at_place(images, [&] { return members_of(object); })) {
        const std::string name = (images.ends_with('/') ? images : images + "/") + member;
        at_place(name,
                 [&] { add_images(open_object(object, member), {path, name}, true, traits); });
      }
    } else {
      at_place(images, [&] { add_images(std::move(object), {path, images}, false, traits); });
    }
    const std::size_t added = samples - before;
    if (added == 0) return;

    const auto found = options.labels.empty() ? listing->labels(images, added) : options.labels;
    if (!found && (options.needs_labels || !labels_name.empty())) {
      throw error("has no labels for the " + std::to_string(added) + " samples of " +
                  printable(images) +
                  "; name them with --labels (in C++, dataset_options::labels)");
    }
    if (!found) return;
    if (before == 0) labels_name = *found;
    if (labels_name.empty()) throw error("has labels, but the files before it have none");
    at_place(*found, [&] { reader.read(open_object(file, *found), added, images); });
  }

  void add_images(handle dataset, image_array::origin from, bool one_sample, file_traits traits) {
    check_readable(dataset);
    const auto sources = one_sample ? std::vector<virtual_source>{} : stacked_sources(dataset);
    for (const virtual_source& source : sources) {
      at_place(source.text(), [&] {
        handle opened = source.open(dataset);
        image_array::origin own{file_name_of(opened), source.name};
        add_images(std::move(opened), std::move(own), false, traits);
      });
    }
    if (!sources.empty()) return;
    const image_array* neighbour = parts.empty() ? nullptr : &parts.back().array;
    add_part({std::move(dataset), std::move(from), one_sample, neighbour}, traits);
  }

  void add_part(image_array array, file_traits traits) {
    const auto [channels, matlab] = traits;
    if (array.samples() == 0) return;
    const chunk_grid& grid = array.grid();
    const auto a = static_cast<int>(grid.size[1]), b = static_cast<int>(grid.size[2]),
               c = static_cast<int>(grid.size[3]);
    const bool three_axes = grid.rank == (grid.one_sample ? 3 : 4);
    const bool looks_last = c < a && (a == b || (c <= 4 && a > 4));
    const bool automatic = channels == data::channel_axis::automatic;
    axis_order order = axis_order::chw;
    data::image_shape found{a, b, c};
    if (three_axes && (automatic ? looks_last : channels == data::channel_axis::last)) {
      order = axis_order::hwc;
      found = {c, a, b};
    } else if (matlab && automatic && b > 1) {
      order = axis_order::cwh;
      found = {a, c, b};
    }
    if (!parts.empty() && found != shape) {
      const auto text = [](data::image_shape s) {
        return shape_text(std::array{s.channels, s.height, s.width});
      };
      throw error("has samples of " + text(found) + ", but " + parts[0].array.place() + " has " +
                  text(shape));
    }
    shape = found;
    const std::size_t first_sample = std::exchange(samples, samples + array.samples());
    if (static_cast<double>(samples) > max_samples) {
      throw error("brings the samples past the limit of " + exact_text(max_samples));
    }
    const std::size_t first_band =
        parts.empty() ? 0 : parts.back().first_band + parts.back().array.grid().bands();
    parts.push_back({std::move(array), first_sample, first_band, order});
  }
};

inline bool is_compressed(const data::dataset& source) {
  return std::ranges::any_of(internals_of(source).parts, [](const contents::part& part) {
    return std::ranges::any_of(part.array.filters(), &filter::compresses);
  });
}

}  // namespace gpuvitals::detail::h5

namespace gpuvitals::data {

inline dataset::dataset(const std::vector<std::string>& paths, const dataset_options& options)
    : contents_(std::make_shared<const detail::h5::contents>(paths, options)) {}

inline std::size_t dataset::samples() const { return contents_->samples; }
inline image_shape dataset::shape() const { return contents_->shape; }
inline const std::vector<std::string>& dataset::class_names() const {
  return contents_->class_names;
}

inline bytes dataset::stored_sample_size() const {
  return {static_cast<double>(
      contents_->largest([](const auto& array) { return array.sample_size(); }))};
}

inline bytes dataset::decoded_size() const {
  bytes all;
  for (const auto& part : contents_->parts) {
    all.value += static_cast<double>(part.array.chunk_size()) *
                 static_cast<double>(part.array.grid().chunks());
  }
  return all;
}

}  // namespace gpuvitals::data
