#include <doctest/doctest.h>

#include <gpuvitals/data/data.hpp>

#include "../support/scratch_folder.hpp"

namespace gv = gpuvitals;
using namespace gv::literals;

TEST_CASE("datasets and loaders") {
  namespace data = gv::data;
  const testing::scratch_folder folder;
  const std::string path = folder / "samples.h5";
  data::write_sample_dataset(path,
                             data::sample_dataset_options{.samples = 64, .chunk = 8, .seed = 1});
  CHECK(std::unique_lock{data::hdf5_mutex(), std::try_to_lock}.owns_lock());

  const data::dataset source{path, data::dataset_options{.images = "images",
                                                         .labels = "labels",
                                                         .channels = data::channel_axis::first,
                                                         .needs_labels = true,
                                                         .mapped = gpuvitals::bytes{1e9}}};
  CHECK(source.samples() == 64);
  CHECK(source.shape() == data::image_shape{.channels = 3, .height = 32, .width = 32});
  CHECK(source.shape().size() == 3072);
  CHECK(source.classes() == static_cast<int>(source.class_names().size()));
  CHECK(source.stored_sample_size() == 3_KiB);
  CHECK(source.decoded_size() == 192_KiB);
  CHECK(data::dataset{std::vector{path, path}}.samples() == 128);
  CHECK(data::dataset{path, {.channels = data::channel_axis::last}}.shape().channels == 32);
  CHECK(data::dataset_options{}.channels == data::channel_axis::automatic);

  const data::loader_options options{.batch = 8,
                                     .workers = 0,
                                     .prefetch = 2,
                                     .cache = 1_MiB,
                                     .seed = 1,
                                     .drop_last = true,
                                     .scale = 0,
                                     .offset = 2,
                                     .order = data::sample_order::stored,
                                     .window = 1_MiB,
                                     .shard = 0,
                                     .shards = 1};
  std::vector<std::byte> storage(data::loader::storage_size(source, options).count());
  gv::probes* const no_recorder = nullptr;
  data::loader batches{source, options, no_recorder, storage};
  CHECK(batches.batches_per_epoch() == 8);
  const data::batch first = batches.next();
  CHECK(first.size() == 8);
  CHECK(first.images()[0] == 2);
  CHECK(first.labels().size() == 8);
  CHECK(first.indices()[7] == 7);

  batches.set_cache_budget(0_B);
  const data::loader_counters counted = batches.counters();
  CHECK(counted.decoded == 24_KiB);
  CHECK(counted.delivered == 24_KiB);
  CHECK(counted.cached == 0_B);

  CHECK(data::loader_options{}.order == data::sample_order::shuffled);
  CHECK(data::loader{source, {.order = data::sample_order::by_chunks}}.next().size() == 32);
}
