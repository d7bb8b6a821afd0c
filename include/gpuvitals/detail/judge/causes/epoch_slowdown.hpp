#pragma once

// A symptom more than a cause, so it names when the run turned slow and what changed there.

#include "../../../metrics.hpp"
#include "../cure.hpp"
#include "../python_places.hpp"
#include "../rule.hpp"
#include "../totals.hpp"

namespace gpuvitals::detail {

inline constexpr framework_advice crowded_cache_advice{
    .pytorch = "look for a list or cache that grows in the `Dataset` or the loop.",
    .tensorflow =
        "look for a list or cache that grows in a generator or callback, and for "
        "`cache()` on too much data.",
    .jax = "look for a list of batches or metrics that grows.",
    .keras = "look for a list or cache that grows in the `PyDataset` or a callback."};

inline constexpr framework_advice growing_step_advice{
    .pytorch = "keep `loss.item()` or `loss.detach()`, not `loss`.",
    .tensorflow = "create ops and each `tf.function` once, outside the loop.",
    .jax = "call `jax.jit` once, outside the loop.",
    .keras = "look at the callbacks, and call `keras.utils.clear_session()` between models."};

/// What else differs between the early stretch and the slow one, and what to do about it.
class slowdown_evidence {
 public:
  slowdown_evidence(const analysis& job, const slowdown& slowed, finding& out)
      : job_(job), early_(slowed.early), slow_(slowed.slowest), out_(out) {}

  /// `doubled` says that the run is far slower even without its waits for a CPU.
  void add_evidence(bool doubled) {
    const bool starved = rose(&slice::idle_for_input);
    const bool fell_back = rose(&slice::idle_for_fallback);
    if (job_.saw_device()) {
      out_.evidence += " The device was " + percent_text(job_.utilization(slow_)) +
                       " busy, against " + percent_text(job_.utilization(early_)) + ".";
    }
    if (starved) {
      out_.evidence += " Waiting for input took " +
                       percent_text(job_.share(slow_, &slice::idle_for_input)) + ".";
    }
    const bool leaked = tell_host_memory();
    const bool squeezed = tell_cache();
    const bool rereads = tell_rate(gauge::bytes_read, 64 * kibi, "Reads", bytes_text);
    const bool from_disk = tell_rate(gauge::disk_bytes, 4 * kibi, "Reads from disk", bytes_text);
    tell_rate(gauge::major_faults, 1, "Major page faults", rounded_text);
    const bool swaps = tell_level(gauge::swapped_memory, 64 * mebi, "Swap in use", bytes_text);
    const bool threads = tell_level(gauge::threads, 16, "The number of threads", rounded_text);
    const bool cpus = tell_level(gauge::allowed_cpus, 1, "The CPUs allowed", rounded_text);
    const bool crowded = tell_crowding();
    if (crowded) out_.certainty = std::min(out_.certainty, certainty::likely);
    if (crowded && !doubled) {
      out_.certainty = certainty::possible;
      out_.fix = threads || cpus ? "size the thread pools to the CPUs that the job may use."
                                 : "see what else runs on this machine, and measure again.";
    } else if (swaps) {
      out_.fix = "the machine is out of memory: bound the job's caches, queues and workers.";
    } else if (fell_back) {
      out_.fix = "keep the work on the device; see the host fallback.";
    } else if (leaked && (starved || squeezed || rereads || from_disk)) {
      out_.fix = advise(
          job_, "find what each step keeps on the host, and let it go: it crowds out cached data.",
          crowded_cache_advice);
    } else if (leaked) {
      out_.fix = advise(
          job_, "find what each step keeps or builds on the host, and move it out of the loop.",
          growing_step_advice);
    } else if (starved || ((rereads || from_disk) && out_.where.empty())) {
      out_.fix = "look at what changes in the loader there: its cache, its order or its storage.";
    } else if (!out_.where.empty()) {
      out_.fix = "see what `" + out_.where.front().name + "` does there that it did not do before.";
    } else if (job_.steps_were_read() && job_.run.all(gauge::cpu_time).empty()) {
      out_.fix =
          "this file does not say why. Run the job under `gpuvitals watch -- python train.py` to "
          "see what changes there.";
    } else if (job_.run.facts.steps_from != step_source::probes) {
      out_.fix = "nothing that was sampled explains it. Profile a step on each side of the change.";
    } else {
      out_.fix =
          "nothing that was recorded explains it. Record again with a device timeline and "
          "wait_for_input(), or profile one step on each side of the change.";
    }
  }

