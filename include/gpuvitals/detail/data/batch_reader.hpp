#pragma once

#include "../../data/dataset.hpp"
#include "band_cache.hpp"
#include "read_ahead.hpp"

namespace gpuvitals::detail::h5 {

/// One thread's means to turn sample numbers into floats. It decodes no chunk twice for a batch,
/// and after its construction only the cache allocates.
class batch_reader {
 public:
  batch_reader(const contents& files, std::size_t batch, bool scattered, conversion by,
               band_cache& cache, const std::atomic<bool>& stopping)
      : files_(files),
        by_(by),
        cache_(cache),
        stopping_(stopping),
        decoder_(files.largest([](const image_array& array) { return array.chunk_size(); })),
        assembled_(allocate_bytes(files.largest([&](const image_array& array) {
          const std::size_t rows = std::min<std::size_t>(batch, array.grid().chunk[0]);
          return array.keeps_samples_whole() ? 0 : rows * array.sample_size();
        }))),
        ahead_(batch, scattered) {
    wanted_.reserve(batch);
    bands_.reserve(batch);
    put_off_.reserve(batch);
  }

  /// `samples` are all different. Returns the bytes that had to be decoded or read.
  std::size_t read(std::span<const std::size_t> samples, float* images) {
    decoded_ = 0;
    list_bands(samples, images);
    ahead_.clear();
    for (band& b : bands_) list_reads(b);
    put_off_.clear();
    for (const band& b : bands_) {
      // Rather than wait for a band that another thread is decoding, decode the next one.
      if (!read_band(b, false)) put_off_.push_back(b);
    }
    for (const band& b : put_off_) read_band(b, true);
    return decoded_;
  }

 private:
  static constexpr std::size_t unlisted = SIZE_MAX / 2;
  /// This much, and as much again that is prefetched, fits in a core's own cache.
  static constexpr std::size_t most_at_once = 192U << 10U;

  struct request {
    std::size_t sample;
    float* to;
  };
  struct band {
    const contents::part* part;
    std::size_t number, first_sample, rows;
    std::span<const request> wanted;
    std::size_t first_read = unlisted;  ///< its number in `ahead_`

    [[nodiscard]] std::size_t row(std::size_t i) const { return wanted[i].sample - first_sample; }
  };
  /// Wanted samples, from `begin` to `end`, whose pieces one read of a chunk covers.
  struct run {
    std::size_t begin, end, offset, size;
  };

  void list_bands(std::span<const std::size_t> samples, float* images) {
    wanted_.clear();
    bands_.clear();
    for (const std::size_t sample : samples) {
      wanted_.push_back({sample, images + wanted_.size() * files_.shape.size()});
      // Images push the index out of the processor's cache. Asked for together, its misses overlap.
      const contents::part& part = files_.part_of(sample);
      const chunk_grid& grid = part.array.grid();
      if (part.array.keeps_samples_whole()) {
        part.array.expect((sample - part.first_sample) / grid.chunk[0]);
      }
    }
    std::sort(wanted_.begin(), wanted_.end(), [](auto& a, auto& b) { return a.sample < b.sample; });
    for (auto next = wanted_.begin(); next != wanted_.end();) {
      const contents::part& part = files_.part_of(next->sample);
      const std::size_t height = part.array.grid().chunk[0];
      const std::size_t number = (next->sample - part.first_sample) / height;
      const std::size_t first = part.first_sample + number * height;
      const std::size_t rows = std::min(height, part.array.samples() - number * height);
      const auto end =
          std::find_if(next, wanted_.end(), [&](auto& w) { return w.sample >= first + rows; });
      bands_.push_back({&part, number, first, rows, {next, end}});
      next = end;
    }
  }

  void list_reads(band& b) {
    const image_array& array = b.part->array;
    if (!array.knows_places() || !array.keeps_samples_whole()) return;
    if (!array.is_seekable() && cache_.has(b.part->first_band + b.number)) return;
    b.first_read = ahead_.size();
    const chunk_place stored = array.place_of(b.number);
    if (!array.is_seekable()) {
      ahead_.add(array.file(), b.part->map, stored.address, stored.size);
      return;
    }
    for_each_run(b, [&](const run& r) {
      ahead_.add(array.file(), b.part->map, stored.address + r.offset,
                 stored.size == 0 ? 0 : r.size);
    });
  }

