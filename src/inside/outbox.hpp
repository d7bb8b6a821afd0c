#pragma once

#include <sys/resource.h>

#include <atomic>
#include <string>

#include <gpuvitals/detail/os/posix.hpp>
#include <gpuvitals/detail/text/text.hpp>

#include "report.hpp"

namespace gpuvitals::detail::inside {

/// The job's end of the file of reports. It is opened anew for each write: a job may close every
/// descriptor that it does not know, and then give the number to a file of its own.
class outbox {
 public:
  explicit outbox(std::string_view address) : identity_(take_until(address, ' ')), path_(address) {}

  /// False once `watch` is gone or has stopped reading, or the file cannot be written.
  bool send(const std::string& frame) {
    constexpr std::size_t most_unsent = 8U << 20U;
    constexpr blkcnt_t most_unread = (256 << 20) / 512;
    unsent_ += frame;
    struct stat state{};
    if (::stat(path_.c_str(), &state) != 0 || identity_text(state) != identity_) return false;
    leak_unexplained = (state.st_mode & leak_unexplained_bit) != 0;
    const descriptor file{::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)};
    // The job may have a descriptor to spare later.
    if (!file) return (errno == EMFILE || errno == ENFILE) && unsent_.size() < most_unsent;
    // A recorder may have closed since, and its number gone to a file of the job's.
    if (::fstat(file.get(), &state) != 0 || identity_text(state) != identity_) return false;
    if (state.st_blocks > most_unread || !within_size_limit(state.st_size)) return false;
    const std::string data = std::exchange(unsent_, {});
    return ::write(file.get(), data.data(), data.size()) == std::ssize(data);
  }

  std::atomic<bool> leak_unexplained{false};  ///< as `watch` last said

 private:
  /// A write beyond `ulimit -f` would bring the job a SIGXFSZ.
  [[nodiscard]] bool within_size_limit(off_t size) const {
    constexpr rlim_t of_others = 64U << 20U;
    rlimit limit{};
    return ::getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           static_cast<rlim_t>(size) + unsent_.size() + of_others <= limit.rlim_cur;
  }

  std::string identity_, path_, unsent_;
};

}  // namespace gpuvitals::detail::inside
