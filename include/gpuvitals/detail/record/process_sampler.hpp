#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "../os/clock.hpp"
#include "../os/proc.hpp"
#include "container_sampler.hpp"
#include "sampler.hpp"

namespace gpuvitals::detail {

/// User time is of use only beside probes, and a week of it takes room.
enum class user_time { kept, left_out };

/// Samples the memory, CPU time, reads and states of the job's processes.
class process_sampler final : public sampler {
 public:
  explicit process_sampler(user_time wanted = user_time::kept) : user_time_(wanted) {}

  [[nodiscard]] bool is_due() const { return now() >= due_; }

  void sample(trace& out, const std::vector<int>& job) override {
    if (is_due()) settle(out, job);
  }

  void settle(trace& out, const std::vector<int>& job) override { sample_at(now(), out, job); }

  void sample_at(timestamp time, trace& out, const std::vector<int>& job) {
    due_ = time + 25 * millisecond;
    const bool keep_open = job.size() <= 128;  // each takes four descriptors
    std::map<int, followed> gone = std::exchange(followed_, {});
    for (const int pid : job) {
      const auto [place, is_new] = gone.try_emplace(pid, pid, keep_open);
      if (!read(place->second, time, out)) continue;
      if (is_new) ++started_;
      followed_.insert(gone.extract(place));
    }
    // A parent inherits the reads of a child that it collects. An orphan's are kept here.
    for (const auto& [pid, one] : gone) {
      if (!follows(one.parent)) of_departed_.add(one.totals);
    }
    if (followed_.empty()) return;
    add_sums(time, out);
    // The youngest is the furthest inside whatever confines the job.
    container_.sample_at(time, out, follows(job.back()) ? job.back() : followed_.rbegin()->first);
  }

  /// Whether the process was there at the last sample.
  [[nodiscard]] bool follows(int pid) const { return followed_.contains(pid); }

 private:
  struct running_totals {
    double bytes_read = 0, disk_bytes = 0, disk_written = 0, major_faults = 0;

    void add(const running_totals& more) {
      bytes_read += more.bytes_read;
      disk_bytes += more.disk_bytes;
      disk_written += more.disk_written;
      major_faults += more.major_faults;
    }
  };

  struct followed {
    followed(int process, bool keep_open)
        : pid(process),
          stat(proc_path(process, "stat"), keep_open),
          statm(proc_path(process, "statm"), keep_open),
          io(proc_path(process, "io"), keep_open),
          schedstat(proc_path(process, "schedstat"), keep_open) {}

    int pid;
    proc_file stat, statm, io, schedstat;
    int parent = 0;
    timestamp last_seen = 0, slow_due = 0;
    running_totals totals{};
    bool shows_reads = false, reads_disk = false, blocked = false, thread_blocked = false;
    double disk_wait = 0, swapped = 0, threads = 0, allowed_cpus = 0;
    double cpu_seconds = 0, user_seconds = 0;
    std::optional<double> anonymous_memory{}, run_queue_wait{};
    bool seems_idle = false;  ///< by its last two readings
    std::optional<clockid_t> clock = cpu_clock_of(pid);
    timestamp run_time = 0;  ///< by that clock, before the last reading; 0 if unknown
  };

  /// False if the process has ended.
  bool read(followed& one, timestamp time, trace& out) const {
    const bool thorough = time >= one.slow_due;
    if ((may_have_run(one) || thorough) && !read_figures(one)) return false;
    if (thorough) {  // these cost more than all the rest
      one.slow_due = time + second;
      const std::string status = read_file(proc_path(one.pid, "status")).value_or("");
      one.swapped = proc_field(status, "VmSwap:").value_or(0) * kibi;
      one.allowed_cpus = allowed_cpus_of(one.pid);
      one.thread_blocked = std::exchange(one.reads_disk, false) && has_blocked_thread(one.pid);
    }
    if ((one.blocked || one.thread_blocked) && one.last_seen != 0) {
      one.disk_wait += to_seconds(time - one.last_seen);
    }
    one.last_seen = time;

    out.add(gauge::cpu_time, one.pid, time, one.cpu_seconds);
    if (user_time_ == user_time::kept) out.add(gauge::user_time, one.pid, time, one.user_seconds);
    if (one.anonymous_memory)
      out.add(gauge::anonymous_memory, one.pid, time, *one.anonymous_memory);
    if (one.run_queue_wait) out.add(gauge::run_queue_wait, one.pid, time, *one.run_queue_wait);
    out.add(gauge::disk_wait, one.pid, time, one.disk_wait);
    return true;
  }

