#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../../result.hpp"
#include "../../units.hpp"
#include "call_site.hpp"
#include "facts.hpp"
#include "intervals.hpp"
#include "loop_state.hpp"
#include "python_record.hpp"
#include "series.hpp"
#include "slice.hpp"
#include "span.hpp"
#include "tally.hpp"
#include "unfreed.hpp"

namespace gpuvitals::detail {

/// Less memory than this on a card is the driver's own coming and going.
inline constexpr double least_context = 32 * mebi;

/// What does not change about a device during a run, and what was seen of it at any time.
struct device_facts {
  int index = 0;
  std::string name{};
  std::optional<double> memory_total{};
  std::uint64_t throttle_reasons = 0;    ///< NVML's bits, of all samples together
  std::int64_t throttled_samples = 0;    ///< samples with a reason that slows work down
  std::optional<double> memory_limit{};  ///< the most that the job's framework said it would take
  std::optional<int> multiprocessors{};
  std::optional<double> power_limit{};  ///< watts
};

/// The figures in an out-of-memory error.
struct memory_shortage {
  std::optional<double> asked{};
  std::optional<double> capacity{};
  std::optional<double> free{};
  std::optional<double> allocated{};  ///< in use by the job
  std::optional<double> cached{};     ///< reserved by its allocator, and not in use
  std::string remedy{};               ///< in the program's own terms, if the card was simply full

  /// What neither the job's allocator holds nor is free; 0 if that is unknown or just a context.
  [[nodiscard]] double held_elsewhere() const {
    if (!capacity || !free || !allocated) return 0;
    const double rest = *capacity - *free - *allocated - cached.value_or(0);
    return rest > std::min(2 * gibi, *capacity / 2) && rest > *capacity / 5 ? rest : 0;
  }

  /// Whether there was room for the request, but not in one piece.
  [[nodiscard]] bool is_fragmented() const {
    return asked && capacity && free && cached && held_elsewhere() == 0 && *asked > *free &&
           *free + *cached >= *asked && *cached > *capacity / 20;
  }
};

/// An inference server, which takes its memory as it starts and keeps it on purpose.
struct known_server {
  std::string name{};
  std::string setting{};  ///< how to make it take less
  int pid = 0;            ///< 0 if the text names it, and no list of processes does
};

/// What the run's processes still held once the job had returned and readings had settled.
struct aftermath {
  std::optional<double> memory{};
  std::vector<holder> holders{};
  std::optional<double> utilization{};  ///< percent, meanwhile; the supervisor fills it in
};

/// A process that outlived the job.
struct survivor {
  int pid = 0;
  std::string name{};
  double host_memory = 0;  ///< anonymous, of which a forked worker shares much with its siblings
  bool stopped = false;
};

/// The steps that may be past the warm-up, counted by era_of() and step_time_bin().
using step_histogram = std::map<std::pair<std::int64_t, int>, std::int64_t>;

/// What came before a trace's spans, reduced to totals so that memory stays bounded.
struct folded_past {
  std::vector<slice> slices{};
  std::optional<slice> unfinished{};  ///< the start of the slice that the spans go on with
  std::int64_t steps = 0;
  std::vector<int> working_devices{};
  loop_state loop{};
  work_counts counts{};
  std::size_t next_look = 0;  ///< the number of spans at which folding is next considered
  std::int32_t first_epoch = no_epoch;
  std::optional<std::int64_t> second_epoch_step{};
  step_histogram step_times{}, latencies{};
};

/// The readings of a metric of the user's.
struct own_metric {
  std::string name{};
  std::string unit{};
  gpuvitals::better better = gpuvitals::better::lower;
  series readings{};
};

/// A run as plain data. Everything that judges a run is a pure function of this.
struct trace {
  static constexpr std::size_t most_names = 8192;

  std::vector<span> spans{};
  std::vector<std::string> names{""};
  std::map<std::uint32_t, call_site> sites{};

  folded_past past{};
  std::optional<std::vector<double>> stated_epochs{};  ///< seconds, as a log printed them

  std::map<std::pair<gauge, int>, series> gauges{};
  std::vector<device_facts> devices{};
  std::uint64_t opened_devices = 0;              ///< a device_bit() for each that the job opened
  std::optional<std::vector<holder>> holders{};  ///< the last list seen
  std::optional<aftermath> after_exit{};
  std::optional<unfreed_memory> unfreed{};
  std::vector<survivor> survivors{};
  std::map<int, int> ranks{};  ///< by the PID of its process, for the ranks on this machine
  memory_shortage shortage{};
  std::optional<interval> window{};  ///< of a profile: what its slices cover, whatever its steps do
  std::optional<double> only_copying{};     ///< seconds of a profile's busy time with no kernel
  std::optional<double> only_exchanging{};  ///< and with none but collectives

  std::vector<finding> stated{};  ///< by the job's own messages, or by a profiler's summary
  std::vector<known_server> servers{};

  python_record python{};
  std::vector<own_metric> own_metrics{};
  std::vector<std::string> disturbances{};
  run_facts facts{};
  named_values software{};

  void add(gauge what, int subject, timestamp time, double value) {
    series_of(what, subject).add(time, value);
  }

  series& series_of(gauge what, int subject) {
    return gauges.try_emplace({what, subject}, series{what, subject}).first->second;
  }

  /// The readings of a gauge for one device or process, or null if there are none.
  [[nodiscard]] const series* find(gauge what, int subject) const {
    const auto found = gauges.find({what, subject});
    return found == gauges.end() ? nullptr : &found->second;
  }

  /// The readings of a gauge for every device or process that has some.
  [[nodiscard]] std::vector<const series*> all(gauge what) const {
    std::vector<const series*> found;
    for (const auto& [key, readings] : gauges) {
      if (key.first == what) found.push_back(&readings);
    }
    return found;
  }

  device_facts& device(int index) {
    for (device_facts& known : devices) {
      if (known.index == index) return known;
    }
    return devices.emplace_back(device_facts{.index = index});
  }

  /// The user's metric of that name, added with no readings if it is new.
  own_metric& own(const own_metric& like) {
    for (own_metric& known : own_metrics) {
      if (known.name == like.name) return known;
    }
    return own_metrics.emplace_back(own_metric{like.name, like.unit, like.better});
  }

  [[nodiscard]] std::optional<double> memory_total(int index) const {
    for (const device_facts& known : devices) {
      if (known.index == index) return known.memory_total;
    }
    return std::nullopt;
  }

  /// Marks the run as disturbed, once per distinct text.
  void disturb(std::string text) {
    for (const std::string& known : disturbances) {
      if (known == text) return;
    }
    disturbances.push_back(std::move(text));
  }

  /// The index for span::name. A job that compiles kernels as it runs may never run out of names.
  std::uint32_t name_index(std::string_view name) {
    if (const auto known = name_indices.find(name); known != name_indices.end()) {
      return known->second;
    }
    if (names.size() >= most_names) return 0;
    const auto index = static_cast<std::uint32_t>(names.size());
    names.emplace_back(name);
    name_indices.emplace(name, index);
    return index;
  }

  std::map<std::string, std::uint32_t, std::less<>> name_indices{{"", 0}};
};

}  // namespace gpuvitals::detail
