#pragma once

#include <vector>

#include "trace.hpp"

namespace gpuvitals::detail {

/// Adds `part`, which is later than what `whole` has of the same gauges and has no folded past.
inline void merge(trace& whole, const trace& part) {
  std::vector<std::uint32_t> names;
  names.reserve(part.names.size());
  for (const std::string& name : part.names) names.push_back(whole.name_index(name));
  for (span s : part.spans) {
    s.name = names[s.name];
    whole.spans.push_back(s);
  }
  whole.sites.insert(part.sites.begin(), part.sites.end());
  for (const auto& [key, readings] : part.gauges) {
    series& into = whole.series_of(key.first, key.second);
    for (const point& p : readings.points) into.add(p);
  }
  for (const own_metric& metric : part.own_metrics) {
    series& into = whole.own(metric).readings;
    for (const point& p : metric.readings.points) into.add(p);
  }
  for (const device_facts& news : part.devices) {
    device_facts& known = whole.device(news.index);
    if (!news.name.empty()) known.name = news.name;
    if (news.memory_total) known.memory_total = news.memory_total;
    if (news.multiprocessors) known.multiprocessors = news.multiprocessors;
    if (news.power_limit) known.power_limit = news.power_limit;
    known.throttle_reasons |= news.throttle_reasons;
    known.throttled_samples += news.throttled_samples;
  }
  if (!part.python.empty()) whole.python.add(part.python);
  whole.opened_devices |= part.opened_devices;
  whole.ranks.insert(part.ranks.begin(), part.ranks.end());
  if (part.holders) whole.holders = part.holders;
  if (part.after_exit) whole.after_exit = part.after_exit;
  whole.stated.insert(whole.stated.end(), part.stated.begin(), part.stated.end());
  for (const std::string& text : part.disturbances) whole.disturb(text);
  whole.facts.update(part.facts);
  for (const auto& [name, version] : part.software) set_value(whole.software, name, version);
}

}  // namespace gpuvitals::detail
