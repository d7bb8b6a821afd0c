#include "report.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include <gpuvitals/detail/output/json.hpp>
#include <gpuvitals/detail/text/location_text.hpp>

#include "commits.hpp"
#include "pages/pages.hpp"

namespace gpuvitals::detail::tool {
namespace {

/// A summary lists so many events, and so many changes of each. The pages and the JSON have all.
constexpr std::size_t most_listed = 12;

template <class Item>
std::span<const Item> head(const std::vector<Item>& items) {
  return std::span{items}.first(std::min(items.size(), most_listed));
}

std::string figures_of(const change& c) { return figures_text(c.before, c.after, c.series->unit); }

std::string remark_on(const change& c, const event& happened) {
  if (!c.accepted_for.empty()) return name_of(c.state) + (": " + c.accepted_for);
  return c.state == happened.state() ? "" : name_of(c.state);
}

named_values explanation_of(const report_summary& report, const event& happened) {
  named_values lines;
  const suspected_commits commits = commits_of(report.past, happened);
  for (const named_commit& each : head(commits.listed))
    lines.emplace_back("Commit", short_commit(each.commit) + ' ' + each.subject);
  if (!commits.complete || commits.listed.size() > most_listed)
    lines.emplace_back("Note", "The range may hold more commits.");
  lines.emplace_back("Machine", happened.machine() + ", " + report.when(happened));
  for (const appeared_cause& cause : happened.causes) {
    lines.emplace_back("Why (" + std::string(name_of(cause.found->certainty)) + ")",
                       cause_text(cause.found->cause) + " appeared in " + cause.benchmarks + ". " +
                           cause.found->evidence);
    for (const location& each : cause.found->where) lines.emplace_back("At", location_text(each));
    if (happened.state() <= change_state::open) lines.emplace_back("Fix", cause.found->fix);
  }
  if (!happened.also_changed.empty()) lines.emplace_back("Also changed", happened.also_changed);
  return lines;
}

/// What made the first run that was worse. Empty if it is not known, or nothing got worse.
std::string command_of(const report_summary& report, const event& happened) {
  if (happened.state() > change_state::open) return "";
  return report.past.files[happened.changes[0].first_file_after()].made.command;
}

std::string unlisted(std::size_t count, std::string_view noun) {
  return count > most_listed
             ? "and " + counted(count - most_listed, "more " + std::string(noun)) + '\n'
             : "";
}

ink ink_of(severity level) {
  constexpr std::array inks{ink::red, ink::yellow, ink::green, ink::bold};
  return inks.at(static_cast<std::size_t>(level));
}

std::string terminal_rows(const event& happened) {
  text_table rows;
  for (const change& c : head(happened.changes))
    rows.push_back({c.benchmark->name, c.series->metric, figures_of(c), remark_on(c, happened)});
  const std::string more = unlisted(happened.changes.size(), "change");
  const std::string table = table_text(rows);
  std::string_view lines = table;
  std::string out;
  for (const change& c : head(happened.changes)) {
    out.append(take_until(lines, '\n')) += '\n';
    for (const culprit& each : c.culprits) out += "    " + printable(culprit_text(each)) + '\n';
  }
  return out + (more.empty() ? "" : "  " + more);
}

void write_change(json_writer& out, const report_summary& report, const change& c) {
  const stored_file& file = report.past.files[c.file_at(c.place.index)];
  out.member("name", c.benchmark->name);
  out.member("metric", c.series->metric);
  out.member("index", c.place.index);
  out.member("ratio", ratio_of(c.before, c.after));
  out.member("commit", unless_empty(file.commit));
  out.member("previous_commit",
             unless_empty(report.past.files[c.file_at(c.place.index - 1)].commit));
  out.member("range", unless_empty(report.range(c.last_file_before(), c.first_file_after())));
  out.member("kind", c.place.drift ? "drift" : "step");
  out.member("state", name_of(c.state));
  out.member("before", c.before);
  out.member("after", c.after);
  out.member("unit", c.series->unit);
  out.member("machine", c.benchmark->machine);
  out.member("setup", unless_empty(c.benchmark->setup));
  out.member("file", file.path);
  out.member("accepted", unless_empty(c.accepted_for));
  out.member("undecided", c.state == change_state::unconfirmed && c.much_worse);
  write_culprits(out, c.culprits);
}

/// The confirmed changes and then the others, each by series, and within one in time.
void write_changes(json_writer& out, const report_summary& report) {
  std::vector<std::pair<const change*, std::size_t>> confirmed, unconfirmed;
  for (std::size_t i = 0; i < report.events.size(); ++i) {
    for (const change& c : report.events[i].changes)
      (c.state == change_state::unconfirmed ? unconfirmed : confirmed).emplace_back(&c, i);
  }
  for (auto [key, listed] : {std::pair{"changes", confirmed}, {"unconfirmed", unconfirmed}}) {
    std::ranges::sort(listed, {}, [](const auto& entry) {
      return std::tuple{entry.first->benchmark, entry.first->series, entry.first->place.index};
    });
    out.key(key).objects(listed, [&](const auto& entry) {
      write_change(out, report, *entry.first);
      out.member("event", entry.second);
    });
  }
}

void write_event(json_writer& out, const report_summary& report, const event& happened) {
  out.member("machine", happened.machine());
  out.member("state", name_of(happened.state()));
  out.member("range", unless_empty(report.range(happened.file_before, happened.file_after)));
  out.member("commit", unless_empty(report.past.files[happened.file_after].commit));
  out.key("commits").objects(commits_of(report.past, happened).listed,
                             [&](const named_commit& each) {
                               out.member("commit", each.commit);
                               out.member("subject", unless_empty(each.subject));
                             });
  out.member("command", unless_empty(command_of(report, happened)));
  out.member("also_changed", unless_empty(happened.also_changed));
  out.key("findings").objects(happened.causes, [&](const appeared_cause& cause) {
    write_finding(out, *cause.found);
  });
}

std::string report_for_terminal(const report_summary& report) {
  const auto style = terminal_style::of(STDOUT_FILENO);
  std::string out =
      style.paint(ink_of(report.overall), report.headline + ".") + " " + report.scope() + '\n';
  for (const std::string& remark : report.remarks) out += paragraph("Note", remark, style);
  for (const event& happened : head(report.events)) {
    out += '\n' + style.paint(ink_of(severity_of(happened.state())), title_of(happened)) + " " +
           printable(report.where(happened)) + '\n' + terminal_rows(happened) +
           notes_for_terminal(explanation_of(report, happened), style);
    // It is not wrapped, so that it can be pasted.
    if (const std::string command = command_of(report, happened); !command.empty())
      out += "  Reproduce: " + printable(command) + '\n';
  }
  out += unlisted(report.events.size(), "event");
  for (const last_run* run : head(report.broken)) {
    out += '\n' + style.paint(ink::red, "Failed") + " " +
           printable(run->name + " on " + run->machine) + '\n' +
           paragraph("Reason", run->reason, style);
  }
  return out + unlisted(report.broken.size(), "failure") +
         lines_for_terminal(report.blind.lines_to_add);
}

std::string report_as_markdown(const report_summary& report) {
  std::string out = "### gpuvitals: " + report.headline + "\n\n" + report.scope() + "\n\n";
  for (const std::string& remark : report.remarks) out += "- Note: " + markdown_text(remark) + '\n';
  for (const last_run* run : head(report.broken)) {
    out += "- **Failed** " + markdown_code(run->name) +
           markdown_text(" on " + run->machine + ": " + run->reason) + '\n';
  }
  for (const event& happened : head(report.events)) {
    if (happened.state() > change_state::open) break;
    out += "\n#### " + title_of(happened) + " " + markdown_text(report.where(happened)) +
           "\n\n| Benchmark | Metric | Change | Note |\n|---|---|---|---|\n";
    for (const change& c : head(happened.changes)) {
      out += markdown_row({markdown_code(c.benchmark->name), markdown_text(c.series->metric),
                           markdown_text(figures_of(c)),
                           markdown_note(remark_on(c, happened), c.culprits)});
    }
    out += '\n' + unlisted(happened.changes.size(), "change");
    out += notes_as_markdown(explanation_of(report, happened));
    if (const std::string command = command_of(report, happened); !command.empty())
      out += "- Reproduce: " + markdown_code(command) + '\n';
  }
  return out + lines_as_markdown(report.blind.lines_to_add);
}

std::string report_as_json(const report_summary& report, const std::string& front_page) {
  json_writer out;
  out.object([&] {
    write_changes(out, report);
    out.key("events").objects(report.events,
                              [&](const event& each) { write_event(out, report, each); });
    out.key("failed").objects(report.broken, [&](const last_run* run) {
      out.member("name", run->name);
      out.member("machine", run->machine);
      out.member("status", name_of(run->status));
      out.member("reason", run->reason);
    });
    out.member("headline", report.headline);
    out.member("remarks", report.remarks);
    out.member("undecided", report.undecided);
    out.key("left_out").array([&] {
      for (const unread_file& file : report.past.left_out) out.value(file.path + ": " + file.cause);
    });
    out.member("files", report.past.files.size());
    out.member("page", unless_empty(front_page));
  });
  return out.text() + '\n';
}

}  // namespace

void prepare_report(const report_options& options) {
  const std::string repository = options.repository.value_or("");
  if (options.repository && !repository.starts_with("https://") &&
      !repository.starts_with("http://"))
    throw error("--repository needs a web address, such as https://github.com/OWNER/NAME");
  prepare_delivery(options.output);
}

int run_report(const report_options& options) {
  const settings wanted = read_settings(options.config);
  prepare_report(options);
  const report_summary report{read_history(options.folder, wanted, options.machines), wanted,
                              options.new_within};
  return deliver_report(report, options);
}

int deliver_report(const report_summary& report, const report_options& options) {
  const std::string repository = options.repository.value_or("");
  const std::string page = options.site.empty() ? "" : write_site(report, options.site, repository);
  answer said{.markdown = report_as_markdown(report)};
  if (options.export_format) {
    said.text = said.json = report_exported(report, *options.export_format);
  } else {
    said.text = report_for_terminal(report);
    if (!page.empty()) said.text += "\nReport: " + printable(page) + '\n';
    said.json = report_as_json(report, page);
  }
  deliver(said, options.output);

  if (!options.fail_on_regression) return exit_fine;
  if (report.overall == severity::bad) return exit_failed;
  if (report.past.has_newer_format)
    throw error("the history has results that are too new to be judged");
  return report.undecided ? exit_undecided : exit_fine;
}

}  // namespace gpuvitals::detail::tool
