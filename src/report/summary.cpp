#include "summary.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "closer_look.hpp"
#include "count_steps.hpp"
#include "nights.hpp"
#include "readers/results/dates.hpp"

namespace gpuvitals::detail::tool {
namespace {

/// Fewer points than this cannot show a step.
constexpr std::size_t fewest_points = 8;

struct state_wording {
  const char* name;
  severity level;
  const char *step, *drift;  ///< an event's title
};

const state_wording& wording_of(change_state state) {
  static constexpr std::array<state_wording, 7> table{{
      {"new", severity::bad, "Worse", "Drifted worse"},
      {"unconfirmed", severity::doubtful, "Maybe worse", "Maybe worse"},
      {"open", severity::bad, "Worse", "Drifted worse"},
      {"accepted", severity::neutral, "Accepted as worse", "Accepted as worse"},
      {"recovered", severity::neutral, "Worse for a while", "Drifted worse for a while"},
      {"improved", severity::good, "Better", "Drifted better"},
      {"moved", severity::neutral, "Moved", "Drifted"},
  }};
  return table.at(static_cast<std::size_t>(state));
}

}  // namespace

const char* name_of(change_state state) { return wording_of(state).name; }
severity severity_of(change_state state) { return wording_of(state).level; }

report_summary::report_summary(history read, const settings& wanted, std::size_t fresh_nights)
    : past(std::move(read)), blind(find_blind_spots(past, wanted)), remarks(blind.sentences) {
  carry_counts_over(past);
  events = gather_events(with_closer_look(find_changes(past, wanted, fresh_nights), past, wanted));
  review_last_nights();
  note_revisions(fresh_nights);
  write_headline();
}

void report_summary::review_last_nights() {
  std::map<std::string, const stored_file*> last_files;
  for (const stored_file& file : past.files) last_files[file.machine] = &file;
  for (const last_run& run : past.last_runs) {
    if (past.night_of(run.file) == last_files[run.machine]->night) latest.push_back(&run);
    if (run.broke() && !run.overdue && !run.retired) broken.push_back(&run);
  }
  const auto newest = past.files.back().time;
  for (const auto& [machine, last] : last_files) {
    if (newest && last->time && *newest - *last->time > 48 * hour &&
        !blind.silent.contains(machine))
      remarks.push_back(machine + " has not reported since " + day_text(*last->time) + ".");
  }
  if (!past.left_out.empty())
    remarks.push_back(counted(past.left_out.size(), "file") + " could not be read.");
}

void report_summary::note_revisions(std::size_t fresh_nights) {
  std::set<std::string> revised;
  for (const benchmark_history& benchmark : past.benchmarks) {
    for (const metric_series& series : benchmark.metrics) {
      const std::size_t earlier =
          series.points.size() - std::min(series.points.size(), fresh_nights + 1);
      if (!series.retired && series.points[earlier].revision != series.points.back().revision)
        revised.insert(series.metric);
    }
  }
  if (revised.empty()) return;
  remarks.push_back(
      "A new version of gpuvitals changed the meaning of " +
      some_of({revised.begin(), revised.end()}) +
      ". Each series starts a new level there, and any baseline should be recorded again.");
}

/// A machine that has lost its GPU has another name, so the last night of any machine counts.
bool report_summary::measured_lately() const {
  const stored_file& newest = past.files.back();
  return std::ranges::any_of(latest, [&](const last_run* run) {
    if (run->ran.empty() || past.night_of(run->ran.back()) != past.night_of(run->file))
      return false;
    const auto time = past.files[run->file].time;
    return run->machine == newest.machine || !time || !newest.time ||
           *newest.time - *time < 20 * hour;
  });
}

void report_summary::write_headline() {
  std::set<const benchmark_history*> worse;
  bool looks_much_worse = false;
  for (const event& happened : events) {
    for (const change& each : happened.changes) {
      if (each.state == change_state::fresh) worse.insert(each.benchmark);
      if (each.state == change_state::unconfirmed && each.much_worse) looks_much_worse = true;
    }
  }
  const bool can_tell = std::ranges::any_of(past.benchmarks, [](const benchmark_history& each) {
    return !each.superseded && each.metrics[0].points.size() >= fewest_points;
  });
  if (!worse.empty() || !broken.empty()) {
    overall = severity::bad;
    if (!worse.empty()) headline = counted(worse.size(), "benchmark") + " got worse";
    if (!broken.empty()) append_item(headline, counted(broken.size(), "run") + " failed", ", and ");
  } else if (looks_much_worse || !blind.sentences.empty() || !measured_lately()) {
    overall = severity::doubtful;
    undecided = true;
    headline = "UNDECIDED: ";
    headline += looks_much_worse     ? "the last run looks worse; more nights will tell"
                : !measured_lately() ? "the last run measured nothing"
                                     : "what was measured before is not measured now";
  } else if (count(change_state::unconfirmed) > 0) {
    overall = severity::doubtful;
    headline = "The last run looks worse; more runs will tell";
  } else if (!can_tell) {
    overall = severity::neutral;
    headline =
        "Nothing failed; it takes " + counted(fewest_points, "night") + " to see small changes";
  } else if (const std::size_t open = count(change_state::open); open > 0) {
    overall = severity::doubtful;
    headline = "Nothing new got worse; " + counted(open, "older regression") + " still open";
  } else {
    overall = remarks.empty() ? severity::good : severity::doubtful;
    headline = remarks.empty() ? "Nothing got worse" : "Nothing that was measured got worse";
  }
}

std::size_t report_summary::count(change_state state) const {
  std::size_t found = 0;
  for (const event& each : events)
    found += static_cast<std::size_t>(std::ranges::count(each.changes, state, &change::state));
  return found;
}

std::string report_summary::scope() const {
  std::set<std::string> machines;
  for (const stored_file& file : past.files) machines.insert(file.machine);
  std::string text =
      counted(past.files.size(), "run") + " on " + counted(machines.size(), "machine");
  if (const auto time = past.files.back().time)
    text += ", the last at " + minute_text(*time) + " UTC";
  return text + (past.excluded > 0 ? "; " + std::to_string(past.excluded) + " excluded." : ".");
}

std::string report_summary::range(std::size_t before, std::size_t after) const {
  const std::string &from = past.files[before].commit, &to = past.files[after].commit;
  return from.empty() || to.empty() || from == to ? ""
                                                  : short_commit(from) + ".." + short_commit(to);
}

std::string report_summary::where(const event& happened) const {
  if (const std::string commits = range(happened.file_before, happened.file_after);
      !commits.empty())
    return "in " + commits;
  const std::string& commit = past.files[happened.file_after].commit;
  if (commit.empty()) return "by " + label(happened.file_after);
  const bool same = commit == past.files[happened.file_before].commit;
  return (same ? "with no new commit, at " : "by ") + short_commit(commit);
}

std::string report_summary::when(const event& happened) const {
  const std::string from = label(happened.file_before), to = label(happened.file_after);
  return from == to ? "on " + to : "between " + from + " and " + to;
}

std::string report_summary::label(std::size_t file) const {
  const stored_file& stored = past.files[file];
  return stored.time ? day_text(*stored.time) : base_name(stored.path);
}

std::string short_commit(const std::string& commit) {
  const std::size_t digits = std::min(commit.size(), commit.find_first_not_of("0123456789abcdef"));
  return digits < 40 ? commit : commit.substr(0, 10) + commit.substr(digits);
}

std::string title_of(const event& happened) {
  const state_wording& words = wording_of(happened.state());
  return happened.is_drift() ? words.drift : words.step;
}

}  // namespace gpuvitals::detail::tool
