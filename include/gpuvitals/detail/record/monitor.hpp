#pragma once

#include <algorithm>
#include <ctime>
#include <memory>
#include <vector>

#include "../os/process_tree.hpp"
#include "../trace/merge.hpp"
#include "process_sampler.hpp"
#include "rank_sampler.hpp"

namespace gpuvitals::detail {

enum class monitoring {
  thorough,  ///< of a short job with probes: the tree is searched at each sample, and all is kept
  frugal,    ///< of any job, for weeks: time and memory stay bounded
};

/// Follows a job's processes from outside, and samples them and their device into a trace.
class monitor {
 public:
  /// Notes the levels from which the job starts, so make it before a new job runs.
  monitor(process_tree& tree, std::unique_ptr<sampler> device, trace& run, monitoring how)
      : tree_(tree),
        device_(std::move(device)),
        run_(run),
        frugal_(how == monitoring::frugal),
        processes_(frugal_ ? user_time::left_out : user_time::kept) {
    run.facts.fate = job_fate::running;
    if (tree.is_attached()) members_ = tree.members();
    processes_.settle(run, members_);
    device_->settle(run, members_);
  }

  /// The processes that were alive at the last look.
  [[nodiscard]] const std::vector<int>& members() const { return members_; }

  /// Samples what is due. It may be called as often as a sampler.
  void sample() {
    if (processes_.is_due()) read(now(), &sampler::sample);
  }

  /// Samples everything, due or not.
  void settle(timestamp time) { read(time, &sampler::settle); }

  /// How the job's own process ended. A shell passes a signal on as 128 plus its number.
  void note_ending(int wait_status) {
    const int code =
        WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    run_.facts.fate = code == 0              ? job_fate::returned
                      : code == 128 + SIGBUS ? job_fate::bus_error
                                             : job_fate::failed;
  }

  /// Once the job has returned: finds the processes that are left, and notes what they hold.
  void note_survivors() {
    members_ = tree_.members();
    aftermath left = device_->held_by(members_).value_or(aftermath{});
    if (members_.empty()) left = {.memory = 0.0};
    for (holder& process : left.holders) process.orphan = true;
    run_.after_exit = std::move(left);
  }

  /// A reading that is no part of the run.
  [[nodiscard]] trace read_device() {
    trace part;
    device_->settle(part, members_);
    return part;
  }

 private:
  void read(timestamp time, void (sampler::*how)(trace&, const std::vector<int>&)) {
    const std::vector<int> before = members_;
    if (!frugal_ || is_search_due(time)) search(time);
    processes_.sample_at(time, run_, members_);
    std::erase_if(members_, [&](int pid) { return !processes_.follows(pid); });
    if (frugal_) ranks_.sample_at(time, run_, members_);
    if (frugal_ && members_ != before) forget_departed();
    if (frugal_ && (run_.devices.empty() || members_.empty())) return;

    trace part;
    (*device_.*how)(part, members_);
    // The list worth keeping is the last that had the job on it.
    const auto has_job = [](const auto& list) {
      return list && std::ranges::any_of(*list, &holder::of_job);
    };
    if (frugal_ && has_job(run_.holders) && !has_job(part.holders)) part.holders.reset();
    if (frugal_ && run_.disturbances.size() >= 16) part.disturbances.clear();
    merge(run_, part);
  }

  /// Every thread has its own list of children, so a search is costly. It is skipped if the PIDs
  /// given out since the last look all went to strangers.
  bool is_search_due(timestamp time) {
    if (first_sample_ == 0) first_sample_ = time;
    const bool starting = time <= first_sample_ + second;
    if (!starting && time < rest_until_) return false;
    return has_new_child() || starting || time >= searched_ + 30 * second;
  }

  void search(timestamp time) {
    const std::clock_t before = std::clock();
    members_ = tree_.members();
    searched_ = time;
    // Only a large tree that keeps on changing is looked at less often than it is sampled.
    const double cost = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
    rest_until_ = time + std::min(from_seconds(50 * cost), second);
  }

  bool has_new_child() {
    proc_file::buffer text;
    const int before = std::exchange(newest_pid_, newest_pid(load_.read(text)));
    if (newest_pid_ <= 0 || newest_pid_ < before || newest_pid_ - before > 200) return true;
    for (int pid = before + 1; pid <= newest_pid_; ++pid) {
      const auto state = read_process(pid);
      if (state && (state->parent == ::getpid() || contains(members_, state->parent))) return true;
    }
    return false;
  }

  /// A loader may start workers at every epoch. Of those that are gone, the longest-lived are kept.
  void forget_departed() {
    constexpr std::size_t kept = 8;
    std::vector<std::pair<timestamp, int>> departed;
    for (const series* cpu : run_.all(gauge::cpu_time)) {
      if (processes_.follows(cpu->subject) || run_.ranks.contains(cpu->subject)) continue;
      departed.emplace_back(cpu->points.back().time - cpu->points.front().time, cpu->subject);
    }
    std::ranges::sort(departed);
    for (std::size_t i = 0; i + kept < departed.size(); ++i) {
      for (const gauge what :
           {gauge::cpu_time, gauge::anonymous_memory, gauge::run_queue_wait, gauge::disk_wait,
            gauge::collective_wait, gauge::collective_pending}) {
        run_.gauges.erase({what, departed[i].second});
      }
    }
  }

  process_tree& tree_;
  std::unique_ptr<sampler> device_;
  trace& run_;
  bool frugal_;
  process_sampler processes_;
  rank_sampler ranks_;
  std::vector<int> members_;
  proc_file load_{"/proc/loadavg", true};
  int newest_pid_ = 0;
  timestamp first_sample_ = 0, searched_ = 0, rest_until_ = 0;
};

}  // namespace gpuvitals::detail
