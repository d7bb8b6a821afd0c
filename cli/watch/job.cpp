#include "job.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include <gpuvitals/record/process_tree.hpp>

#include "helper.hpp"
#include "relay.hpp"

namespace gpuvitals::cli {
namespace {

/// Takes signals as readings of a file, for the rest of the process's life.
class signal_queue {
 public:
  signal_queue() {
    sigset_t taken;
    ::sigemptyset(&taken);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCONT,
                             SIGCHLD, SIGPIPE, SIGXFSZ}) {
      ::sigaddset(&taken, signal);
    }
    ::sigprocmask(SIG_BLOCK, &taken, &inherited);
    file = detail::descriptor{::signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK)};
    if (!file) detail::throw_system_error("cannot listen for signals");
  }

  /// 0 if there is none. A write of our own that fails is handled where it fails.
  [[nodiscard]] int next() const {
    signalfd_siginfo info{};
    while (::read(file.get(), &info, sizeof info) == sizeof info) {
      if (info.ssi_signo != SIGPIPE && info.ssi_signo != SIGXFSZ)
        return static_cast<int>(info.ssi_signo);
    }
    return 0;
  }

  /// False under `nohup`, for SIGHUP.
  static bool is_heeded(int signal) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    return action.sa_handler != SIG_IGN;
  }

  detail::descriptor file;
  sigset_t inherited{};
};

/// A signal does not say whether it was sent to us or to our whole group, as Ctrl-C is. A job must
/// not get one twice, so a bystander in the group is asked whether it got it too.
class bystander {
 public:
  bystander() {
    pipe_ends question, answer;
    const int in = question.reading.get(), out = answer.writing.get();
    start_helper("signal-probe", {in, out}, [&] {
      for (unsigned char signal = 0; ::read(in, &signal, 1) == 1;) {
        sigset_t wanted;
        ::sigemptyset(&wanted);
        ::sigaddset(&wanted, signal);
        const timespec patience{0, 20 * detail::millisecond};  // some senders go one by one
        const char got = ::sigtimedwait(&wanted, nullptr, &patience) > 0 ? 1 : 0;
        if (::write(out, &got, 1) != 1) break;
      }
    });
    question_ = std::move(question.writing);
    answer_ = std::move(answer.reading);
  }

  [[nodiscard]] bool also_got(int signal) const {
    auto byte = static_cast<unsigned char>(signal);
    return ::write(question_.get(), &byte, 1) == 1 && ::read(answer_.get(), &byte, 1) == 1 &&
           byte != 0;
  }

 private:
  detail::descriptor question_, answer_;
};

int milliseconds_until(detail::timestamp time) {
  return static_cast<int>(
      std::clamp<detail::timestamp>((time - detail::now()) / detail::millisecond + 1, 0, 1000));
}

