#include "blind_spots.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <tuple>

#include <gpuvitals/detail/os/files.hpp>

#include "nights.hpp"
#include "output/wording.hpp"
#include "readers/results/dates.hpp"
#include "statistics/order.hpp"

namespace gpuvitals::detail::tool {
namespace {

enum class loss { machine_silent, missing, new_parameters, skipped, unmeasured };

struct machine_record {
  std::vector<const stored_file*> files;  ///< in time order
  std::vector<double> days;               ///< when each began
  std::set<std::string> folders;
  bool silent = false;    ///< others have gone on without it
  bool outlived = false;  ///< one of those ran in its time too, so it is not their clock
  std::map<loss, std::vector<std::string>> gone;  ///< names, by what became of them

  [[nodiscard]] const stored_file& last() const { return *files.back(); }

  /// Whether the files' names give the order of their nights, and so the place of any other file.
  [[nodiscard]] bool names_tell_order() const {
    return std::ranges::adjacent_find(files, [](const stored_file* a, const stored_file* b) {
             return a->night != b->night && is_numbered_before(b->path, a->path);
           }) == files.end();
  }

  /// The longest of its recent pauses, such as a weekend.
  [[nodiscard]] double usual_pause() const {
    double longest = 24 * hour;
    for (std::size_t i = days.size() - std::min<std::size_t>(days.size(), 8) + 1; i < days.size();
         ++i)
      longest = std::max(longest, days[i] - days[i - 1]);
    return longest;
  }
};

std::string loss_text(loss kind, const stored_file& last) {
  if (kind == loss::machine_silent)
    return last.machine + " has not reported since " + day_text(*last.time) +
           ", or a clock is wrong. It ran";
  if (kind == loss::new_parameters)
    return "Parameters changed on " + last.machine + ", so these start a new series";
  const char* how = kind == loss::missing   ? "Missing from"
                    : kind == loss::skipped ? "Skipped in"
                                            : "Unmeasured in";
  return how + (" the last run on " + last.machine);
}

class blind_spot_search {
 public:
  blind_spot_search(history& past, const settings& wanted) : past_(past), wanted_(wanted) {
    for (const stored_file& file : past.files) {
      machine_record& machine = machines_[file.machine];
      if (file.time && (machine.files.empty() || machine.last().day != file.day))
        machine.days.push_back(*file.time);
      machine.files.push_back(&file);
      machine.folders.insert(folder_of(file.path));
    }
    for (const last_run& run : past.last_runs) namesakes_.emplace(run.name, &run);
    for (auto& [name, machine] : machines_) see_if_silent(machine);
  }

  blind_spots run() {
    std::map<std::tuple<std::string, std::string, std::string>, const last_run*> runs;
    for (last_run& each : past_.last_runs) {
      check_benchmark(each);
      runs[{each.machine, each.name, each.device}] = &each;
    }
    for (benchmark_history& each : past_.benchmarks)
      check_metrics(each, *runs.at({each.machine, each.name, each.device}));
    for (const auto& [name, machine] : machines_) {
      for (const auto& [kind, names] : machine.gone) say(loss_text(kind, machine.last()), names);
      check_times(name, machine);
    }
    check_files();
    return std::move(found_);
  }

 private:
  void say(const std::string& what, const std::vector<std::string>& names) {
    if (!names.empty()) found_.sentences.push_back(what + ": " + some_of(names) + ".");
  }

  void offer(std::string lines) { found_.lines_to_add.push_back(std::move(lines)); }

  /// One later night is not enough: it may be another machine's turn, or its clock.
  void see_if_silent(machine_record& machine) const {
    const auto last = machine.last().time;
    for (const auto& [name, other] : machines_) {
      if (!last || other.days.size() < 2) continue;
      if (other.days[other.days.size() - 2] < *last + night_seconds ||
          other.days.back() < *last + machine.usual_pause() + night_seconds) {
        continue;
      }
      machine.silent = true;
      machine.outlived = machine.outlived || other.days.front() < *last + night_seconds;
    }
  }

  [[nodiscard]] bool ran_between(const last_run& run, double from, double to) const {
    return std::ranges::any_of(run.ran, [&](std::size_t file) {
      const auto time = past_.files[file].time;
      return time && *time > from && *time < to;
    });
  }

  /// Whether another machine runs it in this one's place. A hosted runner's model is a lottery, and
  /// runners get replaced.
  [[nodiscard]] bool has_moved(const last_run& run, const machine_record& machine) const {
    const auto time = past_.files[run.ran.back()].time, end = machine.last().time;
    if (!time || !end) return false;
    const auto [first, last] = namesakes_.equal_range(run.name);
    return std::any_of(first, last, [&](const auto& entry) {
      const last_run& other = *entry.second;
      return other.machine != run.machine && other.device == run.device &&
             !ran_between(other, *time - night_seconds, *time + night_seconds) &&
             ran_between(other, *end - night_seconds,
                         machine.silent ? HUGE_VAL : *end + night_seconds);
    });
  }

  /// A run that fails early names no device, and is followed by runs that do.
  [[nodiscard]] bool has_device_since(const last_run& run) const {
    const auto [first, last] = namesakes_.equal_range(run.name);
    return run.device.empty() && std::any_of(first, last, [&](const auto& entry) {
             const last_run& other = *entry.second;
             return other.machine == run.machine && !other.ran.empty() &&
                    past_.night_of(other.ran.back()) > past_.night_of(run.file);
           });
  }