  /// Launchers and waiting workers are most of a tree. If none of a process's threads has run, its
  /// figures are as they were, and its clock tells that for a fraction of their cost.
  static bool may_have_run(followed& one) {
    const timestamp run_time = one.seems_idle && one.clock ? cpu_now(*one.clock) : 0;
    return std::exchange(one.run_time, run_time) != run_time || run_time == 0;
  }

  static bool read_figures(followed& one) {
    proc_file::buffer text;
    const auto state = parse_process(one.stat.read(text));
    if (!state || state->ended) return false;
    one.parent = state->parent;
    one.threads = state->threads;
    one.blocked = state->blocked;
    one.totals.major_faults = state->major_faults;
    one.seems_idle = !state->blocked && state->cpu_seconds == one.cpu_seconds;
    one.cpu_seconds = state->cpu_seconds;
    one.user_seconds = state->user_seconds;

    // Shared mappings, the host device's among them, are resident but not anonymous.
    const std::string_view pages = one.statm.read(text);
    one.anonymous_memory.reset();
    if (const auto resident = nth_number(pages, 1); resident > 0.0)
      one.anonymous_memory = (*resident - nth_number(pages, 2).value_or(0)) * ::getpagesize();
    one.run_queue_wait = nth_number(one.schedstat.read(text), 1);
    if (one.run_queue_wait) *one.run_queue_wait /= 1e9;

    const std::string_view io = one.io.read(text);
    if (const auto from_disk = proc_field(io, "read_bytes:")) {
      one.reads_disk |= one.shows_reads && *from_disk > one.totals.disk_bytes;
      one.shows_reads = true;
      one.totals.disk_bytes = *from_disk;
      one.totals.bytes_read = proc_field(io, "rchar:").value_or(0);
      one.totals.disk_written = proc_field(io, "write_bytes:").value_or(0);
    }
    return true;
  }

  void add_sums(timestamp time, trace& out) {
    running_totals sum = of_departed_;
    double swapped = 0, threads = 0, cpus = followed_.begin()->second.allowed_cpus;
    bool shows_reads = false, blocked = false;
    for (const auto& [pid, one] : followed_) {
      sum.add(one.totals);
      swapped += one.swapped;
      threads += one.threads;
      cpus = std::min(cpus, one.allowed_cpus);
      shows_reads |= one.shows_reads;
      blocked |= one.blocked;
    }
    // The sum dips while a child has ended and is not yet collected.
    const auto add_total = [&](gauge what, double running_totals::* total) {
      out.add(what, 0, time, highest_.*total = std::max(highest_.*total, sum.*total));
    };
    if (shows_reads) {
      add_total(gauge::bytes_read, &running_totals::bytes_read);
      add_total(gauge::disk_bytes, &running_totals::disk_bytes);
      add_write_time(time, out, sum.disk_written - highest_.disk_written, blocked);
      add_total(gauge::disk_written, &running_totals::disk_written);
    }
    add_total(gauge::major_faults, &running_totals::major_faults);
    out.add(gauge::processes_started, 0, time, started_);
    out.add(gauge::swapped_memory, 0, time, swapped);
    out.add(gauge::threads, 0, time, threads);
    if (cpus > 0) out.add(gauge::allowed_cpus, 0, time, cpus);
  }

  /// A log is written more slowly than this counts. A flush shows only as a wait after the writes.
  void add_write_time(timestamp time, trace& out, double written, bool blocked) {
    const timestamp before = std::exchange(last_summed_, time);
    const double elapsed = before != 0 ? to_seconds(time - before) : 0;
    writing_ = elapsed > 0 && (written > mebi * elapsed || (writing_ && blocked));
    if (writing_) write_time_ += elapsed;
    out.add(gauge::write_time, 0, time, write_time_);
  }

  user_time user_time_;
  container_sampler container_;
  std::map<int, followed> followed_;
  running_totals of_departed_, highest_;
  double started_ = 0, write_time_ = 0;
  bool writing_ = false;
  timestamp due_ = 0, last_summed_ = 0;
};

}  // namespace gpuvitals::detail
