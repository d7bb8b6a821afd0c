#pragma once

// The types of stored values, and their conversion to floats.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "library.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace gpuvitals::detail::h5 {

struct conversion {
  float scale = 1;  ///< value * scale + offset
  float offset = 0;
  bool past_cache = false;  ///< write to memory without first loading what is overwritten
  /// Is prefetched at the pace of the conversion, for as many bytes. It need not be readable.
  const std::byte* upcoming = nullptr;
};

/// A batch this large would only push everything else out of the processor's cache.
constexpr bool is_past_cache(std::size_t values) { return values * sizeof(float) >= 8U << 20U; }

/// Converts `count` values that lie `stride` values apart.
using converter = void (*)(const std::byte* from, std::size_t stride, std::size_t count,
                           conversion by, float* to);

struct float16 {
  std::uint16_t bits;

  // Masks in place of branches, so that loops over this are vectorized.
  [[gnu::always_inline]] explicit operator float() const {
    const std::uint32_t size = bits & 0x7FFFU;
    const auto all_if = [](bool holds) { return 0U - static_cast<std::uint32_t>(holds); };
    const std::uint32_t normal =
        (size << 13U) + 0x38000000U + (all_if(size >= 0x7C00) & 0x38000000U);
    const float tiny = static_cast<float>(static_cast<std::int32_t>(size)) * 0x1p-24F;
    const std::uint32_t is_tiny = all_if(size < 0x400);
    return std::bit_cast<float>((is_tiny & std::bit_cast<std::uint32_t>(tiny)) |
                                (~is_tiny & normal) | (bits & 0x8000U) << 16U);
  }
};

template <class Stored, bool swapped>
[[gnu::always_inline]] inline float value_at(const std::byte* from) {
  Stored value;
  if constexpr (swapped && sizeof value == 2) {
    value = std::bit_cast<Stored>(static_cast<std::uint16_t>(
        __builtin_bswap16(std::bit_cast<std::uint16_t>(std::array{from[0], from[1]}))));
  } else if constexpr (swapped) {
    std::array<std::byte, sizeof value> turned;
    std::reverse_copy(from, from + sizeof value, turned.begin());
    value = std::bit_cast<Stored>(turned);
  } else {
    std::memcpy(&value, from, sizeof value);
  }
  return static_cast<float>(value);
}

constexpr std::size_t line_size = 64, line_values = line_size / sizeof(float);

/// Starts to load the next `size` bytes of a stream into the processor's cache, each line once, and
/// returns their end. It never faults.
template <std::size_t size>
[[gnu::always_inline]] inline std::uintptr_t prefetch(std::uintptr_t at) {
  for (std::size_t i = 0; i < size && at % line_size < size; i += line_size) {
    __builtin_prefetch(std::bit_cast<const void*>(at + i), 0, 2);
  }
  return at + size;
}

#ifdef __x86_64__
/// Writes a cache line to memory without first loading it.
template <bool avx2>
void stream_line(const float* from, float* to) {
  // Written out, because g++ leaves a loop's values on the stack.
  _mm_stream_ps(to, _mm_load_ps(from));
  _mm_stream_ps(to + 4, _mm_load_ps(from + 4));
  _mm_stream_ps(to + 8, _mm_load_ps(from + 8));
  _mm_stream_ps(to + 12, _mm_load_ps(from + 12));
}

template <>
[[gnu::target("avx2")]] inline void stream_line<true>(const float* from, float* to) {
  _mm256_stream_ps(to, _mm256_load_ps(from));
  _mm256_stream_ps(to + 8, _mm256_load_ps(from + 8));
}
#endif

