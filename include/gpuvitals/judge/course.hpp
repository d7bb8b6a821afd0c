#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "../trace/reduce.hpp"

namespace gpuvitals::detail {

/// How a run went over time. Metrics and rules read this, and the trace.
class course {
 public:
  explicit course(const trace& recorded) : run(recorded), slices(recorded.past.slices) {
    reduction recent = reduce(run);
    slices.insert(slices.end(), recent.slices.begin(), recent.slices.end());
    if (recent.rest && recent.rest->length() > 0) slices.push_back(*recent.rest);
    working_devices = std::move(recent.working_devices);
    for (const slice& part : slices) {
      steps += part.steps;
      if (part.epoch == no_epoch) continue;
      if (epochs.empty() || epochs.back().epoch != part.epoch) {
        epochs.push_back(part);
      } else {
        epochs.back().absorb(part);
      }
    }
    find_steady_state();
    by_epoch = epochs.size() >= 3;
    stretches = by_epoch ? std::vector<slice>(epochs.begin() + 1, epochs.end()) : parts(9);
    if (noted(note::whole_run)) take_whole_run();
  }

  const trace& run;
  std::vector<check> limits{};  ///< the user's, which say how little is too much
  std::vector<slice> slices;
  std::vector<int> working_devices{};
  std::vector<slice> epochs{};
  std::int64_t steps = 0;
  std::int64_t warm_up_steps = 0;
  std::size_t first_steady = 0;  ///< the first slice after the warm-up
  timestamp host_warm = 0;       ///< when the host left the warm-up
  slice steady{};                ///< the totals from there on

  /// What is compared to find a slowdown: the epochs after the first, else tenths of the steps.
  std::vector<slice> stretches{};
  bool by_epoch = false;

  /// Whether `value` is above what the user allows of that metric.
  [[nodiscard]] bool exceeds_limit(std::string_view metric, double value) const {
    for (const check& c : limits) {
      if (c.metric == metric && c.needs == relation::at_most && value > c.limit) return true;
    }
    return false;
  }

  /// The steady state in at most `count` parts with about as many steps each.
  [[nodiscard]] std::vector<slice> parts(std::int64_t count) const {
    std::vector<slice> cut;
    std::int64_t done = 0, current = -1;
    for (std::size_t i = first_steady; i < slices.size(); ++i) {
      if (slices[i].steps == 0) continue;
      const std::int64_t belongs = done * count / steady.steps;
      if (belongs == std::exchange(current, belongs)) {
        cut.back().absorb(slices[i]);
      } else {
        cut.push_back(slices[i]);
      }
      done += slices[i].steps;
    }
    return cut;
  }

  /// Seconds of one of a slice's accounts, for the average working device.
  [[nodiscard]] double seconds_of(const slice& part, timestamp slice::* account) const {
    const std::size_t devices = std::max<std::size_t>(working_devices.size(), 1);
    return to_seconds(part.*account) / static_cast<double>(devices);
  }

  /// The same, as a percentage of the slice.
  [[nodiscard]] double share(const slice& part, timestamp slice::* account) const {
    return 100 * (seconds_of(part, account) / to_seconds(std::max<timestamp>(part.length(), 1)));
  }

  /// Whether the device's work was recorded. If not, slices know nothing of it.
  [[nodiscard]] bool saw_device() const { return run.find_note(note::busy_source) != nullptr; }

  [[nodiscard]] bool noted(std::string_view key) const { return run.find_note(key) != nullptr; }

  /// "step", unless a log counts something else.
  [[nodiscard]] std::string step_noun() const { return run.note_or(note::step_noun, "step"); }

  /// "epoch 3", or "steps 201 to 300". People count from 1.
  [[nodiscard]] std::string name_of_stretch(std::size_t index) const {
    if (by_epoch) return "epoch " + std::to_string(stretches[index].epoch + 1);
    std::int64_t before = warm_up_steps;
    for (std::size_t i = 0; i < index; ++i) before += stretches[i].steps;
    return step_noun() + "s " + std::to_string(before + 1) + " to " +
           std::to_string(before + stretches[index].steps);
  }

  /// Seconds from the start of the run's timeline.
  [[nodiscard]] double offset(timestamp time) const {
    return slices.empty() ? 0 : std::max(0.0, to_seconds(time - slices.front().begin));
  }

 private:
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
    }
    steady = slices.front();
    for (std::size_t i = 1; i < slices.size(); ++i) steady.absorb(slices[i]);
  }

  void find_steady_state() {
    if (steps == 0) return;
    const std::int64_t tenth = steps > 1 ? std::max<std::int64_t>(steps / 10, 1) : 0;
    const auto warming_up = [&](const slice& part) {
      if (part.steps == 0) return true;
      return epochs.size() >= 2 ? part.epoch <= epochs.front().epoch : warm_up_steps < tenth;
    };
    host_warm = slices.front().begin;
    while (warming_up(slices[first_steady]) && warm_up_steps + slices[first_steady].steps < steps) {
      warm_up_steps += slices[first_steady].steps;
      host_warm = std::max(host_warm, slices[first_steady++].host_end);
    }
    steady = slices[first_steady];
    for (std::size_t i = first_steady + 1; i < slices.size(); ++i) steady.absorb(slices[i]);
  }
};

}  // namespace gpuvitals::detail
