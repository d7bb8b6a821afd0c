#include "changes.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <set>

#include <gpuvitals/detail/os/proc.hpp>

#include "count_steps.hpp"
#include "gate/cost_scale.hpp"
#include "gate/counts.hpp"
#include "gate/shares.hpp"
#include "statistics/decide.hpp"
#include "statistics/statistics.hpp"

namespace gpuvitals::detail::tool {
namespace {

/// So many points on each side of a change give its levels.
constexpr std::size_t neighbours = 10;

/// The benchmark's time after a change over its time before.
std::optional<double> pace_across(const change& found) {
  for (const std::string_view metric : pace_metrics) {
    const auto pace = std::ranges::find(found.benchmark->metrics, metric, &metric_series::metric);
    if (pace == found.benchmark->metrics.end()) continue;
    std::vector<double> before, after;
    for (const metric_series::point& each : pace->points) {
      if (each.file <= found.last_file_before()) before.push_back(each.value);
      if (each.file >= found.first_file_after() && after.size() < neighbours)
        after.push_back(each.value);
    }
    if (before.empty() || after.empty()) continue;
    before.erase(before.begin(),
                 before.end() - static_cast<std::ptrdiff_t>(std::min(before.size(), neighbours)));
    return median(after) / median(before);
  }
  return std::nullopt;
}

/// Reads the points of a series from `first` on, as far as `values` go. They share one revision.
class series_reader {
 public:
  series_reader(const history& past, const benchmark_history& benchmark,
                const metric_series& series, std::size_t first, std::vector<double> values)
      : past_(past),
        benchmark_(benchmark),
        series_(series),
        first_(first),
        values_(std::move(values)),
        scale_(series.judged, values_) {
    std::vector<double> costs = values_;
    for (double& value : costs) value = scale_.cost(value);
    if (series.judged.counted) add_count_steps(costs);
    // A count that varies may have a step that only many nights show.
    if (places_.empty()) places_ = find_change_points(costs, series.judged.some_change());
    confirmed_ = places_.size();
    if (series.judged.counted || series.judged.noisy) return;
    if (!series.judged.direction || series.retired || first + costs.size() < series.points.size())
      return;
    const std::size_t settled = places_.empty() ? 0 : places_.back().last;
    const auto suspect =
        find_suspect(std::span{costs}.subspan(settled), series.judged.change, series.judged.exact);
    if (!suspect) return;
    const std::size_t index = settled + suspect->index;
    places_.push_back({index, index, index, suspect->size});
    if (suspect->confirmed) ++confirmed_;
  }

  void add_changes(const settings& wanted, std::size_t fresh_nights,
                   std::vector<change>& all) const {
    const tolerance& judged = series_.judged;
    for (std::size_t i = 0; i < places_.size(); ++i) {
      change found = described(i);
      found.state = state_of(i, fresh_nights);
      found.much_worse =
          found.place.size > margin_of({.smallest_change = judged.change, .margin = judged.margin});
      if (found.state <= change_state::open) {
        found.accepted_for =
            wanted.acceptance_of(benchmark_.name, series_.metric, series_.unit, *judged.direction,
                                 found.after, commits_of(found));
        if (!found.accepted_for.empty()) found.state = change_state::accepted;
        if (judged.noisy && found.place.size < std::log(noisy_factor))
          found.state = change_state::moved;
        const auto pace = pace_across(found);
        if (pace && follows_from_speed_up(series_.metric, found.before, found.after, *pace, judged))
          found.state = change_state::moved;
      }
      // A step that the search for ratios found in a count may be under its tolerance.
      if (judged.counted && !count_differs(found.before, found.after, judged)) continue;
      if (i < confirmed_ || found.state == change_state::unconfirmed)
        all.push_back(std::move(found));
    }
  }

 private:
  void add_count_steps(const std::vector<double>& costs) {
    std::size_t from = 0;
    const auto points = std::span{series_.points}.subspan(first_, costs.size());
    for (const std::size_t at : find_count_steps(points, series_.judged)) {
      const double level = median_of(from, std::min(at, from + neighbours));
      places_.push_back({at, at, at, costs[at] - scale_.cost(level)});
      from = at;
    }
  }

  /// On how many nights the series was measured from a point on. However many commits were
  /// measured on one, nobody has read the report in between.
  [[nodiscard]] std::size_t age_of(std::size_t point) const {
    std::set<std::size_t> days;
    for (const metric_series::point& each : std::span{series_.points}.subspan(first_ + point))
      days.insert(past_.files[each.file].day);
    return days.size();
  }