template <class Stored, bool swapped, bool avx2 = false>
[[gnu::always_inline]] inline void convert_values(const std::byte* __restrict from,
                                                  std::size_t stride, std::size_t count,
                                                  conversion by, float* __restrict to) {
  // At -O2, g++ vectorizes only a loop whose length it knows.
  constexpr std::size_t block = 2 * line_values;
  auto upcoming = reinterpret_cast<std::uintptr_t>(by.upcoming != nullptr ? by.upcoming : from);
#ifdef __x86_64__
  if (!swapped && stride == 1 && by.past_cache) {
    for (; count > 0 && reinterpret_cast<std::uintptr_t>(to) % line_size != 0; --count) {
      *to++ = value_at<Stored, swapped>(from) * by.scale + by.offset;
      from += sizeof(Stored);
    }
    for (; count >= block; count -= block, from += block * sizeof(Stored), to += block) {
      upcoming = prefetch<block * sizeof(Stored)>(upcoming);
      alignas(32) std::array<float, block> values;
      for (std::size_t i = 0; i < block; ++i) {
        values[i] = value_at<Stored, swapped>(from + i * sizeof(Stored)) * by.scale + by.offset;
      }
      stream_line<avx2>(values.data(), to);
      stream_line<avx2>(values.data() + line_values, to + line_values);
    }
    _mm_sfence();
  }
#endif
  if (!swapped && stride == 1) {
    for (; count >= block; count -= block, from += block * sizeof(Stored), to += block) {
      upcoming = prefetch<block * sizeof(Stored)>(upcoming);
      if (constexpr std::size_t ahead = 4 * block; count >= ahead + block) {
        __builtin_prefetch(to + ahead, 1);
        __builtin_prefetch(to + ahead + line_values, 1);
      }
      for (std::size_t i = 0; i < block; ++i) {
        to[i] = value_at<Stored, swapped>(from + i * sizeof(Stored)) * by.scale + by.offset;
      }
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    to[i] = value_at<Stored, swapped>(from + i * stride * sizeof(Stored)) * by.scale + by.offset;
  }
}

template <class Stored, bool swapped>
void convert_anywhere(const std::byte* __restrict from, std::size_t stride, std::size_t count,
                      conversion by, float* __restrict to) {
  convert_values<Stored, swapped>(from, stride, count, by, to);
}

#ifdef __x86_64__
template <class Stored>
[[gnu::target("avx2")]] void convert_with_avx2(const std::byte* __restrict from, std::size_t stride,
                                               std::size_t count, conversion by,
                                               float* __restrict to) {
  convert_values<Stored, false, true>(from, stride, count, by, to);
}
#endif

template <class Stored>
converter converter_for(bool swapped) {
  if constexpr (sizeof(Stored) > 1) {
    if (swapped) return convert_anywhere<Stored, true>;
  }
#ifdef __x86_64__
  if constexpr (sizeof(Stored) <= 2) {
    if (__builtin_cpu_supports("avx2")) return convert_with_avx2<Stored>;
  }
#endif
  return convert_anywhere<Stored, false>;
}

/// The type of a dataset's values, as they reach our memory.
struct element {
  const char* name = "";
  std::size_t size = 0;
  converter convert = nullptr;
  bool swapped = false;
  bool as_stored = true;  ///< false if it takes HDF5 to make doubles of them
};

/// Booleans are enumerations to h5py, and bit fields to PyTables.
inline bool is_numeric(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  return kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM || kind == H5T_BITFIELD;
}

inline bool has_fields(hid_t type, std::size_t exponent_bits, std::size_t mantissa_bits) {
  std::size_t sign = 0, exponent = 0, exponent_size = 0, mantissa = 0, mantissa_size = 0;
  checked(H5Tget_fields(type, &sign, &exponent, &exponent_size, &mantissa, &mantissa_size));
  return exponent_size == exponent_bits && mantissa_size == mantissa_bits && mantissa == 0 &&
         exponent == mantissa_bits && H5Tget_ebias(type) == (1U << (exponent_bits - 1)) - 1;
}

inline element element_of(hid_t stored) {
  if (!is_numeric(stored)) {
    throw error("holds no plain numbers; encoded pictures, text and records cannot be loaded");
  }
  const bool enumerated = H5Tget_class(stored) == H5T_ENUM;
  const handle type{enumerated ? H5Tget_super(stored) : H5Tcopy(stored)};
  const std::size_t size = H5Tget_size(type);
  const bool swapped = size > 1 && H5Tget_order(type) != H5Tget_order(H5T_NATIVE_INT);
  const auto as = [&]<class Stored>(Stored, const char* name) {
    return element{name, size, converter_for<Stored>(swapped), swapped};
  };
  const H5T_class_t kind = H5Tget_class(type);
  if (H5Tget_precision(type) == 8 * size && kind == H5T_FLOAT) {
    if (size == 2 && has_fields(type, 5, 10)) return as(float16{}, "float16");
    if (size == 4 && has_fields(type, 8, 23)) return as(float{}, "float32");
    if (size == 8 && has_fields(type, 11, 52)) return as(double{}, "float64");
  } else if (H5Tget_precision(type) == 8 * size) {
    const bool sign = kind == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_2;
    const bool flag = size == 1 && enumerated && H5Tget_nmembers(stored) == 2;
    if (size == 1 && sign) return as(std::int8_t{}, flag ? "bool" : "int8");
    if (size == 1) return as(std::uint8_t{}, flag ? "bool" : "uint8");
    if (size == 2) return sign ? as(std::int16_t{}, "int16") : as(std::uint16_t{}, "uint16");
    if (size == 4) return sign ? as(std::int32_t{}, "int32") : as(std::uint32_t{}, "uint32");
    if (size == 8) return sign ? as(std::int64_t{}, "int64") : as(std::uint64_t{}, "uint64");
  }
  return {"numbers of unusual width", sizeof(double), converter_for<double>(false), false, false};
}

}  // namespace gpuvitals::detail::h5
