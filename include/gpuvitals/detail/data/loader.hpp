#pragma once

#include <exception>
#include <thread>

#include "../../data/loader.hpp"
#include "batch_reader.hpp"
#include "schedule.hpp"

namespace gpuvitals::detail::h5 {

/// The memory of one batch.
struct slot {
  float* images = nullptr;
  std::int32_t* labels = nullptr;
  std::vector<std::size_t> samples{};
  std::uint64_t number = 0;
  std::size_t decoded = 0;
  std::exception_ptr failure{};
};

/// Slots go round: free, being filled, ready, held by the caller. They come out in the order of
/// their numbers, whichever thread fills them and whenever it is done.
class batch_queue {
 public:
  /// Images, then labels, each on a boundary that suits vector stores and copies to a device.
  static std::size_t images_size(std::size_t batch, std::size_t values) {
    return aligned(batch * values * sizeof(float));
  }
  static std::size_t slot_size(std::size_t batch, std::size_t values) {
    return images_size(batch, values) + aligned(batch * sizeof(std::int32_t));
  }

  /// Allocates if `storage` is null.
  batch_queue(std::size_t slots, std::size_t batch, std::size_t values, std::byte* storage)
      : slots_(slots), ready_(slots) {
    const std::size_t size = slot_size(batch, values);
    if (storage == nullptr) {
      own_storage_ = allocate_bytes(slots * size + alignment);
      const auto address = reinterpret_cast<std::uintptr_t>(own_storage_.get());
      storage = own_storage_.get() + (aligned(address) - address);
    }
    for (slot& s : slots_) {
      s.images = reinterpret_cast<float*>(storage);
      s.labels = reinterpret_cast<std::int32_t*>(storage + images_size(batch, values));
      s.samples.reserve(batch);
      free_.push_back(&s);
      storage += size;
    }
  }

  /// Waits for a free slot, and gives it the next number. Null once stopped.
  slot* claim() {
    std::unique_lock lock{mutex_};
    freed_.wait(lock, [&] { return stopping_ || !free_.empty(); });
    if (stopping_) return nullptr;
    // The slot that was freed last is the likeliest to be in the processor's cache.
    slot* s = free_.back();
    free_.pop_back();
    s->number = claimed_++;
    return s;
  }

  void publish(slot& s) {
    std::unique_lock lock{mutex_};
    ready_[s.number % ready_.size()] = &s;
    const bool awaited = s.number == taken_;
    lock.unlock();
    if (awaited) filled_.notify_one();
  }

  /// Throws if waiting for the next batch would never end.
  void expect_room() {
    const std::lock_guard lock{mutex_};
    if (!free_.empty() || claimed_ != taken_) return;
    throw error("all " + std::to_string(slots_.size()) +
                " of the loader's batches are still held; destroy one before calling next(), or "
                "raise loader_options::prefetch");
  }

  slot& take() {
    std::unique_lock lock{mutex_};
    slot*& next = ready_[taken_ % ready_.size()];
    filled_.wait(lock, [&] { return next != nullptr; });
    ++taken_;
    return *std::exchange(next, nullptr);
  }

  void give_back(slot& s) noexcept {
    std::unique_lock lock{mutex_};
    free_.push_back(&s);
    lock.unlock();
    freed_.notify_one();
  }

  void stop() {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
    freed_.notify_all();
  }
  [[nodiscard]] const std::atomic<bool>& stopping() const { return stopping_; }

 private:
  static constexpr std::size_t alignment = 256;
  static std::size_t aligned(std::size_t size) {
    return (size + alignment - 1) / alignment * alignment;
  }

  raw_bytes own_storage_;
  std::vector<slot> slots_;
  std::mutex mutex_;
  std::condition_variable freed_, filled_;
  std::vector<slot*> free_;
  std::vector<slot*> ready_;  // by number, modulo the size
  std::uint64_t claimed_ = 0, taken_ = 0;
  std::atomic<bool> stopping_{false};
};

/// What one thread needs to fill slots.
struct slot_filler {
  const contents& files;
  schedule plan;
  batch_reader reader;

  void fill(slot& s) noexcept {
    try {
      plan.samples_of(s.number, s.samples);
      s.decoded = reader.read(s.samples, s.images);
      if (files.labels.empty()) return;
      for (std::size_t i = 0; i < s.samples.size(); ++i) s.labels[i] = files.labels[s.samples[i]];
    } catch (...) {
      s.failure = std::current_exception();
    }
  }
};

inline std::size_t cache_budget(bytes size) {
  return size > 0_B ? std::min(size, bytes{1e18}).count() : 0;
}

struct loader_state {
  loader_state(data::dataset from, const data::loader_options& options, std::byte* storage)
      : source(std::move(from)),
        queue(std::make_shared<batch_queue>(static_cast<std::size_t>(options.prefetch),
                                            static_cast<std::size_t>(options.batch),
                                            source.shape().size(), storage)),
        cache(cache_budget(options.cache), options.order != data::sample_order::shuffled) {}
  loader_state(const loader_state&) = delete;
  loader_state& operator=(const loader_state&) = delete;
  ~loader_state() {
    queue->stop();
    for (std::thread& worker : workers) worker.join();
  }

