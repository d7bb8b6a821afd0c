#pragma once

// Writes HDF5 files for tests, and reads them back through the loader.

#include <doctest/doctest.h>

#include <functional>
#include <numeric>

#include <gpuvitals/data/data.hpp>

#include "support/scratch_folder.hpp"

namespace testing {

namespace data = gpuvitals::data;
namespace h5 = gpuvitals::detail::h5;
using namespace gpuvitals::literals;
using h5::checked;
using h5::extents;
using h5::handle;
using route = h5::image_array::route;

struct storage {
  hid_t type = H5T_STD_U8LE;
  extents chunk{};
  bool gzip = false;
  extents most{};
  std::function<void(hid_t creation)> adjust{};
};

/// Values below 251, in which no two nearby samples are alike.
inline std::vector<double> pattern(const extents& sizes, std::size_t first = 0) {
  std::vector<double> values(static_cast<std::size_t>(h5::product(sizes)));
  for (double& value : values) value = static_cast<double>(first++ % 251);
  return values;
}

inline std::vector<float> as_floats(const std::vector<double>& values) {
  return {values.begin(), values.end()};
}

class new_file {
 public:
  explicit new_file(const std::string& path, hid_t creation = H5P_DEFAULT,
                    hid_t access = H5P_DEFAULT)
      : file_(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access)) {
    H5Pset_create_intermediate_group(with_groups_, 1);
  }

  operator hid_t() const { return file_; }

  [[nodiscard]] handle create(const std::string& name, const extents& sizes,
                              const storage& how = {}) const {
    const auto rank = static_cast<int>(sizes.size());
    const handle space{
        H5Screate_simple(rank, sizes.data(), how.most.empty() ? nullptr : how.most.data())};
    const handle creation{H5Pcreate(H5P_DATASET_CREATE)};
    if (!how.chunk.empty()) checked(H5Pset_chunk(creation, rank, how.chunk.data()));
    if (how.gzip) checked(H5Pset_deflate(creation, 1));
    if (how.adjust) how.adjust(creation);
    return handle{
        H5Dcreate2(file_, name.c_str(), how.type, space, with_groups_, creation, H5P_DEFAULT)};
  }

  void write(const std::string& name, const extents& sizes, const std::vector<double>& values,
             const storage& how = {}) const {
    const handle made = create(name, sizes, how);
    if (values.empty()) return;
    checked(H5Dwrite(made, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  }

  void images(const std::string& name, const extents& sizes, const storage& how = {}) const {
    write(name, sizes, pattern(sizes), how);
  }

  /// Sample i is of class i % 7.
  void labels(const std::string& name, hsize_t count) const {
    std::vector<double> values(count);
    for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<double>(i % 7);
    write(name, {count}, values);
  }

 private:
  handle file_;
  handle with_groups_{H5Pcreate(H5P_LINK_CREATE)};
};

inline std::string labelled_file(const std::string& path, const extents& sizes,
                                 const storage& how = {}) {
  const new_file file{path};
  file.images("images", sizes, how);
  file.labels("labels", sizes[0]);
  return path;
}

/// One epoch, put back in the order of the file.
struct loaded {
  std::vector<float> images;
  std::vector<int> labels;

  explicit loaded(const data::dataset& source, const data::loader_options& options = {.workers = 0})
      : images(source.samples() * source.shape().size(), -1), labels(source.samples(), -1) {
    data::loader batches{source, options};
    const std::size_t size = source.shape().size();
    for (int b = 0; b < batches.batches_per_epoch(); ++b) {
      const data::batch batch = batches.next();
      for (std::size_t i = 0; i < batch.indices().size(); ++i) {
        std::copy_n(&batch.images()[i * size], size, &images[batch.indices()[i] * size]);
        if (!batch.labels().empty()) labels[batch.indices()[i]] = batch.labels()[i];
      }
    }
  }
};

inline route route_of(const data::dataset& source) {
  return gpuvitals::detail::internals_of(source).parts[0].array.way();
}

/// Checks that `work` throws an error with all of these words.
inline void check_error(const std::function<void()>& work, const std::vector<std::string>& words) {
  std::string message = "nothing was thrown";
  try {
    work();
  } catch (const gpuvitals::error& thrown) {
    message = thrown.what();
  }
  for (const std::string& word : words) {
    const bool found = message.find(word) != std::string::npos;
    CHECK_MESSAGE(found, "no '", word, "' in: ", message);
  }
}

inline void check_refused(const std::string& path, std::vector<std::string> words,
                          const data::dataset_options& options = {}) {
  words.push_back(path);
  check_error([&] { const loaded all{data::dataset{path, options}}; }, words);
}

}  // namespace testing
