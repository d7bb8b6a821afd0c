#pragma once

// Undoes the common filters without the HDF5 library, and so without its lock.

#include <libdeflate.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>

#include "library.hpp"

namespace gpuvitals::detail::h5 {

/// h5py's "lzf" compression, which the HDF5 library itself does not know.
inline constexpr H5Z_filter_t lzf_filter = 32000;

/// Returns the decoded size; 0 if the input is damaged or `to` too small. The bytes of `to` past
/// that size are scratch: copying whole blocks there is what makes this quicker than liblzf.
inline std::size_t decode_lzf(std::span<const std::byte> from, std::span<std::byte> to) {
  constexpr std::size_t block = 32;
  const std::byte* in = from.data();
  const std::byte* const in_end = in + from.size();
  std::byte* out = to.data();
  std::byte* const out_end = out + to.size();
  while (in < in_end) {
    const auto control = std::to_integer<std::size_t>(*in++);
    const auto left = static_cast<std::size_t>(in_end - in);
    const auto room = static_cast<std::size_t>(out_end - out);
    if (control < block) {
      const std::size_t length = control + 1;
      if (left >= block && room >= block) {
        std::memcpy(out, in, block);
      } else {
        if (length > left || length > room) return 0;
        std::copy_n(in, length, out);
      }
      in += length;
      out += length;
      continue;
    }
    std::size_t length = (control >> 5U) + 2;
    if (left < (length == 9 ? 2U : 1U)) return 0;
    if (length == 9) length += std::to_integer<std::size_t>(*in++);
    const std::size_t distance = ((control & 31U) << 8U) + std::to_integer<std::size_t>(*in++) + 1;
    if (length > room || distance > static_cast<std::size_t>(out - to.data())) return 0;
    const std::byte* const match = out - distance;
    if (distance >= 8 && room >= length + 8) {
      for (std::size_t i = 0; i < length; i += 8) std::memcpy(out + i, match + i, 8);
    } else {
      for (std::size_t i = 0; i < length; ++i) out[i] = match[i];
    }
    out += length;
  }
  return static_cast<std::size_t>(out - to.data());
}

/// Lets H5Dread decode lzf, unless a filter for it is there already. Needs the lock.
inline void register_lzf() {
  if (H5Zfilter_avail(lzf_filter) > 0) return;
  const auto filter = [](unsigned flags, std::size_t count, const unsigned* values,
                         std::size_t size, std::size_t* capacity, void** buffer) -> std::size_t {
    if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
    // h5py notes the chunk's size, but an earlier filter may have made the chunk larger.
    const std::size_t most = std::min(size * 88, static_cast<std::size_t>(2 * max_chunk_size));
    std::size_t room = std::max<std::size_t>(count >= 3 ? values[2] : 0, size) + 64;
    for (room = std::min(room, most);; room = std::min(2 * room, most)) {
      auto* to = static_cast<std::byte*>(H5allocate_memory(room, false));
      if (to == nullptr) return 0;
      const std::size_t decoded = decode_lzf({static_cast<std::byte*>(*buffer), size}, {to, room});
      if (decoded != 0) {
        H5free_memory(std::exchange(*buffer, to));
        *capacity = room;
        return decoded;
      }
      H5free_memory(to);
      if (room == most) return 0;
    }
  };
  const H5Z_class2_t lzf{H5Z_CLASS_T_VERS, lzf_filter, 0, 1, "lzf", nullptr, nullptr, filter};
  checked(H5Zregister(&lzf), "cannot register the lzf filter");
}

struct filter {
  H5Z_filter_t id = 0;
  unsigned setting = 0;  ///< gzip's level; the size of the values that shuffle split up
  std::string name{};

  [[nodiscard]] bool is_ours() const {
    return id == H5Z_FILTER_DEFLATE || id == H5Z_FILTER_SHUFFLE || id == H5Z_FILTER_FLETCHER32 ||
           id == lzf_filter;
  }
  [[nodiscard]] bool compresses() const {
    return id != H5Z_FILTER_SHUFFLE && id != H5Z_FILTER_FLETCHER32;
  }
};

/// A dataset's filters, in the order of writing.
inline std::vector<filter> filters_of(hid_t creation) {
  std::vector<filter> filters(static_cast<std::size_t>(checked(H5Pget_nfilters(creation))));
  for (unsigned i = 0; i < filters.size(); ++i) {
    filter& f = filters[i];
    std::array<char, 64> name{};
    std::size_t settings = 1;
    unsigned flags = 0;
    f.id = checked(H5Pget_filter2(creation, i, &flags, &settings, &f.setting, name.size() - 1,
                                  name.data(), nullptr));
    std::string_view long_name = name.data();
    f.name = f.id == H5Z_FILTER_DEFLATE ? "gzip" : printable(take_until(long_name, ';'));
    if (f.name.empty()) f.name = "unnamed";
  }
  return filters;
}

/// HDF5's variant: big-endian words, and sums that stay 0 only if every word is.
inline std::uint32_t fletcher32(std::span<const std::byte> data) {
  const auto fold = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 65535 + 1; };
  const auto at = [&](std::size_t i) { return std::to_integer<std::uint64_t>(data[i]); };
  std::uint64_t low = 0, high = 0;
  for (std::size_t i = 0; i < data.size();) {
    const std::size_t end = std::min(data.size(), i + (std::size_t{1} << 20U));
    for (; i + 1 < end; i += 2) high += low += at(i) << 8U | at(i + 1);
    if (i < end) high += low += at(i++) << 8U;
    low = fold(low);
    high = fold(high);
  }
  return static_cast<std::uint32_t>(high << 16U | low);
}