 private:
  /// The reference, or what follows it if it is the warm-up: there memory and caches still fill.
  [[nodiscard]] const stretch& settled() const {
    return early_.begin < job_.warm.begin ? job_.warm : early_;
  }

  [[nodiscard]] bool rose(timestamp slice::* account) const {
    return job_.share(slow_, account) > job_.share(early_, account) + 20;
  }

  /// Tells of the process that grew most, if it was growing before the run turned slow.
  bool tell_host_memory() {
    double from = 0, to = 0;
    for (const series* memory : job_.run.all(gauge::anonymous_memory)) {
      const point* before = memory->at(settled().begin);
      if (before == nullptr) continue;
      const double last = memory->at(slow_.end)->last;
      const bool was_growing = slow_.begin == settled().begin ||
                               memory->at(slow_.begin)->last >= before->last + 8 * mebi;
      if (!was_growing || last - before->last <= to - from) continue;
      from = before->last;
      to = last;
    }
    if (to - from < 32 * mebi) return false;
    const auto steps =
        static_cast<double>(slow_.steps_before + slow_.steps - settled().steps_before);
    out_.evidence += " Host memory grew from " + bytes_text(from) + " to " + bytes_text(to) +
                     ", by " + bytes_text((to - from) / steps) + per_step() + ".";
    return true;
  }

  bool tell_cache() {
    const series* cache = job_.run.find(gauge::loader_cache, 0);
    const point* before = cache != nullptr ? cache->at(settled().begin) : nullptr;
    if (before == nullptr || cache->at(slow_.end)->last >= before->last / 2) return false;
    out_.evidence += " The loader's cache shrank from " + bytes_text(before->last) + " to " +
                     bytes_text(cache->at(slow_.end)->last) + ".";
    return true;
  }

  [[nodiscard]] std::string per_step() const { return " per " + job_.step_noun(); }

  /// Tells of a total that rises by at least `least` a step, and far faster than it did.
  bool tell_rate(gauge what, double least, const char* name, std::string (*text)(double)) {
    const auto rate = [&](const slice& part) {
      return rise_during(job_.run, what, part).value_or(0) / static_cast<double>(part.steps);
    };
    const double before = rate(early_), after = rate(slow_);
    if (after < least || after < 3 * before) return false;
    out_.evidence += std::string(" ") + name + " went from " + text(before) + " to " + text(after) +
                     per_step() + ".";
    return true;
  }

  /// Tells of a level that has moved by at least `least`, and by half.
  bool tell_level(gauge what, double least, const char* name, std::string (*text)(double)) {
    const series* level = job_.run.find(what, 0);
    const auto middle = [](const slice& part) { return part.begin + part.length() / 2; };
    if (level == nullptr || level->at(middle(early_)) == nullptr) return false;
    const double before = level->at(middle(early_))->last, after = level->at(middle(slow_))->last;
    if (std::abs(after - before) < std::max(least, before / 2)) return false;
    out_.evidence +=
        std::string(" ") + name + " went from " + text(before) + " to " + text(after) + ".";
    return true;
  }

  /// On a machine that was crowded all along, more work also means more waiting. This is the least
  /// that an early step waited in any of the processes that wait much later on.
  [[nodiscard]] double early_wait() const {
    if (early_.length() < second / 2) return 0;  // it has too few samples
    const double most = largest_rise(job_.run, gauge::run_queue_wait, slow_);
    double least = 0.9 * to_seconds(early_.length());
    for (const series* waited : job_.run.all(gauge::run_queue_wait)) {
      if (rise_of(*waited, slow_) >= most / 4)
        least = std::min(least, rise_of(*waited, early_).value_or(0));
    }
    return most > 0 ? least / static_cast<double>(early_.steps) : 0;
  }

  /// Whether waiting for a CPU accounts for most of the slowdown.
  bool tell_crowding() {
    const auto queued = [&](const slice& part) {
      return largest_rise(job_.run, gauge::run_queue_wait, part) / static_cast<double>(part.steps);
    };
    const double more = queued(slow_) - queued(early_);
    const double waited_before = early_wait();
    if (more < (slow_.pace() - early_.pace()) / 2 ||
        slow_.pace() - more - waited_before > cliff_ratio * (early_.pace() - waited_before)) {
      return false;
    }
    out_.evidence += " Waiting for a free CPU went from " + seconds_text(queued(early_)) + " to " +
                     seconds_text(queued(slow_)) + per_step() + ".";
    return true;
  }

