#pragma once

#include <sys/socket.h>

#include <array>
#include <functional>
#include <utility>

#include "run_context.hpp"

namespace gpuvitals {

/// Someone else's process on the same device: what it holds is not counted as the job's.
/// It is forked at once, so make it before the job opens a device. It waits to be asked.
class neighbour {
 public:
  neighbour(const run_context& context, const std::function<bool()>& attempt) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      detail::throw_system_error("cannot start a neighbour");
    }
    go_ = detail::descriptor{ends[0]};
    const detail::descriptor theirs{ends[1]};
    pid_ = detail::fork_dependent();
    if (pid_ == 0) {
      char go = 0;
      bool succeeded = false;
      const detail::job_ending ending =
          detail::run_guarded([&] { succeeded = ::read(theirs.get(), &go, 1) == 1 && attempt(); });
      const bool broke = ending.status != status::passed && !ending.out_of_memory;
      if (broke) detail::write_all(STDERR_FILENO, "neighbour: " + ending.reason + "\n");
      ::_exit(broke ? detail::exit_error : succeeded ? detail::exit_fine : detail::exit_failed);
    }
    detail::send(detail::internals_of(context).order.channel, detail::message::outsider, pid_);
  }

  neighbour(const neighbour&) = delete;
  neighbour& operator=(const neighbour&) = delete;

  ~neighbour() {
    if (pid_ == 0) return;
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  /// Lets it make its one attempt. False if that returned false or ran out of memory.
  bool succeeds() {
    if (pid_ == 0) throw error("a neighbour makes only one attempt");
    ::send(go_.get(), "!", 1, MSG_NOSIGNAL);
    const int how = detail::wait_for(std::exchange(pid_, 0));
    if (!WIFEXITED(how) || WEXITSTATUS(how) > detail::exit_failed) {
      throw error("the neighbour " + detail::ending_text(how));
    }
    return WEXITSTATUS(how) == detail::exit_fine;
  }

 private:
  detail::descriptor go_;
  int pid_ = 0;
};

}  // namespace gpuvitals