  [[nodiscard]] change_state state_of(std::size_t i, std::size_t fresh_nights) const {
    const change_point& place = places_[i];
    if (!series_.judged.direction) return change_state::moved;
    if (i == confirmed_) return change_state::unconfirmed;
    if (place.size < 0) return change_state::improved;
    // Both a step and its undoing are measured with some error.
    const double margin =
        std::min(place.size / 2, std::max(series_.judged.change, place.size / 10));
    double remaining = 0;
    for (std::size_t later = i; later < confirmed_; ++later) {
      remaining += places_[later].size;
      if (remaining < margin) return change_state::recovered;
    }
    const std::size_t age = age_of(place.drift ? place.last : place.index);
    return age <= fresh_nights && !series_.retired ? change_state::fresh : change_state::open;
  }

  [[nodiscard]] double median_of(std::size_t from, std::size_t to) const {
    const auto part = std::span{values_}.subspan(from, to - from);
    return median({part.begin(), part.end()});
  }

  /// A level holds up to the neighbouring change, and for one point at least.
  [[nodiscard]] change described(std::size_t i) const {
    const change_point& place = places_[i];
    const std::size_t from = i == 0 ? 0 : places_[i - 1].last;
    const std::size_t to = i + 1 < places_.size() ? places_[i + 1].first : values_.size();
    const std::size_t edge = place.drift ? place.first : place.index;
    const std::size_t start = place.drift ? place.last : place.index;
    // A count's rise may have added up since its level began.
    const double before =
        series_.judged.counted && from < edge
            ? median_of(from, std::min(edge, from + neighbours))
            : median_of(std::clamp(from, edge - std::min(edge, neighbours), edge - 1), edge);
    const double after = scale_.is_proportional()
                             ? scale_.value(scale_.cost(before) + place.size)
                             : median_of(start, std::clamp(to, start + 1, start + neighbours));
    const change_point in_series{first_ + place.first, first_ + place.index, first_ + place.last,
                                 place.size, place.drift};
    return {&benchmark_, &series_, in_series, before, after};
  }

  [[nodiscard]] std::vector<std::string> commits_of(const change& found) const {
    std::vector<std::string> commits;
    for (std::size_t point = found.place.first; point <= found.place.last; ++point) {
      commits.push_back(past_.files[found.file_at(point)].commit);
    }
    return commits;
  }

  const history& past_;
  const benchmark_history& benchmark_;
  const metric_series& series_;
  std::size_t first_;
  std::vector<double> values_;
  cost_scale scale_;
  std::vector<change_point> places_;
  std::size_t confirmed_ = 0;  ///< the places after these are suspects
};

std::vector<change> changes_in(const history& past, const benchmark_history& benchmark,
                               const metric_series& series, const settings& wanted,
                               std::size_t fresh_nights) {
  std::vector<change> changes;
  for (std::size_t first = 0, end = 0; first < series.points.size(); first = end) {
    std::vector<double> values;
    while (end < series.points.size() &&
           series.points[end].revision == series.points[first].revision)
      values.push_back(series.points[end++].value);
    series_reader{past, benchmark, series, first, std::move(values)}.add_changes(
        wanted, fresh_nights, changes);
  }
  return changes;
}

/// Calls `work` with each number below `count`, on as many CPUs as we may use.
template <class Work>
void for_each_in_parallel(std::size_t count, const Work& work) {
  constexpr int most_threads = 8;
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t i = next++; i < count; i = next++) work(i);
  };
  // Where no thread may be started, this policy leaves all the work to us.
  std::vector<std::future<void>> others;
  for (int more = std::min(allowed_cpus_of(0), most_threads) - 1; more > 0; --more)
    others.push_back(std::async(std::launch::async | std::launch::deferred, take_turns));
  take_turns();
  for (std::future<void>& other : others) other.get();
}

}  // namespace

std::vector<change> find_changes(const history& past, const settings& wanted,
                                 std::size_t fresh_nights) {
  std::vector<std::pair<const benchmark_history*, const metric_series*>> all;
  for (const benchmark_history& benchmark : past.benchmarks) {
    for (const metric_series& series : benchmark.metrics) all.emplace_back(&benchmark, &series);
  }
  std::vector<std::vector<change>> found(all.size());
  for_each_in_parallel(all.size(), [&](std::size_t i) {
    found[i] = changes_in(past, *all[i].first, *all[i].second, wanted, fresh_nights);
  });
  std::vector<change> changes;
  for (std::vector<change>& some : found) std::ranges::move(some, std::back_inserter(changes));
  return changes;
}

}  // namespace gpuvitals::detail::tool
