#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "../trace/reduce.hpp"

namespace gpuvitals::detail {

/// Some steps in a row, and their totals.
struct stretch : slice {
  std::int64_t steps_before = 0;
  std::span<const slice> slices{};  ///< from its first step to its last, pauses included
};

/// How a run went over time: its slices, its epochs and its steady state.
class sliced_run {
 public:
  explicit sliced_run(const trace& recorded) : run(recorded) {
    reduction recent = reduce(run);
    slices.reserve(run.past.slices.size() + recent.slices.size() + 1);
    for (const slice& part : run.past.slices) slices.push_back(part);
    for (const slice& part : recent.slices) slices.push_back(part);
    if (recent.rest && recent.rest->length() > 0) slices.push_back(*recent.rest);
    working_devices = std::move(recent.working_devices);
    loop = std::move(recent.loop);
    if (missed_work()) {
      for (slice& part : slices) part.forget_idle_time();
    }
    count_steps();
    find_open_devices();
    find_steady_state();
    warm = steady;
    if (run.facts.whole_run) take_whole_run();
    for (const int device : working_devices) {
      if ((steady.devices & device_bit(device)) != 0) ++steady_devices_;
    }
    if (steps > 0) workers = std::max<std::int64_t>(std::llround(workers_in(steady.slices)), 1);
  }

  sliced_run(const sliced_run&) = delete;  // its stretches point into it
  sliced_run& operator=(const sliced_run&) = delete;
  ~sliced_run() = default;

  const trace& run;
  std::vector<slice> slices{};
  std::vector<int> working_devices{};
  std::vector<int> open_devices{};  ///< those, and all others that the job opened
  loop_state loop{};
  std::vector<stretch> epochs{};
  std::int64_t steps = 0;
  std::int64_t workers = 1;  ///< how many steps are under way at a time
  stretch warm{};            ///< all that follows the warm-up, up to the last step
  stretch steady{};          ///< the same, or all of a recording that has no warm-up

  /// The slices whose first step is one of those from `from` up to `to`, counting from 0.
  [[nodiscard]] stretch steps_between(std::int64_t from, std::int64_t to) const {
    std::size_t first = first_slice_from(from), last = first_slice_from(to);
    while (first < last && slices[first].steps == 0) ++first;
    while (first < last && slices[last - 1].steps == 0) --last;
    return slices_between(first, last);
  }

  /// A stretch in at most `count` parts with about as many steps each.
  [[nodiscard]] std::vector<stretch> parts(const stretch& whole, std::int64_t count) const {
    std::vector<stretch> cut;
    const auto start = [&](std::int64_t i) {
      return whole.steps_before + (whole.steps * i + count - 1) / count;
    };
    for (std::int64_t i = 0; i < count; ++i) {
      const stretch part = steps_between(start(i), start(i + 1));
      if (part.steps > 0) cut.push_back(part);
    }
    return cut;
  }

  /// When the host had left that many steps. It may be far ahead of the device.
  [[nodiscard]] timestamp host_time_after(std::int64_t done) const {
    if (done == 0) return steps_between(0, 1).begin;
    const std::size_t index = first_slice_from(done) - 1;
    std::size_t before = index;
    while (before > 0 && slices[before - 1].host_end == 0) --before;
    const slice& part = slices[index];
    const timestamp from = std::max(before > 0 ? slices[before - 1].host_end : part.begin,
                                    part.host_end - part.length());
    const double to_go =
        static_cast<double>(steps_before_[index + 1] - done) / static_cast<double>(part.steps);
    return part.host_end - std::llround(to_go * static_cast<double>(part.host_end - from));
  }

  [[nodiscard]] std::int64_t steps_completed_by(timestamp time) const {
    const auto next = std::partition_point(slices.begin(), slices.end(),
                                           [&](const slice& part) { return part.end <= time; });
    return steps_before_[static_cast<std::size_t>(next - slices.begin())];
  }

  /// Seconds of one of a slice's accounts, for the average working device, or else worker.
  [[nodiscard]] double seconds_of(const slice& part, timestamp slice::* account) const {
    const std::int64_t among =
        working_devices.empty() ? workers : std::max<std::int64_t>(steady_devices_, 1);
    return to_seconds(part.*account) / static_cast<double>(among);
  }

  /// The same, as a percentage of the slice.
  [[nodiscard]] double share(const slice& part, timestamp slice::* account) const {
    const double length = to_seconds(std::max<timestamp>(part.length(), 1));
    return std::min(100 * (seconds_of(part, account) / length), 100.0);
  }

  /// The percentage of a slice for which the average open device was busy.
  [[nodiscard]] double utilization(const slice& part) const {
    const auto devices = static_cast<double>(std::max<std::size_t>(open_devices.size(), 1));
    return 100 *
           (to_seconds(part.busy) / devices / to_seconds(std::max<timestamp>(part.length(), 1)));
  }

  /// How many steps were under way at a time, on average.
  static double workers_in(std::span<const slice> parts) {
    double own = 0, elapsed = 0;
    for (const slice& part : parts) {
      own += to_seconds(part.step_times);
      if (part.steps > 0) elapsed += to_seconds(part.length());
    }
    return own > elapsed && elapsed > 0 ? own / elapsed : 1;
  }

