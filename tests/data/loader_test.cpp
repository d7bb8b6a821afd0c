#include <future>
#include <set>

#include "files.hpp"

using namespace testing;
using gpuvitals::bytes;

namespace {

using order = std::vector<std::size_t>;
constexpr std::array all_orders{data::sample_order::shuffled, data::sample_order::by_chunks,
                                data::sample_order::stored};

/// 203 samples of 64 bytes, in 26 gzip chunks of 512 bytes.
struct small_dataset {
  scratch_folder folder;
  data::dataset source{
      labelled_file(folder / "data.h5", {203, 8, 8}, {.chunk = {8, 8, 8}, .gzip = true})};
  std::vector<float> values = as_floats(pattern({203, 8, 8}));

  [[nodiscard]] bool is_right(const data::batch& batch) const {
    for (std::size_t i = 0; i < batch.indices().size(); ++i) {
      const std::size_t sample = batch.indices()[i];
      if (!std::ranges::equal(batch.images().subspan(i * 64, 64),
                              std::span{values}.subspan(sample * 64, 64)) ||
          batch.labels()[i] != static_cast<int>(sample % 7)) {
        return false;
      }
    }
    return batch.size() > 0;
  }

  order epoch_of(data::loader& batches) const {
    order seen;
    for (int b = 0; b < batches.batches_per_epoch(); ++b) {
      const data::batch batch = batches.next();
      CHECK(is_right(batch));
      seen.insert(seen.end(), batch.indices().begin(), batch.indices().end());
    }
    return seen;
  }

  [[nodiscard]] std::vector<order> two_epochs(const data::loader_options& options) const {
    data::loader batches{source, options};
    return {epoch_of(batches), epoch_of(batches)};
  }
};

bool has_each_once(order seen, std::size_t samples) {
  order all(samples);
  std::iota(all.begin(), all.end(), 0);
  std::sort(seen.begin(), seen.end());
  return seen == all;
}

}  // namespace

TEST_CASE_FIXTURE(small_dataset,
                  "every sample comes once an epoch, in an order that the seed decides") {
  for (const data::sample_order how : all_orders) {
    data::loader_options options{.workers = 0, .seed = 5, .order = how, .window = 2_KiB};
    const auto expected = two_epochs(options);
    CHECK(has_each_once(expected[0], 203));
    CHECK(has_each_once(expected[1], 203));
    CHECK((expected[0] == expected[1]) == (how == data::sample_order::stored));
    for (options.workers = 1; options.workers <= 4; ++options.workers) {
      options.prefetch = 9 - 2 * options.workers;
      options.cache = 1_KiB * (options.workers - 1);
      CHECK(two_epochs(options) == expected);
    }
    options.seed = 6;
    CHECK((two_epochs(options) == expected) == (how == data::sample_order::stored));
  }
}

TEST_CASE("the shuffle favours no place and no neighbour") {
  for (const std::size_t size : {5U, 64U, 100U}) {
    const std::size_t rounds = 40 * size;
    std::vector<double> places(size * size), pairs(size * size);
    for (std::uint64_t key = 0; key < rounds; ++key) {
      for (std::size_t i = 0, before = 0; i < size; ++i) {
        const std::size_t sample = h5::permuted(i, size, h5::mixed(0, key));
        ++places[i * size + sample];
        if (i > 0) ++pairs[before * size + sample];
        before = sample;
      }
    }
    for (std::size_t i = 0; i < size; ++i) pairs[i * size + i] = 40;
    for (const auto& counts : {places, pairs}) {
      double chi_square = 0;
      for (const double count : counts) chi_square += (count - 40) * (count - 40) / 40;
      const auto cells = static_cast<double>(counts.size());
      CHECK(chi_square < cells + 4 * std::sqrt(2 * cells));
    }
  }
}

