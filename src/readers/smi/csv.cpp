// `nvidia-smi --query-gpu=... --format=csv` and `--query-compute-apps`, with a heading or without,
// and as spreadsheets save them again.

#include "csv_cells.hpp"
#include "csv_guessing.hpp"
#include "readers/formats.hpp"

namespace gpuvitals::detail::tool {
namespace {

std::optional<double> number_in_cell(std::string_view cell, double factor) {
  const auto number = scanner{cell}.decimal();
  return number ? std::optional{*number * factor} : std::nullopt;
}

std::optional<double> size_in_cell(std::string_view cell, double scale) {
  const auto size = scanner{cell}.size();
  return size ? size : number_in_cell(cell, scale);
}

std::optional<double> time_in_cell(std::string_view cell) {
  scanner text{cell};
  if (const auto time = take_wall_time(text)) return time;
  auto number = parse_number<double>(cell);
  if (!number || !(*number >= 0 && *number < 1e19)) return std::nullopt;
  while (*number > 1e11) *number /= 1000;  // Unix time in milliseconds, or finer
  return number;
}

/// The row's figures are written the plain way.
gpu_reading reading_in_row(const csv_row& row, const std::vector<csv_column>& columns) {
  gpu_reading reading;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::string& cell = row[i];
    const field holds = columns[i].holds;
    if (holds == field::time) reading.time = time_in_cell(cell);
    if (holds == field::name && !cell.starts_with('[')) reading.name = cell;
    if (holds == field::utilization) reading.utilization = scanner{cell}.decimal();
    if (holds == field::memory_used) reading.memory_used = size_in_cell(cell, columns[i].scale);
    if (holds == field::memory_total) reading.memory_total = size_in_cell(cell, columns[i].scale);
    if (holds == field::sm_clock) reading.sm_clock = number_in_cell(cell, columns[i].factor);
    if (holds == field::power) reading.power = number_in_cell(cell, columns[i].factor);
    if (holds == field::power_limit) reading.power_limit = number_in_cell(cell, columns[i].factor);
    if (holds == field::temperature) reading.temperature = scanner{cell}.decimal();
    if (holds == field::reason && cell == "Active")
      reading.clock_reasons |= clock_reason_bit(columns[i].name);
    if (holds == field::all_reasons && cell.starts_with("0x")) {
      std::uint64_t bits = 0;
      std::from_chars(cell.data() + 2, cell.data() + cell.size(), bits, 16);
      reading.clock_reasons |= bits;
    }
  }
  return reading;
}

/// Whether it has a part of a word that columns are named by.
bool has_column_word(std::string_view text) {
  // One pass for all: each letter has a bit, which is set while the text matches up to there.
  static constexpr std::string_view words = "til TIL mem MEM Mem power Power emp locks gpu GPU ";
  struct letter_bits {
    std::array<std::uint64_t, 256> of{};
    std::uint64_t first = 0, last = 0;
  };
  static constexpr letter_bits bits = [] {
    letter_bits all;
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i] == ' ') continue;
      const std::uint64_t bit = std::uint64_t{1} << i;
      all.of[static_cast<unsigned char>(words[i])] |= bit;
      if (i == 0 || words[i - 1] == ' ') all.first |= bit;
      if (words[i + 1] == ' ') all.last |= bit;
    }
    return all;
  }();
  std::uint64_t matching = 0, matched = 0;
  for (const char c : text) {
    matching = (2 * matching + bits.first) & bits.of[static_cast<unsigned char>(c)];
    matched |= matching;
  }
  return (matched & bits.last) != 0;
}

/// Most lines of a log are no CSV, and these two tell that quickly. A column's name is a few words.
bool may_name_columns(std::string_view line) {
  if (scanner first{line}; first.whole()) return false;
  for (const char separator = separator_of(line); !line.empty();) {
    const std::string_view cell = trimmed(take_until(line, separator));
    if (cell.size() <= 64 && has_column_word(cell) && std::ranges::count(cell, ' ') <= 5)
      return true;
  }
  return false;
}

bool has_figure_with_unit(std::string_view line) {
  if (!has_character<'%', 'M', 'W'>(line)) return false;
  for (const std::string_view unit : {"%", "MiB", "W", "MHz"}) {
    for (auto at = line.find(unit, 2); at != nowhere; at = line.find(unit, at + 1)) {
      if (line[at - 1] == ' ' && is_digit(line[at - 2])) return true;
    }
  }
  return false;
}