  /// Whether the device's work was recorded. If not, slices know nothing of it.
  [[nodiscard]] bool saw_device() const { return run.facts.busy_from > busy_source::withdrawn; }

  /// Whether the device did work that its timeline lacks. Then nothing says when it was idle.
  [[nodiscard]] bool missed_work() const { return run.facts.busy_from == busy_source::withdrawn; }

  /// Whether the steps were read from a log or a profile.
  [[nodiscard]] bool steps_were_read() const { return run.facts.steps_from > step_source::calls; }

  /// Whether a step may end long before its work does, which a later step then waits for.
  [[nodiscard]] bool runs_ahead() const {
    const step_source source = run.facts.steps_from;
    return (source == step_source::hook || source == step_source::calls) && !saw_device() &&
           (!run.devices.empty() || find_value(run.software, "jax") != nullptr);
  }

  /// "step", unless a log counts something else.
  [[nodiscard]] std::string step_noun() const { return detail::name_of(run.facts.counted); }

  /// "epoch 3", or "steps 201 to 300". People count from 1.
  [[nodiscard]] std::string name_of(const stretch& part) const {
    for (const stretch& epoch : epochs) {
      if (epochs.size() >= 2 && epoch.steps_before == part.steps_before &&
          epoch.steps == part.steps) {
        return "epoch " + std::to_string(epoch.epoch + 1);
      }
    }
    return step_noun() + "s " + std::to_string(part.steps_before + 1) + " to " +
           std::to_string(part.steps_before + part.steps);
  }

  /// Seconds from the start of the run's timeline.
  [[nodiscard]] double offset(timestamp time) const {
    return slices.empty() ? 0 : std::max(0.0, to_seconds(time - slices.front().begin));
  }

 private:
  [[nodiscard]] std::size_t first_slice_from(std::int64_t step) const {
    const auto found = std::lower_bound(steps_before_.begin(), steps_before_.end() - 1, step);
    return static_cast<std::size_t>(found - steps_before_.begin());
  }

  [[nodiscard]] stretch slices_between(std::size_t first, std::size_t last) const {
    if (first >= last) return {};
    stretch all{slices[first], steps_before_[first],
                std::span{slices}.subspan(first, last - first)};
    for (const slice& later : all.slices.subspan(1)) all.absorb(later);
    return all;
  }

  void count_steps() {
    steps_before_.reserve(slices.size() + 1);
    std::int64_t most_epochs = 0;
    for (const slice& part : slices) {
      steps_before_.push_back(steps += part.steps);
      most_epochs = std::max(most_epochs, part.epoch + std::int64_t{1});
    }
    epochs.reserve(std::min(slices.size(), static_cast<std::size_t>(most_epochs)));
    std::size_t first = 0, last = 0;  // of the epoch so far
    const auto close_epoch = [&] {
      if (const stretch epoch = slices_between(first, last); last > 0) epochs.push_back(epoch);
    };
    for (std::size_t i = 0; i < slices.size(); ++i) {
      if (slices[i].epoch == no_epoch) continue;
      if (last == 0 || slices[first].epoch != slices[i].epoch) {
        close_epoch();
        first = i;
      }
      last = i + 1;
    }
    close_epoch();
  }

  void find_open_devices() {
    std::uint64_t opened = run.opened_devices;
    // Taking memory opens a card too. A device-wide rise may be someone else's.
    if (run.facts.memory_from == memory_source::nvml) {
      for (const series* held : run.all(gauge::job_memory)) {
        if (held->overall().high > held->points.front().last) opened |= device_bit(held->subject);
      }
    }
    open_devices = working_devices;
    for (const int device : working_devices) opened &= ~device_bit(device);
    for (int device = 0; device < 64; ++device) {
      if ((opened & device_bit(device)) != 0) open_devices.push_back(device);
    }
  }

  /// Widens the steady state to all slices, or where there are none to all samples.
  void take_whole_run() {
    if (slices.empty()) {
      slice all{.begin = forever};
      for (const auto& [key, readings] : run.gauges) {
        all.begin = std::min(all.begin, readings.points.front().time);
        all.end = std::max(all.end, readings.points.back().time);
      }
      if (all.begin >= all.end) return;
      slices.push_back(all);
      steps_before_.push_back(0);
    }
    steady = slices_between(0, slices.size());
  }

  /// The warm-up is the first epoch, or without epochs the first tenth of the steps.
  void find_steady_state() {
    if (steps == 0) return;
    const std::int64_t tenth = steps > 1 ? std::max<std::int64_t>(steps / 10, 1) : 0;
    const std::int64_t last_slice = steps_before_[first_slice_from(steps) - 1];
    steady = steps_between(
        epochs.size() >= 2 ? epochs[1].steps_before : std::min(tenth, last_slice), steps);
  }

  std::vector<std::int64_t> steps_before_{0};  ///< each slice, and the end
  std::int64_t steady_devices_ = 0;
};

}  // namespace gpuvitals::detail
