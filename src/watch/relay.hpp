#pragma once

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>

#include <climits>

#include <gpuvitals/detail/os/posix.hpp>
#include <gpuvitals/detail/os/process_tree.hpp>

#include "helper.hpp"

namespace gpuvitals::detail::tool {

inline constexpr int pipe_size = 1 << 20;

/// What the job's pipe grows to in a flood. All that it holds fits into the copy, with room left.
inline constexpr int inlet_size = pipe_size / 2;

/// Ends the line that a gap has cut short. The control character makes the reader drop it.
inline constexpr std::string_view relay_gap = "\x18\n";

/// The job keeps the real terminal for its input and its signals. What it does to the
/// pseudo-terminal, through which its output goes, has to reach the real one, and vice versa.
class terminal_mirror {
 public:
  /// Opens a terminal like `real`, if that is one. If none is to be had, a pipe has to do.
  terminal_mirror(int real, pipe_ends& ends) {
    if (::tcgetattr(real, &modes_) != 0) return;
    descriptor master{::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
    if (!master || ::grantpt(master.get()) != 0 || ::unlockpt(master.get()) != 0) return;
    descriptor slave{::open(::ptsname(master.get()), O_RDWR | O_NOCTTY | O_CLOEXEC)};
    modes_.c_oflag &= ~tcflag_t{OPOST};  // the real terminal translates line ends
    if (!slave || ::tcsetattr(slave.get(), TCSANOW, &modes_) != 0) return;
    real_ = real;
    pseudo_ = master.get();
    copy_size();
    ends.reading = std::move(master);
    ends.writing = std::move(slave);
  }

  [[nodiscard]] bool active() const { return real_ >= 0; }

  void update() {
    if (!active()) return;
    // The job has had the real terminal's signal already, but then still saw the old size.
    if (copy_size()) ::kill(0, SIGWINCH);

    termios wanted{}, real{};
    if (::tcgetattr(pseudo_, &wanted) != 0 || same_input(wanted, modes_)) return;
    if (::tcgetpgrp(real_) != ::getpgrp() || ::tcgetattr(real_, &real) != 0) return;
    modes_ = wanted;
    wanted.c_oflag = real.c_oflag;
    ::tcsetattr(real_, TCSANOW, &wanted);
  }

 private:
  static bool same_input(const termios& a, const termios& b) {
    return a.c_iflag == b.c_iflag && a.c_lflag == b.c_lflag &&
           std::equal(std::begin(a.c_cc), std::end(a.c_cc), std::begin(b.c_cc));
  }

  bool copy_size() {
    winsize size{};
    if (::ioctl(real_, TIOCGWINSZ, &size) != 0) return false;
    if (size.ws_col == size_.ws_col && size.ws_row == size_.ws_row) return false;
    size_ = size;
    return ::ioctl(pseudo_, TIOCSWINSZ, &size) == 0;
  }

  int real_ = -1, pseudo_ = -1;
  termios modes_{};
  winsize size_{};
};

/// As many whole lines as a pipe takes in one piece; or one line, if it is longer than that.
inline std::string_view first_lines(std::string_view text) {
  if (text.size() <= PIPE_BUF) return text;
  auto end = text.rfind('\n', PIPE_BUF - 1);
  if (end == std::string_view::npos) end = text.find('\n');
  return end == std::string_view::npos ? text : text.substr(0, end + 1);
}

/// The relay's end of the copy that `watch` reads. Nothing here ever waits.
struct tap_writer {
  int file;
  int skips;  ///< an eventfd, since the news of a gap must not need room in the copy
  bool gap_owed = false;
  timestamp rest_until = 0;

  void write(std::string_view text) {
    if (file < 0 || text.empty()) return;
    if (!mark_gap() || ::write(file, text.data(), text.size()) != std::ssize(text)) skip();
  }

  /// Of a flood that is too fast to be read, most is left out at once. To read all that it could,
  /// `watch` would take a whole core from the job.
  void tee(int source, std::size_t size) {
    if (file < 0) return;
    if (now() < rest_until) return skip();
    if (mark_gap() && std::cmp_equal(::tee(source, file, size, SPLICE_F_NONBLOCK), size)) return;
    rest_until = now() + second / 10;
    skip();
  }