bool same_file(int a, int b) {
  struct stat first{}, second{};
  return ::fstat(a, &first) == 0 && ::fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

/// One relay for both streams if they go to one place, which keeps their order.
std::vector<relay> start_relays() {
  std::vector<relay> relays;
  relays.emplace_back(STDOUT_FILENO);
  if (!same_file(STDOUT_FILENO, STDERR_FILENO)) relays.emplace_back(STDERR_FILENO);
  return relays;
}

using text_block = std::array<char, std::size_t{1} << 16U>;

class started_job final : public job {
 public:
  explicit started_job(const std::vector<std::string>& command) : launch_(command) {
    name = command.front().substr(command.front().rfind('/') + 1);
    tree_.spare();
    pipe_ends gate;
    root = ::fork();
    if (root < 0) detail::throw_system_error("cannot start a process");
    if (root == 0) {
      ::dup2(relays_.front().inlet.get(), STDOUT_FILENO);
      ::dup2(relays_.back().inlet.get(), STDERR_FILENO);
      ::sigprocmask(SIG_SETMASK, &signals_.inherited, nullptr);
      gate.writing = {};
      pollfd opened{gate.reading.get(), POLLIN, 0};
      ::poll(&opened, 1, 5000);  // a driver that hangs must not keep the job from starting
      launch_.become();
    }
    for (relay& one : relays_) one.inlet = {};
    gate_ = std::move(gate.writing);
  }

  void begin() override {
    gate_ = {};
    launch_.confirm();
  }

  void attend(detail::timestamp until, const output_reader& read) override {
    const bool had_ended = ended;
    while (ended == had_ended && !stop_wanted && detail::now() < until) serve(until, read);
  }

  void finish(const output_reader& read) override {
    for (relay& one : relays_) one.drain();
    while ((relays_.front().tap || relays_.back().tap) && !stop_wanted) {
      serve(detail::now() + detail::second, read);
    }
  }

  std::vector<int> members() override { return tree_.members(); }

 private:
  void serve(detail::timestamp until, const output_reader& read) {
    std::array<pollfd, 3> files{
        {{signals_.file.get(), POLLIN, 0}, {-1, POLLIN, 0}, {-1, POLLIN, 0}}};
    for (std::size_t i = 0; i < relays_.size(); ++i) files[i + 1].fd = relays_[i].tap.get();
    if (::poll(files.data(), files.size(), milliseconds_until(until)) <= 0) return;
    for (std::size_t i = 0; i < relays_.size(); ++i) {
      if (files[i + 1].revents == 0) continue;
      text_block block;
      const ssize_t got = ::read(files[i + 1].fd, block.data(), block.size());
      if (got == 0) relays_[i].tap = {};
      if (got <= 0) continue;
      const std::string_view text{block.data(), static_cast<std::size_t>(got)};
      output_skipped = output_skipped || text.find(relay::gap.substr(1)) != std::string_view::npos;
      read(text);
    }
    if (files[0].revents == 0) return;
    // Signals come lowest first, so one that ended the job is passed on before its end is seen.
    while (const int signal = signals_.next()) take(signal);
  }

  void take(int signal) {
    if (signal == SIGCHLD) {
      if (const auto status = tree_.reap(ended ? 0 : root)) wait_status = status;
      ended = wait_status.has_value();
    } else if (ended) {
      stop_wanted = stop_wanted || (signal != SIGCONT && signal_queue::is_heeded(signal));
    } else {
      was_suspended = was_suspended || signal == SIGCONT;
      if (!bystander_.also_got(signal) || ::getpgid(root) != ::getpgrp()) ::kill(root, signal);
    }
  }

  signal_queue signals_;
  std::vector<relay> relays_ = start_relays();
  bystander bystander_;
  detail::process_tree tree_;  // after our helpers, which are then no part of it
  launch launch_;
  detail::descriptor gate_;
};

class attached_job final : public job {
 public:
  explicit attached_job(int pid) : known_{pid} {
    const auto state = detail::read_process(pid);
    if (!state || state->ended) throw error("there is no process " + std::to_string(pid));
    root = pid;
    name = state->name;
    for (const char* stream : {"fd/1", "fd/2"}) {
      // Reading a pipe or a terminal would take the text from whoever it is for.
      const std::string path = detail::proc_path(pid, stream);
      struct stat kind{};
      if (::stat(path.c_str(), &kind) != 0 || !S_ISREG(kind.st_mode)) continue;
      detail::descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
      if (!file || (!logs_.empty() && same_file(logs_[0].get(), file.get()))) continue;
      ::lseek(file.get(), 0, SEEK_END);
      logs_.push_back(std::move(file));
    }
  }

  void attend(detail::timestamp until, const output_reader& read) override {
    pollfd signalled{signals_.file.get(), POLLIN, 0};
    ::poll(&signalled, 1, milliseconds_until(until));
    while (const int signal = signals_.next()) {
      stop_wanted |= signal != SIGCONT && signal != SIGCHLD && signal_queue::is_heeded(signal);
    }
    const auto state = detail::read_process(root);
    ended = ended || !state || state->ended;
    was_suspended = was_suspended || (state && state->stopped);
    for (const detail::descriptor& log : logs_) {
      text_block block;
      for (int blocks = 0; blocks < 64; ++blocks) {
        const ssize_t got = ::read(log.get(), block.data(), block.size());
        if (got <= 0) break;
        read({block.data(), static_cast<std::size_t>(got)});
      }
    }
  }

  /// Orphans go to someone else here, so whoever was once seen is kept in view.
  std::vector<int> members() override {
    known_ = detail::with_descendants(std::move(known_));
    std::erase(known_, ::getpid());
    return known_;
  }

 private:
  signal_queue signals_;
  std::vector<int> known_;
  std::vector<detail::descriptor> logs_;
};

}  // namespace

std::unique_ptr<job> start_job(const std::vector<std::string>& command) {
  // If a standard stream is closed, none of our own files may take its number.
  for (int file = STDIN_FILENO; file <= STDERR_FILENO; ++file) {
    if (::fcntl(file, F_GETFD) < 0) ::open("/dev/null", O_RDWR | O_CLOEXEC);
  }
  return std::make_unique<started_job>(command);
}

std::unique_ptr<job> attach_job(int pid) { return std::make_unique<attached_job>(pid); }

}  // namespace gpuvitals::cli
