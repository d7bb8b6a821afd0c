#include "digest.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <gpuvitals/trace/text.hpp>

#include "../results/dates.hpp"
#include "../results/wording.hpp"

namespace gpuvitals::cli {
namespace {

constexpr double hour = 3600;

/// Fewer points than this cannot show a step.
constexpr std::size_t fewest_points = 8;

/// Whether a file could be a shard of the same job as a later one.
bool same_night(const stored_file& earlier, const stored_file& later) {
  if (&earlier == &later) return true;
  return earlier.commit == later.commit && earlier.time && later.time &&
         *later.time - *earlier.time < 12 * hour;
}

}  // namespace

mood mood_of(standing state) {
  if (state == standing::fresh || state == standing::open) return mood::bad;
  if (state == standing::unconfirmed) return mood::doubtful;
  return state == standing::improved ? mood::good : mood::neutral;
}

digest::digest(history read, const settings& wanted, std::size_t fresh_points)
    : past(std::move(read)), events(gather_events(find_changes(past, wanted, fresh_points))) {
  review_last_nights();
  write_headline();
}

void digest::review_last_nights() {
  struct nights {
    const stored_file* last = nullptr;
    const stored_file* previous = nullptr;
    std::vector<std::string> missing{}, restarted{};
  };
  std::map<std::string, nights> machines;
  for (std::size_t i = past.files.size(); i-- > 0;) {
    const stored_file& file = past.files[i];
    nights& known = machines[file.machine];
    if (known.last == nullptr) known.last = &file;
    if (known.previous == nullptr && !same_night(file, *known.last)) known.previous = &file;
  }
  for (const last_run& run : past.last_runs) {
    nights& known = machines[run.machine];
    const stored_file& file = past.files[run.file];
    if (same_night(file, *known.last)) {
      latest.push_back(&run);
      if (run.broke()) broken.push_back(&run);
    } else if (run.status == status::passed && same_night(file, *known.previous)) {
      known.missing.push_back(run.name);
    }
  }
  for (const benchmark_history& each : past.benchmarks) {
    nights& known = machines[each.machine];
    const bool lately =
        known.previous != nullptr && same_night(past.files[each.last_file], *known.previous);
    if (each.superseded && lately) known.restarted.push_back(each.name);
  }

  const auto newest = past.files.back().time;
  for (const auto& [machine, known] : machines) {
    if (newest && known.last->time && *newest - *known.last->time > 48 * hour) {
      remarks.push_back(machine + " has not reported since " + day_text(*known.last->time) + ".");
    }
    if (!known.missing.empty()) {
      remarks.push_back("Missing from the last run on " + machine + ": " + some_of(known.missing) +
                        ".");
    }
    if (!known.restarted.empty()) {
      remarks.push_back("Parameters changed on " + machine +
                        ", so these start a new series: " + some_of(known.restarted) + ".");
    }
  }
  if (!past.left_out.empty())
    remarks.push_back(counted(past.left_out.size(), "file") + " could not be read.");
}

void digest::write_headline() {
  std::set<const benchmark_history*> worse;
  for (const event& happened : events) {
    for (const change& each : happened.changes) {
      if (each.state == standing::fresh) worse.insert(each.benchmark);
    }
  }
  const bool can_tell = std::ranges::any_of(past.benchmarks, [](const benchmark_history& each) {
    return !each.superseded && each.metrics[0].points.size() >= fewest_points;
  });
  if (!worse.empty() || !broken.empty()) {
    overall = mood::bad;
    if (!worse.empty()) headline = counted(worse.size(), "benchmark") + " got worse";
    if (!broken.empty())
      detail::append_item(headline, counted(broken.size(), "run") + " failed", ", and ");
  } else if (std::ranges::all_of(
                 latest, [](const last_run* run) { return run->status == status::skipped; })) {
    overall = mood::doubtful;
    headline = "The last run measured nothing";
  } else if (count(standing::unconfirmed) > 0) {
    overall = mood::doubtful;
    headline = "The last run looks worse; more runs will tell";
  } else if (!can_tell) {
    overall = mood::neutral;
    headline = "Nothing failed; it takes " + counted(fewest_points, "run") + " to see changes";
  } else if (const std::size_t open = count(standing::open); open > 0) {
    overall = mood::doubtful;
    headline = "Nothing new got worse; " + counted(open, "older regression") + " still open";
  } else {
    overall = remarks.empty() ? mood::good : mood::doubtful;
    headline = remarks.empty() ? "Nothing got worse" : "Nothing that was measured got worse";
  }
}

std::size_t digest::count(standing state) const {
  std::size_t found = 0;
  for (const event& each : events)
    found += static_cast<std::size_t>(std::ranges::count(each.changes, state, &change::state));
  return found;
}

std::string digest::scope() const {
  std::set<std::string> machines;
  for (const stored_file& file : past.files) machines.insert(file.machine);
  std::string text =
      counted(past.files.size(), "run") + " on " + counted(machines.size(), "machine");
  if (const auto time = past.files.back().time)
    text += ", the last at " + minute_text(*time) + " UTC";
  return text + (past.excluded > 0 ? "; " + std::to_string(past.excluded) + " excluded." : ".");
}

std::string digest::range(std::size_t before, std::size_t after) const {
  const std::string &from = past.files[before].commit, &to = past.files[after].commit;
  return from.empty() || to.empty() || from == to ? ""
                                                  : short_commit(from) + ".." + short_commit(to);
}

std::string digest::where(const event& happened) const {
  if (const std::string commits = range(happened.file_before, happened.file_after);
      !commits.empty())
    return "in " + commits;
  const std::string& commit = past.files[happened.file_after].commit;
  if (commit.empty()) return "by " + label(happened.file_after);
  const bool same = commit == past.files[happened.file_before].commit;
  return (same ? "with no new commit, at " : "by ") + short_commit(commit);
}

std::string digest::when(const event& happened) const {
  const std::string from = label(happened.file_before), to = label(happened.file_after);
  return from == to ? "on " + to : "between " + from + " and " + to;
}

std::string digest::label(std::size_t file) const {
  const stored_file& stored = past.files[file];
  return stored.time ? day_text(*stored.time) : stored.path.substr(stored.path.rfind('/') + 1);
}

std::string short_commit(const std::string& commit) {
  const std::size_t digits = std::min(commit.size(), commit.find_first_not_of("0123456789abcdef"));
  return digits < 40 ? commit : commit.substr(0, 10) + commit.substr(digits);
}

std::string cause_text(std::string cause) {
  std::ranges::replace(cause, '_', ' ');
  return cause;
}

std::string title_of(const event& happened) {
  constexpr std::array steps{
      "Worse", "Maybe worse", "Worse", "Accepted as worse", "Worse for a while", "Better", "Moved"};
  constexpr std::array drifts{"Drifted worse",
                              "Maybe worse",
                              "Drifted worse",
                              "Accepted as worse",
                              "Drifted worse for a while",
                              "Drifted better",
                              "Drifted"};
  return (happened.is_drift() ? drifts : steps).at(static_cast<std::size_t>(happened.state()));
}

}  // namespace gpuvitals::cli
