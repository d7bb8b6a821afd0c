#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "gauge.hpp"
#include "span.hpp"

namespace gpuvitals::detail {

/// One reading, or several neighbours merged.
struct point {
  timestamp time = 0;  ///< of the last reading
  double last = 0;
  double low = 0;
  double high = 0;
  double sum = 0;
  std::int64_t count = 1;

  [[nodiscard]] double mean() const { return sum / static_cast<double>(count); }

  void absorb(const point& later) {
    time = std::max(time, later.time);
    last = later.last;
    low = std::min(low, later.low);
    high = std::max(high, later.high);
    sum += later.sum;
    count += later.count;
  }
};

/// Readings of one gauge in time order, in bounded memory. Peak and mean stay exact.
struct series {
  static constexpr std::size_t most_points = 2048;

  gauge what = gauge::device_utilization;
  int subject = 0;  ///< the device's index, or the PID
  std::vector<point> points{};
  std::int64_t readings_per_point = 1;

  void add(timestamp time, double value) { add(point{time, value, value, value, value, 1}); }

  void add(const point& next) {
    // The first reading stays apart: it is the level from which the run started.
    if (points.size() > 1 && points.back().count < readings_per_point) {
      points.back().absorb(next);
      return;
    }
    if (points.size() == most_points) halve();
    points.push_back(next);
  }

  /// All readings as one point. The series must not be empty.
  [[nodiscard]] point overall() const {
    point all = points.front();
    for (std::size_t i = 1; i < points.size(); ++i) all.absorb(points[i]);
    return all;
  }

  /// The last point at or before `time`, or null.
  [[nodiscard]] const point* at(timestamp time) const {
    const auto after = std::upper_bound(points.begin(), points.end(), time,
                                        [](timestamp t, const point& p) { return t < p.time; });
    return after == points.begin() ? nullptr : &*(after - 1);
  }

 private:
  void halve() {
    std::size_t kept = 1;
    for (std::size_t i = 1; i < points.size(); i += 2) {
      points[kept] = points[i];
      if (i + 1 < points.size()) points[kept].absorb(points[i + 1]);
      ++kept;
    }
    points.resize(kept);
    readings_per_point *= 2;
  }
};

}  // namespace gpuvitals::detail