class smi_csv final : public line_reader {
 public:
  using line_reader::line_reader;

  bool read(const text_line& whole) override {
    const std::string_view line = whole.text;
    if (line.size() > 32'000) return false;
    // The typed command names the columns as well as a heading does.
    if (scanner command{after(line, "--query-gpu=")}; !command.rest.empty()) {
      split_cells(command.word(), cells_);
      return read_heading(columns_named(cells_));
    }
    const bool may_be_heading = may_name_columns(line), may_be_alone = has_figure_with_unit(line);
    if (columns_.empty() && !may_be_heading && !may_be_alone) return false;
    const std::size_t count = split_cells(line, cells_);
    if (may_be_heading && read_heading(columns_named(cells_))) return true;

    if (!columns_.empty() && !guessed_) {
      if (count < columns_.size() || !fits_heading(cells_, columns_)) {
        if (separator_of(line) == ',') refuse_split_figure(cells_, columns_);
        if (cells_.size() > 1 && !cells_[0].empty() && is_digit(cells_[0][0])) skip_reading();
        return false;
      }
      cells_.resize(columns_.size());
      // Whatever it is called, a row with a word in place of its time is no reading.
      if (const auto clock = place_of(field::time, columns_)) {
        const std::string& when = cells_[*clock];
        const bool timed = std::ranges::any_of(when, is_digit);
        if (!timed && has_times_ && !when.empty()) {
          ++skipped_;
          return false;
        }
        has_times_ = has_times_ || timed;
      }
    } else {
      if (!may_be_alone || !stands_alone(cells_)) return false;
      if (cells_.size() != columns_.size()) {
        if (rows_ + waiting_.size() > 1) {
          skip_reading();
          return false;
        }
        waiting_.clear();  // the tail of a row, at the start of an excerpt
        waiting_times_.clear();
        columns_.assign(cells_.size(), {});
        guessed_ = true;
      }
    }
    separator_ = separator_of(line);
    has_gap_ |= std::exchange(after_skip_, false);
    if (settled_) {
      numbers_.observe(cells_, columns_, separator_);
      add(cells_, whole.time);
      return true;
    }
    waiting_.push_back(cells_);
    waiting_times_.push_back(whole.time);
    if (waiting_.size() * columns_.size() >= most_waiting_cells) settle();
    return true;
  }

  void finish() override {
    settle();
    if (has_fractions_ && busiest_ <= 1) {
      throw error(
          "no utilization is above 1, so '" + exact_text(busiest_) +
          "' could be a percentage or a share of 1; save that column in percent, with its % sign");
    }
    const std::string left_out =
        " that do not fit the columns were left out: " + std::to_string(skipped_) + ".";
    if (has_gap_) add_note(log_->notes.gaps, "rows" + left_out);
    if (!has_gap_ && skipped_ > 0) add_note(log_->notes.remarks, "Rows" + left_out);
    *this = smi_csv{*log_};
  }

 private:
  static constexpr std::size_t most_waiting_cells = 200'000;

  /// A log that was stopped ends in half a row, and that alone is no gap.
  void skip_reading() {
    ++skipped_;
    has_gap_ |= std::exchange(after_skip_, true);
  }

  bool read_heading(std::vector<csv_column> named) {
    if (named.empty()) return false;
    if (guessed_ ||
        !std::ranges::equal(named, columns_, {}, &csv_column::holds, &csv_column::holds))
      finish();
    columns_ = std::move(named);
    if (!settled_ && (heading_rows_.empty() || heading_rows_.back() != waiting_.size())) {
      heading_rows_.push_back(waiting_.size());
    }
    return true;
  }

  [[nodiscard]] csv_row plain_row(const csv_row& row) const {
    csv_row plain(row.size());
    for (std::size_t i = 0; i < row.size(); ++i) plain[i] = numbers_.plain(row[i], columns_[i]);
    return plain;
  }

  void settle() {
    if (settled_ || waiting_.empty()) return;
    settled_ = true;
    if (guessed_) {
      if (waiting_.size() == 1 && columns_.size() == 1) return;  // "50 %" in prose
      columns_ = column_guesser{waiting_}.columns();
      add_note(log_->notes.remarks,
               "There is no heading. By their values, the columns were taken so: " +
                   smi_names_of(columns_) + ".");
    }
    for (const csv_row& row : waiting_) numbers_.observe(row, columns_, separator_);
    cards_ = count_cards();
    if (cards_ > 1) {
      add_note(log_->notes.remarks, "No column names the GPU; the rows come in groups of " +
                                        std::to_string(cards_) + ", taken as that many GPUs.");
    }
    for (std::size_t row = 0; row < waiting_.size(); ++row) add(waiting_[row], waiting_times_[row]);
    waiting_.clear();
  }

  /// One call of nvidia-smi prints a row for each card: under one heading, or at nearly one time.
  [[nodiscard]] std::size_t count_cards() const {
    for (const field naming : {field::index, field::identity, field::pid}) {
      if (place_of(naming, columns_)) return 1;
    }
    std::vector<double> times;
    for (std::size_t row = 0; row < waiting_.size() && row < 100; ++row) {
      if (const auto time = reading_in_row(plain_row(waiting_[row]), columns_).time)
        times.push_back(*time);
    }
    for (std::size_t cards = 2; cards <= 16; ++cards) {
      bool by_heading = heading_rows_.size() > 2, by_time = times.size() >= 2 * cards;
      for (std::size_t i = 0; i < heading_rows_.size(); ++i)
        by_heading &= heading_rows_[i] == i * cards;
      for (std::size_t i = cards; by_time && i < times.size(); i += cards) {
        const double within = times[i - 1] - times[i - cards], between = times[i] - times[i - 1];
        // Rows with the very same whole second may as well be quick samples of one card.
        by_time = within > 0 && between > 2 * within;
      }
      if (by_heading || by_time) return cards;
    }
    return 1;
  }

  void add(const csv_row& written, std::optional<double> time) {
    const csv_row row = plain_row(written);
    const auto cell = [&](field holds) -> std::string_view {
      const auto place = place_of(holds, columns_);
      return place ? std::string_view{row[*place]} : "";
    };
    gpu_reading reading = reading_in_row(row, columns_);
    for (const field judged : {field::utilization, field::memory_used}) {
      if (has_any(cell(judged), {"Error", "ERR!", "is lost", "requires reset"}))  // "[N/A]" is none
        add_note(log_->notes.gaps, "the driver gave errors in place of readings.");
    }
    if (!reading.time) reading.time = time;
    const double busy = reading.utilization.value_or(0);
    busiest_ = std::max(busiest_, busy);
    has_fractions_ |= busy != std::floor(busy) && !has(cell(field::utilization), "%");
    const std::string_view identity =
        cell(field::index).empty() ? cell(field::identity) : cell(field::index);
    const auto number = parse_number<double>(cell(field::index));
    reading.index = number >= 0.0 && number < 1e6 ? static_cast<std::int64_t>(*number)
                    : identity.empty()            ? static_cast<std::int64_t>(rows_ % cards_)
                                                  : log_->index_of(identity);
    ++rows_;
    log_->set_version("driver", cell(field::driver));
    const auto pid = scanner{cell(field::pid)}.whole();
    if (!pid) return log_->add(reading);
    // A process that comes again starts the next list.
    const auto again = [&](const holder& known) {
      return known.pid == *pid && known.device == reading.index;
    };
    if (log_->run.holders && std::ranges::any_of(*log_->run.holders, again))
      log_->start_process_list();
    const std::string_view name =
        cell(field::process_name).empty() ? cell(field::name) : cell(field::process_name);
    log_->add_process(
        {.gpu = reading.index, .pid = *pid, .name = name, .memory = reading.memory_used});
  }

  csv_row cells_;
  std::vector<csv_column> columns_;
  bool guessed_ = false;
  bool has_times_ = false;
  char separator_ = ',';
  csv_numbers numbers_;
  double busiest_ = 0;
  bool has_fractions_ = false;  ///< a utilization such as "0.95", without a percent sign

  // The first rows wait until there are enough to show what the columns and the cards are.
  std::vector<csv_row> waiting_;
  std::vector<std::optional<double>> waiting_times_;
  std::vector<std::size_t> heading_rows_;
  bool settled_ = false;

  std::size_t cards_ = 1;  ///< that take turns, where no column tells them apart
  std::size_t rows_ = 0;
  std::int64_t skipped_ = 0;
  bool after_skip_ = false;  ///< the last row could not be read
  bool has_gap_ = false;
};

}  // namespace

const line_format csv_format{"nvidia-smi --query-gpu CSV, with a heading or units",
                             open_reader<smi_csv>};

}  // namespace gpuvitals::detail::tool