/// With the width known, and in blocks of a known length, the compiler makes vector code of this.
template <std::size_t... place>
std::size_t unshuffle_blocks(const std::byte* __restrict from, std::size_t count,
                             std::byte* __restrict to, std::index_sequence<place...>) {
  constexpr std::size_t block = 16, width = sizeof...(place);
  for (std::size_t left = count / block; left > 0; --left, from += block, to += block * width) {
    for (std::size_t i = 0; i < block; ++i)
      ((to[i * width + place] = from[place * count + i]), ...);
  }
  return count / block * block;
}

/// Shuffling put the first byte of every value first, then every second byte, and so on.
inline void unshuffle(const std::byte* from, std::size_t size, std::size_t width, std::byte* to) {
  const std::size_t count = size / width;
  std::size_t i = 0;
  if (width == 2) i = unshuffle_blocks(from, count, to, std::make_index_sequence<2>{});
  if (width == 4) i = unshuffle_blocks(from, count, to, std::make_index_sequence<4>{});
  for (; i < count; ++i) {
    for (std::size_t place = 0; place < width; ++place)
      to[i * width + place] = from[place * count + i];
  }
  std::copy(from + count * width, from + size, to + count * width);
}

/// Memory that is not touched until it is used.
using raw_bytes = std::unique_ptr<std::byte[]>;
inline raw_bytes allocate_bytes(std::size_t size) {
  return std::make_unique_for_overwrite<std::byte[]>(size);
}

/// One thread's means to decode chunks of up to a given size.
class chunk_decoder {
 public:
  explicit chunk_decoder(std::size_t chunk_size)
      : capacity_(room_for(chunk_size)),
        front_(allocate_bytes(capacity_)),
        back_(allocate_bytes(capacity_)) {
    if (!inflater_) throw std::bad_alloc();
  }

  /// Compressing noise makes it a little larger.
  static std::size_t room_for(std::size_t chunk_size) { return chunk_size + chunk_size / 4 + 1024; }

  /// Where the stored bytes go.
  std::span<std::byte> input() { return {front_.get(), capacity_}; }

  /// `data` is the start of the input, or lies elsewhere and is no larger. Bit i of `skipped` says
  /// that filter i was left out. The result lasts until the next input, and no longer than `data`.
  std::span<const std::byte> decode(const std::vector<filter>& filters, std::uint32_t skipped,
                                    std::span<const std::byte> data) {
    for (std::size_t i = filters.size(); i-- > 0;) {
      if ((skipped >> i & 1U) != 0) continue;
      if (filters[i].id == H5Z_FILTER_FLETCHER32) {
        data = verified(data);
      } else if (filters[i].id != H5Z_FILTER_SHUFFLE || filters[i].setting > 1) {
        const std::size_t size = undo(filters[i], data);
        std::swap(front_, back_);
        data = {front_.get(), size};
      }
    }
    return data;
  }

 private:
  static std::span<const std::byte> verified(std::span<const std::byte> data) {
    const std::size_t size = data.size();
    std::uint32_t stored = 0;
    for (std::size_t i = 1; i <= 4 && i <= size; ++i) {
      stored = stored << 8U | std::to_integer<std::uint32_t>(data[size - i]);
    }
    if (size < 4 || stored != fletcher32(data.first(size - 4))) {
      throw error("is corrupt: its fletcher32 checksum does not match");
    }
    return data.first(size - 4);
  }

  std::size_t undo(const filter& f, std::span<const std::byte> data) {
    const std::byte* from = data.data();
    const std::size_t size = data.size();
    std::byte* to = back_.get();
    std::size_t decoded = 0;
    if (f.id == H5Z_FILTER_SHUFFLE) {
      unshuffle(from, size, f.setting, to);
      decoded = size;
    } else if (f.id == lzf_filter) {
      decoded = decode_lzf({from, size}, {to, capacity_});
    } else if (libdeflate_zlib_decompress(inflater_.get(), from, size, to, capacity_, &decoded) !=
               LIBDEFLATE_SUCCESS) {
      decoded = 0;
    }
    if (decoded == 0) throw error("is corrupt: " + f.name + " cannot decompress it");
    return decoded;
  }

  std::size_t capacity_;
  raw_bytes front_, back_;
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater_{
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
};

}  // namespace gpuvitals::detail::h5
