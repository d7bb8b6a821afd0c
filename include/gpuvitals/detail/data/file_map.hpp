#pragma once

#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>

#include "file.hpp"

namespace gpuvitals::detail::h5 {

/// A mapped file whose bytes are never loaded directly, because that raises SIGBUS once the file
/// is cut short. Its addresses go only to prefetch instructions and to the kernel, which cannot.
class file_map {
 public:
  /// Null if the file is larger than `most` bytes, or cannot be mapped.
  static std::unique_ptr<const file_map> of(int file, double most) {
    struct stat state{};
    rlimit addresses{};
    if (::fstat(file, &state) != 0 || static_cast<double>(state.st_size) > most) return nullptr;
    // Under `ulimit -v` the program has better uses for its addresses.
    if (::getrlimit(RLIMIT_AS, &addresses) != 0 || addresses.rlim_cur != RLIM_INFINITY) {
      return nullptr;
    }
    auto map = std::make_unique<file_map>(file, static_cast<std::size_t>(state.st_size));
    return map->start_ == MAP_FAILED ? nullptr : std::move(map);
  }

  file_map(int file, std::size_t size)
      : size_(size),
        last_page_((size - 1) & ~(static_cast<std::size_t>(::getpagesize()) - 1)),
        populated_(size / region + 1),
        start_(::mmap(nullptr, size, PROT_READ, MAP_SHARED, file, 0)) {}
  file_map(const file_map&) = delete;
  file_map& operator=(const file_map&) = delete;
  ~file_map() {
    if (start_ != MAP_FAILED) ::munmap(start_, size_);
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  /// A cut leaves zeros in the page that it goes through, and only the pages after it fail. So
  /// while the kernel can read this one, all that `find` gives is whole.
  [[nodiscard]] const std::byte* last_page() const { return at(last_page_); }

  /// Null for a range that reaches the last page.
  [[nodiscard]] const std::byte* find(std::uint64_t address, std::size_t size) const {
    if (address > last_page_ || size > last_page_ - address) return nullptr;
    for (std::size_t i = address / region; i * region < address + size; ++i) {
      if (!populated_[i].load(std::memory_order_relaxed)) populate(i);
    }
    return at(address);
  }

 private:
  static constexpr std::size_t region = 1U << 20U;

  [[nodiscard]] std::byte* at(std::size_t address) const {
    return static_cast<std::byte*>(start_) + address;
  }

  /// A prefetch skips pages that are not in the page table. Before Linux 5.14 this fails.
  void populate(std::size_t i) const {
    constexpr int populate_read = 22;  // MADV_POPULATE_READ, which older C libraries lack
    populated_[i].store(true, std::memory_order_relaxed);
    ::madvise(at(i * region), std::min(region, size_ - i * region), populate_read);
  }

  std::size_t size_, last_page_;
  mutable std::vector<std::atomic<bool>> populated_;
  void* start_;
};

}  // namespace gpuvitals::detail::h5