  const analysis& job_;
  const stretch& early_;
  const stretch& slow_;
  finding& out_;
};

/// The stretch from which a run stays about twice as slow to its end. A crowded machine does that
/// too, so it counts only where waiting for a core was measured, and is left out.
inline const stretch* lasting_doubling(const analysis& job, const slowdown& slowed) {
  constexpr double doubled = 1.8;  // so that a true doubling is not missed by chance
  if (job.run.all(gauge::run_queue_wait).empty() || job.workers > 1) return nullptr;
  const auto queued = [&](const slice& part) {
    return (largest_rise(job.run, gauge::run_queue_wait, part) +
            largest_rise(job.run, gauge::stream_queue_wait, part)) /
           static_cast<double>(part.steps);
  };
  const stretch& early = slowed.early;
  const double usual =
      std::max(early_pace(job, early) - queued(early), median_pace(job, early).value_or(0));
  const auto is_slow = [&](const stretch& part) {
    const double pace = later_pace(job, part);
    return std::min(pace - queued(part), median_pace(job, part).value_or(pace)) >= doubled * usual;
  };
  std::size_t first = slowed.later.size();
  while (first > 0 && is_slow(slowed.later[first - 1])) --first;
  if (slowed.later.size() - first < 2) return nullptr;
  const stretch& onset = slowed.later[first];
  return job.warm.end - onset.begin >= 2 * second && slowed.ratio >= doubled ? &onset : nullptr;
}

inline std::optional<finding> find_epoch_slowdown(const analysis& job) {
  const auto& slowed = job.slowed;
  if (!slowed || has_less_to_do(job)) return std::nullopt;
  const stretch* turn = lasting_doubling(job, *slowed);
  const bool doubled = turn != nullptr;
  if (!doubled && slowed->cliff) turn = &*slowed->cliff;
  if (turn == nullptr && !rises_steadily(job)) return std::nullopt;
  const stretch &early = slowed->early, &slowest = slowed->slowest;
  const stretch& onset = turn != nullptr ? *turn : slowed->later.front();
  const double usual = early_pace(job, early);
  double lost = 0;
  // Stacks are sampled, so each side takes all the stretches that are like it.
  std::vector<slice> fast{early}, slow{slowest};
  for (const stretch& later : slowed->later) {
    if (later.end <= onset.begin) {
      if (later_pace(job, later) < 1.25 * usual) fast.push_back(later);
      continue;
    }
    if (later.end != slowest.end && later_pace(job, later) > usual * (1 + slowed->ratio) / 2)
      slow.push_back(later);
    lost += std::max(0.0, later_pace(job, later) - usual) * static_cast<double>(later.steps);
  }
  // One hiccup of the scheduler is enough to triple a stretch of a few milliseconds.
  if (lost < 0.05 && !job.exceeds_limit(epoch_slowdown.name, slowed->ratio)) return std::nullopt;

  const bool fell_for_good = slowed->cliff && slowed->lasts && lost >= 0.05;
  finding found{.certainty = fell_for_good               ? certainty::certain
                             : doubled || !slowed->cliff ? certainty::likely
                                                         : certainty::possible,
                .at = job.offset(onset.begin),
                .time_lost = lost,
                .cured_step_time = median_pace(job, early),
                .where = grown_functions(job, fast, slow)};
  found.evidence = turn != nullptr ? "The run turned slow in " + job.name_of(onset) + "."
                                   : "Epoch after epoch gets slower.";
  const double step = usual * analysis::workers_in(early.slices);
  found.evidence += (job.run.facts.counted == step_unit::epoch ? " An " : " A ") + job.step_noun() +
                    " took " + seconds_text(step * slowed->ratio) + " in " + job.name_of(slowest) +
                    ", " + value_text(slowed->ratio, "x") + " the " + seconds_text(step) + " of " +
                    job.name_of(early) + ".";
  slowdown_evidence{job, *slowed, found}.add_evidence(doubled);
  return found;
}

inline constexpr rule epoch_slowdown_rule{.find = find_epoch_slowdown, .about_slowest = true};

}  // namespace gpuvitals::detail