TEST_CASE_FIXTURE(small_dataset, "shards share out each epoch, and have as many batches each") {
  for (const data::sample_order how : all_orders) {
    for (const int shards : {2, 3, 7}) {
      order seen;
      std::set<int> batch_counts;
      for (int shard = 0; shard < shards; ++shard) {
        // Of two shards, one has 101 samples and the other 102.
        data::loader batches{
            source,
            {.batch = 101, .order = how, .window = 2_KiB, .shard = shard, .shards = shards}};
        batch_counts.insert(batches.batches_per_epoch());
        const order own = epoch_of(batches);
        seen.insert(seen.end(), own.begin(), own.end());
      }
      CHECK(has_each_once(seen, 203));
      CHECK(batch_counts.size() == 1);
    }
  }
}

TEST_CASE_FIXTURE(small_dataset, "drop_last gives only full batches") {
  const auto epochs = two_epochs({.drop_last = true});
  CHECK(std::set(epochs[0].begin(), epochs[0].end()).size() == 192);
  CHECK(epochs[1].size() == 192);
}

TEST_CASE_FIXTURE(small_dataset, "without a cache, a batch decodes each of its chunks once") {
  data::loader batches{source, {.cache = 0_B}};
  double chunks = 0;
  for (int b = 0; b < 7; ++b) {
    const data::batch batch = batches.next();
    std::set<std::size_t> touched;
    for (const std::size_t sample : batch.indices()) touched.insert(sample / 8);
    chunks += static_cast<double>(touched.size());
  }
  CHECK(batches.counters().decoded == 512_B * chunks);
  CHECK(batches.counters().delivered == 64_B * 203);
  CHECK(batches.counters().cached == 0_B);
}

TEST_CASE_FIXTURE(small_dataset,
                  "a cache with room decodes each chunk once, however many workers ask") {
  data::loader batches{source, {.workers = 4, .cache = source.decoded_size()}};
  for (int epoch = 0; epoch < 3; ++epoch) epoch_of(batches);
  CHECK(batches.counters().decoded == source.decoded_size());
}

TEST_CASE_FIXTURE(small_dataset,
                  "shuffling by chunks decodes each once an epoch from a small cache") {
  data::loader batches{source,
                       {.batch = 8,
                        .workers = 0,
                        .cache = 4_KiB,
                        .order = data::sample_order::by_chunks,
                        .window = 2_KiB}};
  const order seen = epoch_of(batches);
  CHECK(batches.counters().decoded == source.decoded_size());
  CHECK(batches.counters().cached <= 4_KiB);
  int same_chunk = 0;
  for (std::size_t i = 1; i < seen.size(); ++i)
    same_chunk += seen[i] / 8 == seen[i - 1] / 8 ? 1 : 0;
  CHECK(same_chunk < 70);  // A window of four chunks makes it one pair in four.
}

TEST_CASE_FIXTURE(small_dataset, "a new budget takes effect at once") {
  data::loader batches{source, {.workers = 0}};
  epoch_of(batches);
  CHECK(batches.counters().cached == 64_B * 203);
  batches.set_cache_budget(2_KiB);
  CHECK(batches.counters().cached <= 2_KiB);
  CHECK(batches.counters().cached > 1_KiB);
  epoch_of(batches);
  CHECK(batches.counters().cached <= 2_KiB);
  CHECK(batches.counters().decoded > source.decoded_size() * 3);
  batches.set_cache_budget(0_B - 1_MiB);
  CHECK(batches.counters().cached == 0_B);
}

TEST_CASE_FIXTURE(small_dataset, "the budget can change, and batches end, on other threads") {
  data::loader batches{
      source, {.batch = 8, .workers = 3, .order = data::sample_order::by_chunks, .window = 2_KiB}};
  for (int b = 0; b < 200; ++b) {
    const auto other = std::async(std::launch::async, [&, held = batches.next()]() mutable {
      batches.set_cache_budget(512_B * (b % 5));
      held = {};
    });
    CHECK(is_right(batches.next()));
    other.wait();
  }
}

TEST_CASE_FIXTURE(small_dataset,
                  "a batch that is held stays as it is, even once the loader is gone") {
  std::vector<data::batch> held;
  for (const int workers : {0, 2}) {
    data::loader batches{source, {.workers = workers, .prefetch = 3}};
    held.push_back(batches.next());
    held.push_back(batches.next());
    epoch_of(batches);
    data::batch last = batches.next();
    check_error([&] { batches.next(); }, {"all 3", "prefetch"});
    last = {};
    CHECK(is_right(batches.next()));
  }
  for (const data::batch& batch : held) CHECK(is_right(batch));
}