 private:
  bool mark_gap() {
    gap_owed = gap_owed && ::write(file, relay_gap.data(), relay_gap.size()) < 0;
    return !gap_owed;
  }

  void skip() {
    if (!std::exchange(gap_owed, true)) ::eventfd_write(skips, 1);
  }
};

/// The inside of the relay's process.
class relay_loop {
 public:
  /// Nothing may have been written to `source` yet.
  relay_loop(int source, int destination, tap_writer tap, int stay, terminal_mirror terminal)
      : source_(source),
        destination_(destination),
        stay_(stay),
        tap_(tap),
        terminal_(terminal),
        can_splice_(!terminal.active() && can_splice()) {}

  void run() {
    for (bool open = true; open;) {
      std::array<pollfd, 3> files{{{source_, POLLIN, 0}, {stay_, POLLIN, 0}, {destination_, 0, 0}}};
      ::poll(files.data(), files.size(), held_ > 0 ? 0 : terminal_.active() ? 100 : -1);
      terminal_.update();
      ssize_t got = pass_some();
      if (files[1].revents != 0) {
        // No more than a pipe holds can be from before the request. An orphan may write for ever.
        for (ssize_t passed = 0; got > 0 && passed < pipe_size; passed += got) got = pass_some();
        ::close(std::exchange(tap_.file, -1));
        ::close(std::exchange(stay_, -1));
      }
      open = got >= 0 && files[2].revents == 0;
    }
    terminal_.update();
  }

 private:
  /// A socket would take a part of a page, and a sandbox may lack the calls.
  [[nodiscard]] bool can_splice() const {
    struct stat kind{};
    const auto finds_nothing = [](ssize_t moved) { return moved < 0 && errno == EAGAIN; };
    return ::fstat(destination_, &kind) == 0 && !S_ISSOCK(kind.st_mode) &&
           ::isatty(destination_) == 0 &&
           finds_nothing(::tee(source_, tap_.file, 1, SPLICE_F_NONBLOCK)) &&
           finds_nothing(::splice(source_, nullptr, destination_, nullptr, 1, SPLICE_F_NONBLOCK));
  }

  [[nodiscard]] std::size_t waiting() const {
    int bytes = 0;
    ::ioctl(source_, FIONREAD, &bytes);
    return static_cast<std::size_t>(bytes);
  }

  /// The bytes read. Negative once either side is gone: the job's next write then fails.
  ssize_t pass_some() {
    // A pipe holds 16 pages, however little is on them, so single lines are copied.
    constexpr std::size_t flood = std::size_t{1} << 15U;
    const std::size_t size = can_splice_ ? waiting() : 0;
    return size >= flood ? move_pages(size) : copy_lines();
  }

  /// A write that a pipe takes in one piece lies on one page, and pages move whole.
  ssize_t move_pages(std::size_t size) {
    // Only now, since a user's pipes share a quota.
    const bool roomy = ::fcntl(source_, F_SETPIPE_SZ, inlet_size) > 0;
    tap_.tee(source_, size);
    if (!deliver({block_.data(), std::exchange(held_, 0)})) return -1;
    for (std::size_t left = size; left > 0; left = std::min(left, waiting())) {
      const ssize_t moved = ::splice(source_, nullptr, destination_, nullptr, left, 0);
      if (moved < 0 && !await_room()) return -1;
      if (moved > 0) left -= static_cast<std::size_t>(moved);
    }
    // Waking us for each of its writes would cost the job more than the writes do.
    if (roomy && size < inlet_size) pause_for(200 * microsecond);
    return static_cast<ssize_t>(size);
  }

  ssize_t copy_lines() {
    const ssize_t got = ::read(source_, block_.data() + held_, block_.size() - held_);
    const bool gone = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
    const auto fresh = static_cast<std::size_t>(std::max<ssize_t>(got, 0));
    const std::string_view text{block_.data(), held_ + fresh};
    tap_.write(text.substr(held_));
    // A read can end within a line. Its start waits for one more read, which never blocks.
    const std::size_t unfinished = text.size() - (text.rfind('\n') + 1);
    held_ = fresh > 0 && unfinished < PIPE_BUF ? unfinished : 0;
    if (!deliver(text.substr(0, text.size() - held_)) || gone) return -1;
    std::memmove(block_.data(), block_.data() + text.size() - held_, held_);
    return static_cast<ssize_t>(fresh);
  }

