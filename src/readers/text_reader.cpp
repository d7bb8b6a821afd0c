#include "text_reader.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <gpuvitals/detail/trace/merge.hpp>

#include "logs/servers.hpp"
#include "smi/device_log.hpp"
#include "statistics/order.hpp"

namespace gpuvitals::detail::tool {
namespace {

/// False if the files' times do not say which came first.
bool share_a_clock(const std::vector<file_readings>& files) {
  std::vector<std::optional<double>> starts;
  for (const file_readings& file : files) {
    if (!file.run.gauges.empty()) starts.push_back(file.start);
  }
  if (starts.size() < 2) return true;
  const auto [first, last] = std::ranges::minmax(starts);
  // Without dates, times that are far apart may as well lie on two sides of midnight.
  return first && *last - *first <= (*last < longest_gap ? seconds_a_day / 2 : longest_gap);
}

/// On one timeline: by the clock if they share one, and else one after another.
trace join_readings(std::vector<file_readings> files) {
  if (files.size() == 1) return std::move(files.front().run);
  const bool by_clock = share_a_clock(files);
  double next = 0;
  for (auto& [run, start] : files) {
    timestamp end = 0;
    for (const auto& [key, readings] : run.gauges) end = std::max(end, readings.points.back().time);
    // Files without readings, such as a list of processes, come last.
    start = run.gauges.empty() ? HUGE_VAL : by_clock ? start.value_or(0) : next;
    if (!run.gauges.empty()) next = std::min(next + to_seconds(end) + 1, latest_second);
  }
  order_by(files, &file_readings::start);
  trace whole;
  std::map<std::pair<gauge, int>, std::vector<point>> points;
  for (const auto& [run, start] : files) {
    merge(whole, run);
    for (const auto& [key, readings] : run.gauges) {
      for (point moved : readings.points) {
        moved.time += from_seconds(*start - *files.front().start);
        points[key].push_back(moved);
      }
    }
  }
  // Files may overlap, which `merge` does not allow for.
  whole.gauges.clear();
  for (auto& [key, all] : points) {
    order_by(all, &point::time);
    series& joined = whole.series_of(key.first, key.second);
    for (const point& each : all) joined.add(each);
  }
  if (!by_clock) whole.facts.untimed = true;
  return whole;
}

/// Undoes what terminals, browsers and word processors do to a line.
std::string_view without_decoration(std::string_view raw, std::string& clean) {
  // The changes below all have one of these bytes. Those of a drawn bar mostly do not.
  const bool special = has_character<'&', '\\', '\x80', '\xC2', '\xEF'>(raw);
  if (!special && !has_character<'\0', '\b', '\033'>(raw)) return raw;
  static const named_values changes{{"\u00A0", " "}, {"\u202F", " "}, {"\u2007", " "},
                                    {"\u2009", " "}, {"\u200B", ""},  {"\uFEFF", ""},
                                    {"\u2013", "-"}, {"&nbsp;", " "}, {"&lt;", "<"},
                                    {"&gt;", ">"},   {"\\|", "|"}};
  clean.clear();
  append_plain(clean, raw);
  if (!special) return clean;
  const bool markup = has(clean, "</");  // in XML, "&lt;" is not ours to change
  for (const auto& [from, to] : changes) {
    if (has(clean, from) && !(markup && from[0] == '&')) boost::replace_all(clean, from, to);
  }
  return clean;
}

/// Takes off quote marks, and the time that a logger put before the line. Calls between the small
/// functions that scan a time would cost more than the scanning.
[[gnu::flatten]] std::optional<double> take_prefix(std::string_view& line) {
  scanner text{line};
  while (text.take(">")) {
  }
  line = text.rest;
  if (line.size() > 2 && line.front() == '`' && line.back() == '`')
    line = line.substr(1, line.size() - 2);
  text = {line};
  const bool bracket = text.take("[");
  const auto time = take_wall_time(text);
  if (!time || (bracket && !text.take("]"))) return std::nullopt;
  if (text.rest.starts_with(": ") || text.rest.starts_with(" - "))
    text.rest.remove_prefix(text.rest[0] == ':' ? 1 : 2);
  // A time that a separator follows is a CSV's first column.
  const std::string_view rest = trimmed(text.rest);
  if (!rest.empty() && (text.rest[0] != ' ' || rest[0] == ',' || rest[0] == ';'))
    return std::nullopt;
  line = rest;
  return time;
}

bool is_binary(std::string_view head) {
  head = head.substr(0, 4096);
  const auto odd = std::ranges::count_if(head, [](char c) { return c > 0 && c < '\a'; });
  return static_cast<std::size_t>(odd) * 100 > head.size();
}

}  // namespace

text_reader::text_reader() {
  for (const line_format* format : line_formats) readers_.push_back(format->open(devices_));
}

void text_reader::read(source& input) {
  const std::string_view head = trimmed(input.head());
  if (input.head().empty())
    throw nothing_to_measure(input.cut_off() ? "it is damaged, and cannot be unpacked"
                                             : "it is empty");
  if (head.starts_with('{') && has(head, "\"benchmarks\""))
    throw nothing_to_measure("it holds benchmarks, which `gpuvitals compare` and `report` read");
  if (is_binary(head)) throw nothing_to_measure("it is a binary file of an unknown kind");
  const std::int64_t before = devices_.entries + log_.entries();
  std::string line;
  input.limit_to(std::uint64_t{2} << 30U, " for text");
  for (std::string_view piece = input.next(); !piece.empty(); piece = input.next()) {
    while (!piece.empty()) {
      const std::size_t length = length_of_line(piece);
      // Most lines lie within a piece, and need no copy.
      const bool in_parts = !line.empty() || length == piece.size();
      if (in_parts) line += piece.substr(0, length);
      if (line.size() > (4U << 20U)) throw error("a line is longer than the limit of 4 MiB");
      if (length == piece.size()) break;
      read_line(in_parts ? line : piece.substr(0, length), piece[length]);
      line.clear();
      piece.remove_prefix(length + 1);
    }
  }
  read_line(line, '\n');
  for (const auto& reader : readers_) reader->finish();
  if (input.cut_off())
    add_note(devices_.notes.gaps, "the compressed file is cut off; this is what it holds.");
  files_.push_back(devices_.end_file());
  last_time_.reset();
  if (devices_.entries + log_.entries() <= before)
    throw nothing_to_measure(
        log_.counts_steps() ? "it holds no measurements: it counts steps or epochs, but no two "
                              "such lines have a time, a rate or a timestamp"
                            : "it holds no measurements, and no known error message");
}

void text_reader::read_line(std::string_view raw, char ending) {
  std::string_view line = without_decoration(raw, clean_);
  if (log_.read_line(line, ending) || line.empty()) return;
  const std::optional<double> time = take_prefix(line);
  // A table's own date stands alone on the line above it.
  if (time) last_time_ = time;
  if (scanner date{line}; const auto alone = take_worded_time(date)) last_time_ = alone;
  if (line.empty()) return;
  const text_line offered{line, time, last_time_};
  for (const auto& reader : readers_) {
    if (reader->read(offered)) return;
  }
}

recording text_reader::finish() const {
  log_reading logged = log_.reading();
  recording all{std::move(logged.fits), devices_.notes};
  std::ranges::move(logged.remarks, std::back_inserter(all.notes.remarks));
  if (!share_a_clock(files_)) {
    all.notes.remarks.emplace_back(
        "The files share no clock, so their readings were taken in the order given.");
  }
  if (devices_.entries == 0) return all;
  if (all.runs.empty()) all.runs.push_back(log_.without_steps());
  const trace cards = join_readings(files_);
  for (trace& run : all.runs) {
    // A framework numbers only the cards that it may see, so nvidia-smi's list is the one to keep.
    std::vector<device_facts> announced;
    if (!cards.devices.empty()) announced.swap(run.devices);
    merge(run, cards);
    for (device_facts& device : run.devices) {
      const auto own = std::ranges::find(announced, device.index, &device_facts::index);
      if (own == announced.end() || announced.size() != run.devices.size()) continue;
      device.memory_limit = own->memory_limit;
      if (device.name.empty()) device.name = own->name;
    }
    std::ranges::sort(run.devices, {}, &device_facts::index);
    if (cards.devices.empty() && !cards.holders) continue;  // a profiler's summary
    add_listed_servers(run);
    run.facts.cards_only = true;
    run.facts.memory_from = memory_source::nvml_device_wide;
    if (run.past.steps == 0) run.facts.whole_run = true;
  }
  return all;
}

}  // namespace gpuvitals::detail::tool
