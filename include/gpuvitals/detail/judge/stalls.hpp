#pragma once

// Single steps that take far longer than their neighbours, and what the job wrote meanwhile.

#include <vector>

#include "analysis.hpp"
#include "pauses.hpp"
#include "python_places.hpp"
#include "quantiles.hpp"
#include "totals.hpp"

namespace gpuvitals::detail {

struct stall {
  const slice* part = nullptr;
  std::int64_t step = 0;  ///< how many had completed before it
  interval during{};      ///< in which the host did what made the device wait
  double lost = 0;        ///< seconds in which the device did nothing that a probe accounts for
  double least = 0;       ///< seconds that make a stall here
  double written = 0;     ///< bytes
  double writing = 0;     ///< as much of `lost` as writing accounts for

  [[nodiscard]] slice around() const { return {.begin = during.begin, .end = during.end}; }
};

class stall_finder {
 public:
  explicit stall_finder(const analysis& job) : job_(job) {
    for (const slice& part : job.warm.slices) {
      if (part.steps > 0) stepping_.push_back(&part);
    }
  }

  /// Those after the warm-up, and the pauses between epochs.
  [[nodiscard]] std::vector<stall> find() const {
    std::vector<stall> all;
    std::size_t place = 0;
    std::int64_t step = job_.warm.steps_before;
    timestamp host_before = job_.warm.begin;
    for (const slice& part : job_.warm.slices) {
      const double lost = to_seconds(part.length()) >= noise() ? excess(part, place) : 0;
      const double least =
          std::max(noise(), lost > 0 && part.steps > 0 ? 4 * nearby(place, &slice::step_time) : 0);
      if (lost >= least) {
        // The host is ahead of the device, and the processes are sampled ten times a second.
        const timestamp slack = (job_.watched() ? 300 : 40) * millisecond;
        stall found{
            &part, step, {std::min(host_before, part.begin), part.end + slack}, lost, least};
        if (job_.steps_were_read()) found.during.begin -= slack;
        add_writes(found);
        all.push_back(found);
      }
      if (part.steps == 0) continue;
      ++place;
      step += part.steps;
      host_before = part.host_end;
    }
    return all;
  }

 private:
  /// Seconds. Anything shorter may be the scheduler's doing, or a log's rounding.
  [[nodiscard]] double noise() const {
    if (job_.run.facts.steps_from != step_source::log) return 0.05;
    return job_.watched() ? 0.25 : 2.5;
  }

  /// The slower of the medians on either side, so that a change of pace is no stall.
  [[nodiscard]] double nearby(std::size_t place, double (slice::*time_of)() const) const {
    constexpr std::size_t reach = 3;
    const auto median = [&](std::size_t from, std::size_t to) {
      std::vector<weighted> times;
      for (std::size_t i = from; i < to; ++i) times.push_back({(stepping_[i]->*time_of)(), 1});
      return times.empty() ? 0 : quantile(std::move(times), 0.5);
    };
    return std::max(median(place - std::min(place, reach), place),
                    median(place + 1, std::min(place + 1 + reach, stepping_.size())));
  }

  [[nodiscard]] double excess(const slice& part, std::size_t place) const {
    const double length = to_seconds(part.length());
    double accounted = job_.seconds_of(part, &slice::idle_for_input) +
                       job_.seconds_of(part, &slice::idle_for_fallback) +
                       job_.seconds_of(part, &slice::idle_for_allocation);
    for (const gauge pause :
         {gauge::collection_time, gauge::compilation_time, gauge::evaluation_time})
      accounted += paused_during(job_.run, pause, part);
    const double busy = job_.seconds_of(part, &slice::busy);
    if (part.steps == 0) return length - accounted - busy;

    const double step = nearby(place, &slice::step_time);
    const double usual = nearby(place, &slice::pace) * static_cast<double>(part.steps);
    const double lost = length - accounted - std::max(busy, usual);
    // Of a log's steps only the mean is known, which must then stand out by itself.
    const bool stands_out =
        part.longest > 0 ? to_seconds(part.longest) >= 5 * step : length >= 2 * usual;
    return step > 0 && stands_out ? lost : 0;
  }

  void add_writes(stall& found) const {
    found.written = rise_during(job_.run, gauge::disk_written, found.around()).value_or(0);
    const double saving = paused_during(job_.run, gauge::checkpoint_time,
                                        job_.steps_were_read() ? found.around() : *found.part);
    if (found.written < mebi && saving == 0) return;
    const double seen =
        std::max(saving, rise_during(job_.run, gauge::write_time, found.around()).value_or(0));
    // The state is gathered before it is written. A far longer pause also holds something else.
    found.writing = seen >= found.lost / 3 ? found.lost : seen;
  }

  const analysis& job_;
  std::vector<const slice*> stepping_;
};

/// The functions of a Python job in which its stalls were spent, with their time in each.
inline std::vector<location> stalling_functions(const analysis& job,
                                                const std::vector<stall>& stalls) {
  function_finder finder{job.run.python.profile};
  for (const stall& one : stalls)
    finder.count(*one.part, {stack_activity::loop}, 1 / static_cast<double>(stalls.size()));
  std::vector<location> found = finder.find("s");
  // The rest of those steps is the loop's usual work.
  std::erase_if(found, [](const location& place) { return place.share < 0.3; });
  return found;
}

}  // namespace gpuvitals::detail
