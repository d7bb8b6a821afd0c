#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "../trace/fold.hpp"
#include "course.hpp"
#include "metrics.hpp"
#include "quantiles.hpp"
#include "slowdown.hpp"

namespace gpuvitals::detail {

inline constexpr const char* no_steps = "no steps were recorded; open a run.step() in the loop";

/// The step time that `share` of the steady steps do not exceed, for each share.
inline std::vector<double> step_time_quantiles(const course& went,
                                               const std::vector<double>& shares) {
  const folded_past& past = went.run.past;
  std::vector<weighted> all;
  const std::size_t counted = past.step_times.empty() ? 0 : past.slices.size();
  for (std::size_t i = std::max(went.first_steady, counted); i < went.slices.size(); ++i) {
    const slice& part = went.slices[i];
    if (part.steps > 0) all.push_back({part.pace(), static_cast<double>(part.steps)});
  }
  if (went.warm_up_steps < past.steps) {
    for (const auto& [key, count] : past.step_times) {
      if (key.first < step_era(went.warm_up_steps)) continue;
      all.push_back({step_time_of_bin(key.second), static_cast<double>(count)});
    }
  }
  return quantiles(std::move(all), shares);
}

/// The driver's own utilization samples in the steady state, for the busiest of the job's devices.
inline std::optional<double> sampled_utilization(const course& went) {
  std::optional<double> busiest;
  const bool all_count = went.noted(note::onlooker);
  // On a shared machine, the busiest of all may be someone else's.
  const auto held = [&](int device) {
    const series* memory = went.run.find(gauge::job_memory, device);
    return memory != nullptr && memory->overall().high > 0;
  };
  bool holds_any = false;
  for (const series* memory : went.run.all(gauge::job_memory)) holds_any |= held(memory->subject);
  for (const series* readings : went.run.all(gauge::device_utilization)) {
    if (holds_any && !held(readings->subject)) continue;
    double sum = 0, count = 0;
    for (const point& p : readings->points) {
      if (!all_count && (p.time <= went.steady.begin || p.time > went.steady.end)) continue;
      sum += p.sum;
      count += static_cast<double>(p.count);
    }
    if (count > 0) busiest = std::max(busiest.value_or(0), sum / count);
  }
  return busiest;
}

class time_metrics {
 public:
  time_metrics(const course& went, std::vector<measurement>& out)
      : went_(went), parts_(went.parts(9)), out_(out) {}

  void measure() {
    if (went_.steps > 0 || went_.noted(note::whole_run)) {
      measure_busy();
      measure_input_wait();
    } else {
      out_.push_back(unmeasured(utilization, no_steps));
      out_.push_back(unmeasured(busy_time, no_steps));
      out_.push_back(unmeasured(input_wait, no_steps));
    }
    if (went_.steps == 0) {
      out_.push_back(unmeasured(step_time, no_steps));
      out_.push_back(unmeasured(step_time_p99, no_steps));
      out_.push_back(unmeasured(throughput, no_steps));
      out_.push_back(unmeasured(epoch_slowdown, no_steps));
      return;
    }
    measure_pace();
    measure_slowdown();
  }

 private:
  /// The device's timeline, or the host's probes where there is none.
  [[nodiscard]] std::string source() const {
    if (went_.saw_device()) return *went_.run.find_note(note::busy_source);
    return went_.run.note_or(note::step_source, "probes");
  }

  void add_share(const metric<percent>& what, timestamp slice::* account) {
    out_.push_back(measured(what, went_.share(went_.steady, account), source()));
    for (const slice& part : parts_) out_.back().samples.push_back(went_.share(part, account));
  }

  void measure_busy() {
    if (went_.saw_device()) {
      add_share(utilization, &slice::busy);
      out_.push_back(measured(busy_time, went_.seconds_of(went_.steady, &slice::busy), source()));
      return;
    }
    // The driver averages over up to a second, so a shorter window says nothing of this run.
    const auto sampled = sampled_utilization(went_);
    if (sampled && went_.noted(note::onlooker)) {
      out_.push_back(measured(utilization, *sampled, "nvml"));
      out_.push_back(unmeasured(busy_time, "the samples are not tied to the job's own window"));
      return;
    }
    if (sampled && went_.steady.length() >= second) {
      out_.push_back(measured(utilization, *sampled, "nvml"));
      const double busy = *sampled / 100 * to_seconds(went_.steady.length());
      out_.push_back(measured(busy_time, busy, "nvml"));
      return;
    }
    std::string why = "no device timeline; give the recorder a cuda::timeline or a host::device";
    if (const std::string* noted = went_.run.find_note(note::why_no_busy)) why = *noted;
    if (sampled) why += ", and the run is too short for NVML's samples";
    out_.push_back(unmeasured(utilization, why));
    out_.push_back(unmeasured(busy_time, why));
  }

  void measure_input_wait() {
    if (went_.run.find_note(note::input_probed) != nullptr) {
      add_share(input_wait, &slice::idle_for_input);
    } else {
      out_.push_back(unmeasured(input_wait, "no wait was marked; use run.wait_for_input()"));
    }
  }

  void measure_step_time() {
    if (went_.noted(note::step_noun)) {
      const std::string why = "the log counts " + went_.step_noun() + "s, not steps";
      out_.push_back(unmeasured(step_time, why));
      out_.push_back(unmeasured(step_time_p99, why));
      return;
    }
    const std::vector<double> times = step_time_quantiles(went_, {0.5, 0.99});
    out_.push_back(measured(step_time, times[0], source()));
    for (const slice& part : parts_) out_.back().samples.push_back(part.pace());
    const bool averages = went_.run.past.steps > 0 && went_.run.past.step_times.empty();
    out_.push_back(averages ? unmeasured(step_time_p99, "a log gives only averages over steps")
                            : measured(step_time_p99, times[1], source()));
  }

  void measure_pace() {
    measure_step_time();
    if (went_.steady.samples == 0) {
      out_.push_back(unmeasured(throughput, "no step has a size; use run.step(batch_size)"));
      return;
    }
    const auto per_second = [](const slice& part) {
      return static_cast<double>(part.samples) / to_seconds(std::max<timestamp>(part.length(), 1));
    };
    out_.push_back(measured(throughput, per_second(went_.steady), source()));
    for (const slice& part : parts_) out_.back().samples.push_back(per_second(part));
  }

  void measure_slowdown() {
    if (const auto found = find_slowdown(went_)) {
      out_.push_back(measured(epoch_slowdown, found->ratio, source()));
    } else {
      out_.push_back(unmeasured(epoch_slowdown, "too few steps after the warm-up to compare"));
    }
  }

  const course& went_;
  std::vector<slice> parts_;
  std::vector<measurement>& out_;
};

}  // namespace gpuvitals::detail
