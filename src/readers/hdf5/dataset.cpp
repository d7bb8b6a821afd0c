#include "dataset.hpp"

#include <numeric>

#include <gpuvitals/data/loader.hpp>

#include "readers/formats.hpp"

namespace gpuvitals::detail::tool {
namespace {

constexpr int usual_batch = 32;

/// As many samples as fit in `room` at `each`, but no more than usual.
int batch_within(bytes room, double each) {
  return static_cast<int>(std::clamp<double>(room.value / each, 1, usual_batch));
}

int batch_that_fits(const data::dataset& source) {
  const int fitting =
      batch_within(64_MiB, static_cast<double>(source.shape().size() * sizeof(float)));
  return std::min(fitting, static_cast<int>(source.samples()));
}

/// Reads every chunk once, so it also finds any that is damaged.
double mean_of(const data::dataset& source) {
  const auto band = static_cast<double>(internals_of(source).largest(band_size));
  data::loader batches{source,
                       {.batch = batch_that_fits(source),
                        .workers = 0,
                        .prefetch = 1,
                        .cache = bytes{band},
                        .order = data::sample_order::stored}};
  double sum = 0;
  for (int i = 0; i < batches.batches_per_epoch(); ++i) {
    const data::batch next = batches.next();
    sum += std::accumulate(next.images().begin(), next.images().end(), 0.0);
  }
  return sum / static_cast<double>(source.samples() * source.shape().size());
}

/// Shuffled batches on one thread with no cache: what data larger than memory would get.
loading_trial try_loading(const data::dataset& source) {
  int batch = batch_that_fits(source);
  if (source.decoded_size() > 512_MiB) {
    // A usual batch could take minutes.
    const auto cost = internals_of(source).largest(
        [](const h5::image_array& array) { return array.is_seekable() ? 1 : band_size(array); });
    batch = std::min(batch, batch_within(512_MiB, static_cast<double>(cost)));
  }
  data::loader batches{
      source, {.batch = batch, .workers = 0, .prefetch = 1, .cache = 0_B, .drop_last = true}};
  const timestamp start = now();
  double samples = 0, spent = 0;
  for (int i = 0; i < 1000 && spent < 0.3; ++i) {
    samples += batches.next().size();
    spent = static_cast<double>(now() - start) / second;
  }
  const data::loader_counters counted = batches.counters();
  return {batch, samples / spent, counted.decoded.value / counted.delivered.value};
}

/// `source` has read the signature's first byte as Latin-1.
bool starts_as_hdf5(const opened_file& file) {
  return file.content.head().starts_with("\xC2\x89HDF");
}

bool is_plain_hdf5(const opened_file& file) {
  return !file.path.empty() && h5::has_signature(h5::open_to_look(file.path).get());
}

/// A name such as "x.h5" is enough, so that `read_hdf5` can say what is wrong with the content.
bool is_hdf5(const opened_file& file) {
  return file.path.ends_with(".h5") || file.path.ends_with(".hdf5") ||
         file.path.ends_with(".hdf") || starts_as_hdf5(file) || is_plain_hdf5(file);
}

file_content read_hdf5(const opened_file& file) {
  if (starts_as_hdf5(file) && !is_plain_hdf5(file))
    throw error("HDF5 can only be read from a plain file");
  // For good, or after a damaged file HDF5 1.10 prints its internals as the program exits.
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  data::dataset_options options = file.dataset;
  options.mapped = 0_B;  // as for data larger than memory
  loaded_dataset read{data::dataset{file.path, options}};
  if (values_size(read.source) <= gibi) read.mean = mean_of(read.source);
  read.tried = try_loading(read.source);
  return std::make_shared<const loaded_dataset>(std::move(read));
}

}  // namespace

const file_format hdf5_format{"HDF5 datasets", is_hdf5, read_hdf5};

}  // namespace gpuvitals::detail::tool