  void check_benchmark(last_run& run) {
    machine_record& machine = machines_[run.machine];
    const bool skipped =
        !run.ran.empty() && past_.night_of(run.ran.back()) < past_.night_of(run.file);
    run.overdue = nights_overdue(past_, run.listed, machine.last().night) > 0;
    if (run.ran.empty() || run.retired || !(skipped || run.overdue || machine.silent)) return;
    if (!wanted_.removal_of(run.name, "").empty() || has_device_since(run)) {
      run.retired = true;
    } else if (!skipped && has_moved(run, machine)) {
      run.retired = machine.outlived;
    } else if (wanted_.ignores(run.name)) {
      return;
    } else if (machine.silent) {
      machine.gone[loss::machine_silent].push_back(run.name);
      found_.silent.insert(run.machine);
      offer(lines_to_exclude("machine", run.machine));
    } else {
      machine.gone[run.overdue ? loss::missing : loss::skipped].push_back(run.name);
      offer(lines_to_accept_removal(run.name));
    }
  }

  void check_metrics(benchmark_history& benchmark, const last_run& run) {
    machine_record& machine = machines_[run.machine];
    const std::size_t night = past_.night_of(run.ran.back());
    const bool is_judged = !run.retired && !run.overdue && run.status != status::error;
    bool restarted = false;
    for (metric_series& series : benchmark.metrics) {
      const std::size_t overdue = nights_overdue(past_, files_of(series), night);
      const bool removed = overdue > 0 && !wanted_.removal_of(run.name, series.metric).empty();
      series.retired = run.retired || benchmark.superseded || removed;
      if (!is_judged || !series.judged.direction || overdue == 0 || removed) continue;
      if (benchmark.superseded) {
        restarted = restarted || (overdue == 1 && series.points.back().file == benchmark.last_file);
      } else {
        machine.gone[loss::unmeasured].push_back(series.metric + " of " + run.name);
        offer(lines_to_accept_removal(run.name, series.metric));
      }
    }
    if (restarted) machine.gone[loss::new_parameters].push_back(run.name);
  }

  /// A file that is out of place can pass for the last night, and hide every true one.
  void check_times(const std::string& name, const machine_record& machine) {
    constexpr double year_2001 = 978'307'200, week = 7 * 24 * hour;
    const auto today = static_cast<double>(std::time(nullptr));
    const bool unordered = !machine.days.empty() && !machine.names_tell_order();
    std::vector<std::string> misplaced;
    std::optional<double> believed;
    for (const stored_file* file : machine.files) {
      bool wrong = unordered;
      if (const auto time = file->time) {
        wrong = *time < year_2001
                    ? machine.last().time >= year_2001
                    : believed && *time > today + 24 * hour && *time > *believed + week;
        if (!wrong) believed = time;
      }
      if (!wrong) continue;
      misplaced.push_back(base_name(file->path));
      offer(lines_to_exclude("file", misplaced.back()));
    }
    say("The last night on " + name + " is unknown, since these have no time or an impossible one",
        misplaced);
  }

  /// Whether each machine that writes to its folder has had a whole night since.
  [[nodiscard]] bool is_past(const unread_file& unread) const {
    const auto writes_there = [&](const auto& entry) {
      return entry.second.folders.contains(folder_of(unread.path));
    };
    const bool has_writer = std::ranges::any_of(machines_, writes_there);
    return std::ranges::all_of(machines_, [&](const auto& entry) {
      const machine_record& machine = entry.second;
      if (machine.silent || (has_writer && !writes_there(entry))) return true;
      return machine.names_tell_order() &&
             std::ranges::all_of(machine.files, [&](const stored_file* file) {
               return file->night < machine.last().night ||
                      is_numbered_before(unread.path, file->path);
             });
    });
  }

  void check_files() {
    std::vector<std::string> unread, cut_off;
    for (const unread_file& file : past_.left_out) {
      // Runs are numbered or dated, and a note that lies beside them is not.
      const bool is_note =
          file.is_foreign && file.name.find_first_of("0123456789") == std::string::npos;
      if (is_note || is_past(file)) continue;
      unread.push_back(file.name);
      offer(lines_to_exclude("file", file.name));
    }
    for (const stored_file& file : past_.partial) {
      const auto machine = machines_.find(file.machine);
      const std::vector<double>& days =
          (machine == machines_.end() ? machines_[past_.files.back().machine] : machine->second)
              .days;
      if (file.time && !days.empty() && *file.time < days.back()) continue;
      cut_off.push_back(base_name(file.path));
      offer(lines_to_exclude("file", cut_off.back()));
    }
    say("These files could not be read, and may belong to the last night", unread);
    say("These runs were cut off, or are not over", cut_off);
  }

  history& past_;
  const settings& wanted_;
  std::map<std::string, machine_record> machines_;
  std::multimap<std::string, const last_run*> namesakes_;
  blind_spots found_;
};

}  // namespace

blind_spots find_blind_spots(history& past, const settings& wanted) {
  return blind_spot_search{past, wanted}.run();
}

}  // namespace gpuvitals::detail::tool