  void start(const data::loader_options& options) {
    const contents& files = internals_of(source);
    const schedule plan{files, options};
    const int count = std::min(options.workers, options.prefetch);
    const auto size = static_cast<std::size_t>(options.batch);
    const conversion by{options.scale, options.offset, is_past_cache(size * files.shape.size())};
    const bool scattered = options.order != data::sample_order::stored;
    for (int i = 0; i < std::max(1, count); ++i) {
      fillers.push_back({files, plan, {files, size, scattered, by, cache, queue->stopping()}});
    }
    if (count == 0) return;
    for (slot_filler& filler : fillers) {
      workers.emplace_back([this, &filler] {
        while (fill_one(filler)) continue;
      });
    }
  }

  bool fill_one(slot_filler& filler) const {
    slot* next = queue->claim();
    if (next == nullptr) return false;
    filler.fill(*next);
    queue->publish(*next);
    return true;
  }

  data::dataset source;
  std::shared_ptr<batch_queue> queue;
  band_cache cache;
  std::list<slot_filler> fillers;
  std::vector<std::thread> workers;
  std::size_t decoded = 0, delivered = 0;
};

}  // namespace gpuvitals::detail::h5

namespace gpuvitals::data {

inline batch::~batch() {
  if (queue_) queue_->give_back(*view_.slot);
}

inline loader::loader(dataset source, const loader_options& options, probes* run,
                      std::span<std::byte> storage)
    : run_(run), state_(nullptr, nullptr) {
  const std::size_t needed = storage_size(source, options).count();
  const bool aligned = reinterpret_cast<std::uintptr_t>(storage.data()) % alignof(float) == 0;
  if (!storage.empty() && (storage.size() < needed || !aligned)) {
    throw error("the loader's storage has " + std::to_string(storage.size()) + " bytes; it needs " +
                std::to_string(needed) + ", aligned for floats");
  }
  state_ = detail::make_owned<detail::h5::loader_state>(std::move(source), options,
                                                        storage.empty() ? nullptr : storage.data());
  state_->start(options);
}

inline bytes loader::storage_size(const dataset& source, const loader_options& options) {
  const auto require = [](bool holds, const char* what) {
    if (!holds) throw error(std::string("loader_options: ") + what);
  };
  require(options.batch >= 1, "batch must be at least 1");
  require(options.workers >= 0 && options.workers <= 1024, "workers must be from 0 to 1024");
  require(options.prefetch >= 1 && options.prefetch <= 65536, "prefetch must be from 1 to 65536");
  require(options.cache >= 0_B && options.window >= 0_B, "cache and window cannot be negative");
  require(options.shard >= 0 && options.shard < options.shards, "shard must be below shards");
  const std::size_t slot = detail::h5::batch_queue::slot_size(
      static_cast<std::size_t>(options.batch), source.shape().size());
  const bytes size{static_cast<double>(slot) * options.prefetch};
  require(size <= 64_GiB, "batch and prefetch would take more than the limit of 64 GiB");
  return size;
}

inline int loader::batches_per_epoch() const {
  return static_cast<int>(state_->fillers.front().plan.batches_per_epoch());
}

inline batch loader::next() {
  state_->queue->expect_room();
  if (state_->workers.empty()) state_->fill_one(state_->fillers.front());
  detail::h5::slot& slot = state_->queue->take();
  const detail::h5::contents& files = detail::internals_of(state_->source);
  const std::size_t size = slot.samples.size();
  batch taken{state_->queue,
              {&slot,
               {slot.images, size * files.shape.size()},
               {slot.labels, files.labels.empty() ? 0 : size},
               slot.samples}};
  if (slot.failure) std::rethrow_exception(std::exchange(slot.failure, nullptr));
  state_->decoded += slot.decoded;
  for (const std::size_t i : slot.samples)
    state_->delivered += files.part_of(i).array.sample_size();
  if (run_ == nullptr) return taken;
  const auto report = [&](detail::gauge what, std::size_t value) {
    detail::internals_of(*run_).report(what, 0, static_cast<std::int64_t>(value));
  };
  report(detail::gauge::loader_decoded, state_->decoded);
  report(detail::gauge::loader_delivered, state_->delivered);
  report(detail::gauge::loader_cache, state_->cache.held());
  return taken;
}

inline void loader::set_cache_budget(bytes budget) {
  state_->cache.set_budget(detail::h5::cache_budget(budget));
}

inline loader_counters loader::counters() const {
  const auto as_bytes = [](std::size_t size) { return bytes{static_cast<double>(size)}; };
  return {as_bytes(state_->decoded), as_bytes(state_->delivered), as_bytes(state_->cache.held())};
}

}  // namespace gpuvitals::data