  /// Others may write to the same place, and must not get between the parts of a line.
  [[nodiscard]] bool deliver(std::string_view text) const {
    while (!text.empty()) {
      const std::string_view lines = first_lines(text);
      const ssize_t written = ::write(destination_, lines.data(), lines.size());
      if (written < 0 && !await_room()) return false;
      if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
    }
    return true;
  }

  /// After a write that failed. False if another would fail too.
  [[nodiscard]] bool await_room() const {
    if (errno != EAGAIN) return errno == EINTR;
    pollfd room{destination_, POLLOUT, 0};
    ::poll(&room, 1, -1);
    return true;
  }

  /// One read empties the pipe, and so never ends within one of the job's writes.
  static inline std::array<char, inlet_size + PIPE_BUF> block_;

  int source_, destination_, stay_;
  tap_writer tap_;
  terminal_mirror terminal_;
  bool can_splice_;
  std::size_t held_ = 0;  ///< the start of a line, at the front of the block
};

/// Passes the job's output on to one of our own files, and gives us a copy. It is a process of its
/// own, so the job neither waits for us nor dies with us: it lasts until the last writer is gone.
class relay {
 public:
  /// True of a terminal, a pipe, a stream socket and /dev/null, while they can be written to. Any
  /// other file has ways of its own, and the job must get it as it is.
  static bool suits(int destination) {
    struct stat kind{}, null{};
    pollfd state{destination, 0, 0};
    const bool usable = ::fstat(destination, &kind) == 0 && ::poll(&state, 1, 0) == 0 &&
                        ::fcntl(destination, F_GETFD) == 0 &&
                        (::fcntl(destination, F_GETFL) & O_ACCMODE) != O_RDONLY;
    if (!usable) return false;
    if (S_ISSOCK(kind.st_mode)) {
      int type = 0;
      socklen_t size = sizeof type;
      return ::getsockopt(destination, SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
             type == SOCK_STREAM;
    }
    const bool discards =
        S_ISCHR(kind.st_mode) && ::stat("/dev/null", &null) == 0 && kind.st_rdev == null.st_rdev;
    return S_ISFIFO(kind.st_mode) || discards || ::isatty(destination) != 0;
  }

  explicit relay(int destination) : streams{destination} {
    pipe_ends output, copy, stay;
    const terminal_mirror terminal{destination, output};
    for (const int file : {output.reading.get(), copy.reading.get(), copy.writing.get()}) {
      ::fcntl(file, F_SETFL, O_NONBLOCK);
    }
    ::fcntl(copy.writing.get(), F_SETPIPE_SZ, pipe_size);
    const int source = output.reading.get();
    const tap_writer writer{copy.writing.get(), skips_.get()};
    relay_loop loop{source, destination, writer, stay.reading.get(), terminal};
    process_ = start_helper("output-relay",
                            {source, destination, writer.file, writer.skips, stay.reading.get()},
                            [&] { loop.run(); });
    inlet = std::move(output.writing);
    tap = std::move(copy.reading);
    stay_ = std::move(stay.writing);
  }

  /// What the job writes to: a terminal if the destination is one, and otherwise a pipe.
  descriptor inlet;

  /// The job's streams that are to lead to the inlet.
  std::vector<int> streams;

  /// The copy, which never blocks. What finds no room is left out, and `relay_gap` put there.
  descriptor tap;

  /// Whether anything was left out of the copy since the last call.
  [[nodiscard]] bool has_skipped() const {
    eventfd_t count = 0;
    return ::eventfd_read(skips_.get(), &count) == 0;
  }

  /// Asks for the tap to be closed once all that has been written so far is passed on.
  void drain() { stay_ = {}; }

  /// Continues the relay, in case it was stopped with our whole group.
  void resume() const { ::kill(process_, SIGCONT); }

 private:
  int process_ = 0;
  descriptor stay_;
  descriptor skips_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace gpuvitals::detail::tool
