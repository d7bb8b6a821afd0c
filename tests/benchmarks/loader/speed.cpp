// One side of against_h5py.py: benchmark-loader-speed FILE. It answers each line of standard input,
// "WAY SECONDS", with the batches of 32 that this way gave per second. Ways: uncached, cached and
// limit, by CPU time; one-worker and two-workers, by the wall clock. The way cold runs for a
// twentieth of an epoch instead, by the wall clock, from an empty page cache.

#include <sys/mman.h>

#include <cstdio>
#include <functional>

#include <gpuvitals/data/data.hpp>
#include <gpuvitals/detail/os/clock.hpp>

namespace {

using namespace gpuvitals;
using namespace gpuvitals::detail::h5;

constexpr int batch_size = 32;

double per_second(clockid_t clock, double seconds, const std::function<void()>& load) {
  const auto now = [&] {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
  };
  const double start = now();
  double batches = 0, spent = 0;
  // Reading a CPU clock is a system call, so it is read ever more rarely.
  int stretch = 1;
  while (spent < seconds) {
    for (int i = 0; i < stretch; ++i) load();
    batches += stretch;
    spent = now() - start;
    stretch += stretch / 4 + (spent < seconds / 16 ? 1 : 0);
  }
  return batches / spent;
}

/// What no loader can do without: decompress and convert, from a file that is already mapped, in
/// an order that is already made, prefetching as the loader does. For a chunk per sample and at
/// most one filter.
class limit {
 public:
  limit(const std::string& path, const data::dataset& source)
      : array_(detail::internals_of(source).parts[0].array),
        decoded_(chunk_decoder::room_for(array_.chunk_size())),
        images_(batch_size * source.shape().size() + 64) {
    const detail::descriptor file = open_to_look(path);
    size_ = static_cast<std::size_t>(::lseek(file.get(), 0, SEEK_END));
    mapped_ = ::mmap(nullptr, size_, PROT_READ, MAP_SHARED | MAP_POPULATE, file.get(), 0);
    if (mapped_ == MAP_FAILED) detail::throw_system_error(path);
    for (std::size_t i = 0; i < source.samples(); ++i) {
      order_.push_back(array_.place_of(permuted(i, source.samples(), 1)));
    }
  }
  limit(const limit&) = delete;
  limit& operator=(const limit&) = delete;
  ~limit() { ::munmap(mapped_, size_); }

  void load() {
    const std::size_t values = array_.sample_size() / array_.values().size;
    conversion by{.past_cache = is_past_cache(batch_size * values)};
    float* to = images_.data() + (64 - reinterpret_cast<std::uintptr_t>(images_.data()) / 4 % 64);
    for (int i = 0; i < batch_size; ++i, to += values) {
      const chunk_place& place = order_[next_];
      if (++next_ == order_.size()) next_ = 0;
      by.upcoming = stored_at(order_[next_]);
      array_.values().convert(decode(place), 1, values, by, to);
    }
  }

 private:
  [[nodiscard]] const std::byte* stored_at(const chunk_place& place) const {
    return static_cast<const std::byte*>(mapped_) + place.address;
  }

  const std::byte* decode(const chunk_place& place) {
    const std::byte* from = stored_at(place);
    if (array_.filters().empty() || place.skipped != 0) return from;
    std::size_t size = 0;
    if (array_.filters()[0].id == lzf_filter) {
      size = decode_lzf({from, place.size}, decoded_);
    } else {
      libdeflate_zlib_decompress(inflater_.get(), from, place.size, decoded_.data(),
                                 decoded_.size(), &size);
    }
    if (size != array_.sample_size()) throw error("the limit needs a chunk for each sample");
    return decoded_.data();
  }

  const image_array& array_;
  std::vector<std::byte> decoded_;
  std::vector<float> images_;
  std::vector<chunk_place> order_;
  std::size_t next_ = 0, size_ = 0;
  void* mapped_ = nullptr;
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater_{
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
};

double cold(const std::string& path, std::uint64_t seed) {
  // A dataset of its own, because pages that are mapped would stay.
  const data::dataset source{path};
  ::posix_fadvise(open_to_look(path).get(), 0, 0, POSIX_FADV_DONTNEED);
  data::loader batches{source, {.batch = batch_size, .workers = 0, .cache = 0_B, .seed = seed}};
  const std::size_t count = source.samples() / batch_size / 20;
  const detail::timestamp start = detail::now();
  for (std::size_t i = 0; i < count; ++i) batches.next();
  return static_cast<double>(count) / detail::to_seconds(detail::now() - start);
}

double measure(const std::string& path, const data::dataset& source, std::string_view way,
               double seconds, std::uint64_t seed) {
  if (way == "cold") return cold(path, seed);
  if (way == "limit") {
    limit bare{path, source};
    bare.load();
    return per_second(CLOCK_PROCESS_CPUTIME_ID, seconds, [&] { bare.load(); });
  }
  const int workers = way == "one-worker" ? 1 : way == "two-workers" ? 2 : 0;
  const bytes cache = way == "cached" ? source.decoded_size() : 0_B;
  data::loader batches{
      source,
      {.batch = batch_size, .workers = workers, .cache = cache, .seed = seed, .drop_last = true}};
  for (int i = 0; i < (way == "cached" ? batches.batches_per_epoch() : 1); ++i) batches.next();
  return per_second(workers == 0 ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC, seconds,
                    [&] { batches.next(); });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw error("usage: benchmark-loader-speed FILE");
  const data::dataset source{argv[1]};
  std::array<char, 64> line{};
  for (std::uint64_t seed = 0; std::fgets(line.data(), line.size(), stdin) != nullptr; ++seed) {
    std::string_view rest = line.data();
    const std::string_view way = detail::take_until(rest, ' ');
    const double seconds = detail::parse_value(rest, "s").value();
    std::printf("%g\n", measure(argv[1], source, way, seconds, seed));
    std::fflush(stdout);
  }
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 2;
}
