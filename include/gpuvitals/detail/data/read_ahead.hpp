#pragma once

#include <sys/uio.h>

#include "file_map.hpp"

namespace gpuvitals::detail::h5 {

/// One thread's list of the reads that a batch will make. Reads from storage are started together,
/// and small ones from the page cache are gathered by one system call. It reports no errors:
/// whatever it does not deliver is left to `pread`.
class read_ahead {
 public:
  /// The kernel's own read-ahead does better if the reads are not `scattered`.
  read_ahead(std::size_t most_reads, bool scattered) : scattered_(scattered) {
    reads_.reserve(most_reads);
  }

  void clear() {
    reads_.clear();
    first_gathered_ = end_gathered_ = 0;
  }

  /// The number that the next read gets.
  [[nodiscard]] std::size_t size() const { return reads_.size(); }

  /// `map` may be null.
  void add(int file, const file_map* map, std::uint64_t address, std::size_t size) {
    if (reads_.empty()) check_for_storage();
    if (from_storage_ && scattered_ && size > 0) {
      ::posix_fadvise(file, static_cast<off_t>(address), static_cast<off_t>(size),
                      POSIX_FADV_WILLNEED);
    }
    // A page fault would read far more from storage than is wanted.
    const bool mapped = map != nullptr && !from_storage_ && size > 0;
    reads_.push_back({map, mapped ? map->find(address, size) : nullptr, size});
    // The processor then walks the page table for several reads at once.
    if (mapped) __builtin_prefetch(reads_.back().mapped);
  }

  /// The bytes of a read, until the next call; null if the caller has to read them.
  const std::byte* gathered(std::size_t number) {
    if (number >= reads_.size()) return nullptr;
    if (number < first_gathered_ || number >= end_gathered_) gather_from(number);
    return reads_[number].copy;
  }

  /// These two are only for prefetching, and may be null.
  [[nodiscard]] const std::byte* mapped(std::size_t number) const {
    return number < reads_.size() ? reads_[number].mapped : nullptr;
  }
  /// What to prefetch while using the bytes of a read: its counterpart in the next system call.
  [[nodiscard]] const std::byte* upcoming(std::size_t number) const {
    if (number >= reads_.size()) return nullptr;
    return mapped(number + std::max<std::size_t>(1, end_gathered_ - first_gathered_));
  }

 private:
  struct read {
    const file_map* map;
    const std::byte* mapped;
    std::size_t size;
    const std::byte* copy = nullptr;
  };

  /// Gathering pins each page that it fills, so for a larger read `pread` is quicker.
  static constexpr std::size_t largest_gathered = 16U << 10U;
  static constexpr std::size_t room = 50U << 10U, most_gathered = 63, line = 64;

  /// Takes it that this batch comes from storage if the ones just before it did.
  void check_for_storage() {
    if (!from_storage_ && ++batches_ % 8 != 0) return;
    rusage used{};
    ::getrusage(RUSAGE_THREAD, &used);
    const long accesses = used.ru_inblock + used.ru_majflt;
    from_storage_ = std::exchange(storage_accesses_, accesses) != accesses;
  }

  [[nodiscard]] bool can_gather(const read& r) const {
    return allowed_ && r.mapped != nullptr && r.size <= largest_gathered;
  }

  void gather_from(std::size_t first) {
    first_gathered_ = end_gathered_ = first;
    reads_[first].copy = nullptr;
    if (!can_gather(reads_[first])) return;
    const file_map* const map = reads_[first].map;
    std::byte* const start = buffer_.data() + (line - offset_in_line(buffer_.data()));
    std::array<iovec, most_gathered + 1> from;
    std::size_t count = 0, size = 0;
    for (; count < most_gathered && first + count < reads_.size(); ++count) {
      read& r = reads_[first + count];
      // The kernel copies whole cache lines fastest.
      const std::size_t before = offset_in_line(r.mapped);
      const std::size_t length = (before + r.size + line - 1) / line * line;
      if (!can_gather(r) || r.map != map || size + length > room) break;
      from[count] = {const_cast<std::byte*>(r.mapped - before), length};
      r.copy = start + size + before;
      size += length;
    }
    end_gathered_ = first + count;
    from[count] = {const_cast<std::byte*>(map->last_page()), 1};
    const iovec to{start, size + 1};
    // To this same process: a copy that stops at a missing page, where memcpy would get a signal.
    const ssize_t copied =
        ::process_vm_writev(this_process_id(), from.data(), count + 1, &to, 1, 0);
    if (copied == static_cast<ssize_t>(to.iov_len)) return;
    if (copied < 0 && errno != EFAULT) allowed_ = false;  // as in some sandboxes
    for (std::size_t i = first; i < end_gathered_; ++i) reads_[i].copy = nullptr;
  }

  static std::size_t offset_in_line(const std::byte* at) {
    return reinterpret_cast<std::uintptr_t>(at) % line;
  }

  std::vector<read> reads_;
  // Zeroed, because memory checkers do not see the kernel fill it.
  std::vector<std::byte> buffer_ = std::vector<std::byte>(line + room + 1);
  std::size_t first_gathered_ = 0, end_gathered_ = 0, batches_ = 0;
  long storage_accesses_ = -1;
  bool scattered_, from_storage_ = true, allowed_ = true;
};

}  // namespace gpuvitals::detail::h5