  template <class Use>
  static void for_each_run(const band& b, Use use) {
    // Copying this much costs about as much as another system call.
    constexpr std::size_t gap = 4096;
    const std::size_t piece = b.part->array.piece_size(), count = b.wanted.size();
    for (std::size_t begin = 0, end = 1; begin < count; begin = end++) {
      while (end < count && (b.row(end) - b.row(end - 1)) * piece <= gap) ++end;
      use(run{begin, end, b.row(begin) * piece, (b.row(end - 1) - b.row(begin) + 1) * piece});
    }
  }

  bool read_band(const band& b, bool wait) {
    const image_array& array = b.part->array;
    const std::size_t size = array.sample_size();
    by_.upcoming = nullptr;
    // What takes one read and no decoding is left to the kernel's cache.
    if (array.is_seekable() && array.keeps_samples_whole()) {
      if (size > most_at_once && b.part->order == contents::axis_order::chw) {
        read_in_parts(b);
      } else {
        read_wanted(b);
      }
      return true;
    }
    const auto cached = cache_.find(b.part->first_band + b.number, b.rows * size, wait);
    if (cached.state == band_cache::answer::busy) return false;
    if (cached.state == band_cache::answer::no_room) {
      read_wanted(b);
      return true;
    }
    if (cached.state == band_cache::answer::to_fill) {
      read_all(b, cached.data());
      cached.mark_filled();
    }
    for (const request& r : b.wanted) {
      convert(*b.part, cached.data() + (r.sample - b.first_sample) * size, r.to);
    }
    return true;
  }

  /// Lays the band's samples out one after the other, however its chunks cut them.
  void read_all(const band& b, std::byte* to) {
    const image_array& array = b.part->array;
    const std::size_t chunks = array.grid().chunks_per_band();
    for (std::size_t number = b.number * chunks; number < (b.number + 1) * chunks; ++number) {
      const std::byte* chunk = read_chunk(b, number);
      if (array.keeps_samples_whole()) {
        std::memcpy(to, chunk, b.rows * array.sample_size());
        return;
      }
      const piece_shape piece{array, number};
      for (std::size_t row = 0; row < b.rows; ++row) {
        piece.copy(chunk + row * array.piece_size(), to + row * array.sample_size());
      }
    }
  }

  void read_wanted(const band& b) {
    const image_array& array = b.part->array;
    if (array.keeps_samples_whole()) {
      for_each_piece(b, b.number,
                     [&](std::size_t i, auto* from) { convert(*b.part, from, b.wanted[i].to); });
      return;
    }
    const std::size_t chunks = array.grid().chunks_per_band(), size = array.sample_size();
    for (std::size_t number = b.number * chunks; number < (b.number + 1) * chunks; ++number) {
      const piece_shape piece{array, number};
      for_each_piece(b, number,
                     [&](std::size_t i, auto* from) { piece.copy(from, &assembled_[i * size]); });
    }
    for (std::size_t i = 0; i < b.wanted.size(); ++i) {
      convert(*b.part, &assembled_[i * size], b.wanted[i].to);
    }
  }

  /// Converts each part of a large sample while it is still in the processor's cache.
  void read_in_parts(const band& b) {
    const image_array& array = b.part->array;
    const element& type = array.values();
    const std::size_t size = array.sample_size();
    for (std::size_t i = 0; i < b.wanted.size(); ++i) {
      const std::byte* mapped = ahead_.mapped(b.first_read + i);
      for (std::size_t at = 0, end = 0; at < size; at = end) {
        end = std::min(size, at + most_at_once);
        const std::byte* from =
            array.read_part(b.number, b.row(i) * size + at, end - at, nullptr, decoder_);
        by_.upcoming =
            end < size && mapped != nullptr ? mapped + end : ahead_.mapped(b.first_read + i + 1);
        type.convert(from, 1, (end - at) / type.size, by_, b.wanted[i].to + at / type.size);
      }
      decoded_ += size;
    }
  }