TEST_CASE_FIXTURE(small_dataset, "a loader can be destroyed at any point of an epoch") {
  for (int round = 0; round < 60; ++round) {
    data::loader batches{source, {.batch = 16, .workers = 3, .cache = 1_KiB * (round % 4)}};
    for (int b = 0; b < round % 5; ++b) CHECK(is_right(batches.next()));
  }
}

TEST_CASE_FIXTURE(small_dataset, "batches are scaled straight into the caller's storage") {
  const data::loader_options options{.scale = 0.5F, .offset = -1};
  std::vector<std::byte> storage(data::loader::storage_size(source, options).count());
  for (float& value : values) value = value / 2 - 1;
  data::loader batches{source, options, nullptr, storage};
  for (int b = 0; b < 10; ++b) {
    const data::batch batch = batches.next();
    CHECK(is_right(batch));
    for (const auto part : {std::as_bytes(batch.images()), std::as_bytes(batch.labels())}) {
      CHECK(bool{part.data() >= storage.data() && &part.back() <= &storage.back()});
    }
  }
  check_error([&] { data::loader{source, options, nullptr, std::span{storage}.subspan(4)}; },
              {"storage", std::to_string(storage.size())});
}

TEST_CASE_FIXTURE(small_dataset, "a worker's error comes with the batch that it belongs to") {
  const auto place = gpuvitals::detail::internals_of(source).parts[0].array.place_of(2);
  const gpuvitals::detail::descriptor file{::open((folder / "data.h5").c_str(), O_WRONLY)};
  REQUIRE(::pwrite(file.get(), "rubbish", 7, static_cast<off_t>(place.address + 9)) == 7);
  data::loader batches{source, {.batch = 4, .workers = 3, .order = data::sample_order::stored}};
  for (int b = 0; b < 8; ++b) {
    if (b / 2 == 2) {
      check_error([&] { batches.next(); }, {"data.h5", "/images", "(16, 0, 0) is corrupt"});
    } else {
      CHECK(is_right(batches.next()));
    }
  }
}

TEST_CASE_FIXTURE(small_dataset, "next() reports the counters to the run") {
  struct listener : gpuvitals::detail::probe_sink {
    gpuvitals::detail::event_ring events{0};
    void misuse(const char*) noexcept override {}
    gpuvitals::detail::event_ring& ring_of_this_thread() override { return events; }
    void make_room(gpuvitals::detail::event_ring&) noexcept override {}
    void read_kept_heap() noexcept override {}
    void buffer_allocated(const void*, std::size_t, int) override {}
    void buffer_freed(const void*) override {}
  };
  struct bare_probes : gpuvitals::probes {
    explicit bare_probes(listener& to) : probes(to) {}
  };
  const auto heard = std::make_unique<listener>();
  bare_probes run{*heard};
  data::loader batches{source, {.workers = 0}, &run};
  epoch_of(batches);
  using gpuvitals::detail::gauge;
  std::map<gauge, std::int64_t> last;
  heard->events.drain([&](const auto& event) { last[event.what] = event.amount; });
  CHECK(last == std::map<gauge, std::int64_t>{{gauge::loader_decoded, 26 * 512},
                                              {gauge::loader_delivered, 203 * 64},
                                              {gauge::loader_cache, 203 * 64}});
}

TEST_CASE_FIXTURE(small_dataset, "options that make no sense are refused") {
  const auto refused = [&](const data::loader_options& options, const char* word) {
    check_error([&] { data::loader{source, options}; }, {word});
  };
  refused({.batch = 0}, "batch");
  refused({.batch = 2'000'000'000}, "64 GiB");
  refused({.batch = 204, .drop_last = true}, "203 samples cannot give a full batch of 204");
  refused({.workers = -1}, "workers");
  refused({.prefetch = 0}, "prefetch");
  refused({.cache = bytes{NAN}}, "cache");
  refused({.shard = 2, .shards = 2}, "shard");
  refused({.shards = 204}, "204 shards");
}
