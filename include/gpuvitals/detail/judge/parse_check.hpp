#pragma once

#include <string>
#include <vector>

#include "../../error.hpp"
#include "../../metrics.hpp"
#include "checks.hpp"
#include "kernel_limit.hpp"
#include "measurement.hpp"

namespace gpuvitals::detail {

/// Reads "utilization>=80%". The metric is one that `who` gives, or one that `known` limits.
inline check parse_check(std::string_view text, const std::vector<check>& known = {},
                         origin who = origin::probes) {
  const std::string quoted = "'" + std::string(text) + "'";
  const std::size_t sign = text.rfind('=') - 1;  // a kernel's name may have angle brackets
  if (sign >= text.size() || (text[sign] != '<' && text[sign] != '>')) {
    throw error(quoted +
                " is not a limit; write one like 'utilization>=80%' or 'peak_memory<=2GiB'");
  }
  check parsed{.metric = std::string(trimmed(text.substr(0, sign))),
               .needs = text[sign] == '<' ? relation::at_most : relation::at_least};

  named_values units;
  for (const metric_entry& row : metric_table()) {
    if (row.comes_from(who)) units.emplace_back(row.what.name, row.what.unit);
  }
  if (const auto of_kernels = as_kernel_limit(parsed.metric))
    units.emplace_back(parsed.metric, of_kernels->unit());
  const bool built_in = find_value(units, parsed.metric) != nullptr;
  for (const check& limit : known) {
    if (!limit.unit.ends_with("/run")) set_value(units, limit.metric, limit.unit);
  }
  const std::string* unit = find_value(units, parsed.metric);
  if (unit == nullptr) {
    std::string names;
    for (const auto& entry : units) append_item(names, entry.first);
    throw error(quoted + " names no metric; there are " + names);
  }
  parsed.unit = *unit;
  const auto limit = parse_value(text.substr(sign + 2), parsed.unit);
  if (!limit) {
    throw error(quoted + " needs a number" + (unit->empty() ? "" : " in " + *unit) +
                " as its limit");
  }
  parsed.limit = *limit;
  if (const std::string why = why_impossible(parsed, {}, built_in); !why.empty()) {
    throw error(quoted + " is an impossible limit: " + why);
  }
  return parsed;
}

}  // namespace gpuvitals::detail
