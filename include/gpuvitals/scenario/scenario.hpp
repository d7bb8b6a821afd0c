#pragma once

#include <functional>
#include <string>
#include <vector>

#include "../judge/limits.hpp"
#include "../judge/rules.hpp"
#include "axis.hpp"
#include "run_context.hpp"

namespace gpuvitals {

/// A healthy job, the limits that it must keep, and a small fault that must break them.
///
/// `Job` is any copyable type with `void operator()(run_context&) const`. It may also have
///   - `static std::vector<axis<Job>> axes()`: axes for every scenario that runs it;
///   - `void size(run_context&)` with `static std::vector<axis<Job>> sized()`: the fields that it
///     fits to the device by measuring. That is done once, and all runs get the same values.
template <class Job>
struct scenario {
  std::string name;
  std::string about{};
  Job job{};
  limits expect{};
  std::function<void(Job&)> fault{};  ///< without one, there is only a healthy run
  limits symptom{};                   ///< what the faulty run must show
  cause_name cause{};                 ///< what must be found in it
  std::vector<axis<Job>> axes{};
  int repetitions = 1;
  seconds timeout{300};
  bool needs_cuda = false;          ///< skip on the host device
  bool needs_device_alone = false;  ///< skip where someone else is computing
};

namespace detail {

struct axis_entry {
  std::string name;
  std::vector<std::string> values;  ///< never empty, unless `sized`
  bool sized = false;
  /// A value as the axis writes it. Throws if it is none of this axis's type.
  std::function<std::string(const std::string&)> normalize;
};

/// A scenario without its job's type.
struct scenario_entry {
  std::string name;
  std::string about;
  limits expect;
  limits symptom;
  cause_name cause;
  bool has_fault;
  int repetitions;
  seconds timeout;
  bool needs_cuda;
  bool needs_device_alone;
  std::vector<axis_entry> axes{};
  std::function<void(run_context&)> run{};
  std::function<named_values(run_context&)> size{};
};

inline std::vector<scenario_entry>& registered_scenarios() {
  static std::vector<scenario_entry> all;
  return all;
}

template <class Job>
Job job_for(const scenario<Job>& described, const run_context& context) {
  Job job = described.job;
  for (const axis<Job>& field : described.axes) {
    if (const std::string* text = find_value(context.parameters(), field.name))
      field.set(job, *text);
  }
  return job;
}

template <class Job>
void add_axis(scenario_entry& entry, const scenario<Job>& described, const axis<Job>& field,
              bool sized) {
  std::vector<std::string> values = field.values;
  if (values.empty() && !sized) values.push_back(field.get(described.job));
  entry.axes.push_back(
      {field.name, values, sized, [field, job = described.job](const std::string& text) {
         Job changed = job;
         field.set(changed, text);
         return field.get(changed);
       }});
}

template <class Job>
bool add_scenario(scenario<Job> described) {
  scenario_entry entry{described.name,        described.about,
                       described.expect,      described.symptom,
                       described.cause,       bool(described.fault),
                       described.repetitions, described.timeout,
                       described.needs_cuda,  described.needs_device_alone};
  for (const axis<Job>& field : described.axes) add_axis(entry, described, field, false);
  // The scenario's own axis wins over its job's of the same name.
  [[maybe_unused]] const auto inherit = [&](const std::vector<axis<Job>>& fields, bool sized) {
    for (const axis<Job>& field : fields) {
      const auto same = [&](const axis_entry& known) { return known.name == field.name; };
      if (std::any_of(entry.axes.begin(), entry.axes.end(), same)) continue;
      add_axis(entry, described, field, sized);
      described.axes.push_back(field);
    }
  };
  if constexpr (requires { Job::axes(); }) inherit(Job::axes(), false);
  if constexpr (requires { Job::sized(); }) {
    inherit(Job::sized(), true);
    entry.size = [described](run_context& context) {
      Job job = job_for(described, context);
      job.size(context);
      named_values chosen;
      for (const axis<Job>& field : Job::sized()) chosen.emplace_back(field.name, field.get(job));
      return chosen;
    };
  }
  entry.run = [described](run_context& context) {
    Job job = job_for(described, context);
    if (context.faulty()) described.fault(job);
    std::as_const(job)(context);
  };
  registered_scenarios().push_back(std::move(entry));
  return true;
}

}  // namespace detail
}  // namespace gpuvitals

#define GPUVITALS_DETAIL_JOIN_EXPANDED(a, b) a##b
#define GPUVITALS_DETAIL_JOIN(a, b) GPUVITALS_DETAIL_JOIN_EXPANDED(a, b)

/// Registers a `gpuvitals::scenario` with the program.
#define GPUVITALS_SCENARIO(...)                                                                \
  [[maybe_unused]] static const bool GPUVITALS_DETAIL_JOIN(gpuvitals_scenario_, __COUNTER__) = \
      ::gpuvitals::detail::add_scenario(__VA_ARGS__)