  /// Calls `use(i, bytes)` with the piece that one chunk has of each wanted sample.
  template <class Use>
  void for_each_piece(const band& b, std::size_t number, Use use) {
    const image_array& array = b.part->array;
    const std::size_t piece = array.piece_size();
    if (!array.is_seekable()) {
      const std::byte* chunk = read_chunk(b, number);
      for (std::size_t i = 0; i < b.wanted.size(); ++i) use(i, chunk + b.row(i) * piece);
      return;
    }
    std::size_t read = b.first_read;
    for_each_run(b, [&](const run& r) {
      const std::byte* pieces = array.read_part(number, r.offset, r.size, fetch(read++), decoder_);
      decoded_ += (r.end - r.begin) * piece;
      for (std::size_t i = r.begin; i < r.end; ++i) use(i, pieces + (b.row(i) * piece - r.offset));
    });
  }

  /// The bytes of a read if they are at hand. The next conversion prefetches a later one.
  const std::byte* fetch(std::size_t read) {
    const std::byte* bytes = ahead_.gathered(read);
    by_.upcoming = ahead_.upcoming(read);
    return bytes;
  }

  const std::byte* read_chunk(const band& b, std::size_t number) {
    const image_array& array = b.part->array;
    // One batch of a badly chunked file can take many seconds, and the destructor is waiting.
    if (stopping_.load(std::memory_order_relaxed)) throw error("the loader was stopped");
    decoded_ += array.chunk_size();
    return array.read_chunk(number, fetch(b.first_read), decoder_);
  }

  /// Where in a sample one chunk's piece of it belongs.
  class piece_shape {
   public:
    piece_shape(const image_array& array, std::size_t number) {
      const chunk_grid& grid = array.grid();
      const auto at = grid.corner(number), used = grid.filled(at);
      const std::size_t size = array.values().size;
      planes_ = used[1];
      lines_ = used[2];
      length_ = used[3] * size;
      from_line_ = grid.chunk[3] * size;
      from_plane_ = grid.chunk[2] * from_line_;
      to_line_ = grid.size[3] * size;
      to_plane_ = grid.size[2] * to_line_;
      start_ = at[1] * to_plane_ + at[2] * to_line_ + at[3] * size;
    }

    void copy(const std::byte* piece, std::byte* sample) const {
      for (std::size_t plane = 0; plane < planes_; ++plane) {
        for (std::size_t line = 0; line < lines_; ++line) {
          std::memcpy(sample + start_ + plane * to_plane_ + line * to_line_,
                      piece + plane * from_plane_ + line * from_line_, length_);
        }
      }
    }

   private:
    std::size_t planes_, lines_, length_, from_line_, from_plane_, to_line_, to_plane_, start_;
  };

  void convert(const contents::part& part, const std::byte* from, float* to) const {
    const element& type = part.array.values();
    const auto channels = static_cast<std::size_t>(files_.shape.channels),
               height = static_cast<std::size_t>(files_.shape.height),
               width = static_cast<std::size_t>(files_.shape.width), plane = height * width;
    if (part.order == contents::axis_order::chw) {
      type.convert(from, 1, channels * plane, by_, to);
      return;
    }
    for (std::size_t c = 0; c < channels; ++c, to += plane) {
      if (part.order == contents::axis_order::hwc) {
        type.convert(from + c * type.size, channels, plane, by_, to);
        continue;
      }
      for (std::size_t y = 0; y < height; ++y) {
        type.convert(from + (c * plane + y) * type.size, height, width, by_, to + y * width);
      }
    }
  }

  const contents& files_;
  conversion by_;
  band_cache& cache_;
  const std::atomic<bool>& stopping_;
  chunk_decoder decoder_;
  raw_bytes assembled_;
  read_ahead ahead_;
  std::vector<request> wanted_;
  std::vector<band> bands_, put_off_;
  std::size_t decoded_ = 0;
};

}  // namespace gpuvitals::detail::h5
