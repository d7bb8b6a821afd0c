// The tables that PyTorch's and Lightning's profilers print. They have shares of the time and no
// timeline, so they point to a cause and never prove it.

#include <gpuvitals/causes.hpp>

#include "readers/formats.hpp"
#include "readers/logs/quantities.hpp"

namespace gpuvitals::detail::tool {
namespace {

/// Rows that speak for a cause once they take enough of the host's time.
struct telling_rows {
  std::array<std::string_view, 4> names;
  cause_name cause;
  const char* doing;
  double possible, likely;  ///< percent
  const char* fix;
};

constexpr telling_rows telling[]{
    {{"enumerate(DataLoader)", "train_dataloader_next", "get_train_batch",
      "fetch_next_train_batch"},
     cause::starved_input,
     "waiting for the DataLoader",
     15,
     35,
     "load in the background, and cache decoded data. In PyTorch: raise the `DataLoader`'s "
     "`num_workers` and `prefetch_factor`."},
    {{"ModelCheckpoint", "save_checkpoint"},
     cause::checkpoint_stall,
     "saving checkpoints",
     20,
     40,
     "save less often, with `ModelCheckpoint`'s `every_n_train_steps`."},
    // A profile's first steps fill the allocator's cache, so this is never more than a guess.
    {{"cudaMalloc", "cudaFree", "cudaHostAlloc"},
     cause::allocator_churn,
     "in the driver's allocator",
     30,
     101,
     "profile again after a few steps of warm-up. If it stays, take `torch.cuda.empty_cache()` out "
     "of the loop, and keep shapes the same from step to step."},
};

class profiler_summary final : public line_reader {
 public:
  using line_reader::line_reader;

  bool read(const text_line& line) override {
    const std::string_view text = line.text;
    const bool of_operators = has(text, "Self CPU") && has(text, "CPU total %");
    if (of_operators || (has(text, "Mean duration") && has(text, "Percentage"))) {
      finish();
      reading_ = of_operators ? table::operators : table::actions;
      return true;
    }
    if (reading_ == table::none) return false;
    if (has(text, " time total:")) {
      scanner figure{after(text, " time total:")};
      figure.skip_blanks();
      const printed_number number = take_number(figure);
      if (const auto time = take_unit(number, figure))
        (has(text, "CPU") ? host_seconds_ : device_seconds_) = time->value;
      return true;
    }
    return reading_ == table::operators ? read_operator(text) : read_action(text);
  }

  void finish() override {
    if (rows_ > 0) judge();
    *this = profiler_summary{*log_};
  }

 private:
  enum class table : std::uint8_t { none, operators, actions };

  /// "aten::mm  4.80%  1.200s  4.80%  1.200s  25.000us ...", of which the first share is its own.
  bool read_operator(std::string_view row) {
    const auto sign = row.find('%');
    const auto start = sign == nowhere ? nowhere : row.find_last_of(" \t|", sign);
    if (start == nowhere) return false;
    scanner text{row.substr(start + 1)};
    const auto own = text.decimal();
    if (!own || !text.take("%") || !text.decimal()) return false;
    text.word();
    const auto whole = text.decimal();
    if (!whole || !text.take("%")) return false;
    const std::string_view name = row.substr(0, start);
    if (has(name, "Synchronize")) synchronizing_ += *own;
    add_row(name, *whole);
    return true;
  }

  /// "|  run_training_batch  |  0.05  |  300  |  15.1  |  42.7  |"
  bool read_action(std::string_view row) {
    row = trimmed(row);
    if (row.ends_with('|')) row.remove_suffix(1);
    const auto last = row.rfind('|');
    const auto share =
        last == nowhere ? std::nullopt : parse_number<double>(trimmed(row.substr(last + 1)));
    if (!(share >= 0.0 && share <= 100.0)) return false;
    add_row(row, *share);
    return true;
  }

  /// Rows of one kind may enclose one another, so the largest stands for them all.
  void add_row(std::string_view name, double share) {
    ++rows_;
    ++log_->entries;
    for (std::size_t i = 0; i < shares_.size(); ++i) {
      for (const std::string_view part : telling[i].names) {
        if (!part.empty() && has(name, part)) shares_[i] = std::clamp(share, shares_[i], 100.0);
      }
    }
  }

  void judge() {
    log_->run.facts.written_in = framework::pytorch;
    const std::string whose = reading_ == table::operators ? "PyTorch's" : "Lightning's";
    std::string note = "The table of " + whose +
                       " profiler was searched for waits for input, checkpoints and allocations.";
    const bool has_device = host_seconds_ > 0 && device_seconds_ > 0;
    const bool device_bound = has_device && device_seconds_ > 0.8 * host_seconds_;
    const std::string totals = has_device
                                   ? " The GPU worked for " + seconds_text(device_seconds_) +
                                         ", against the host's " + seconds_text(host_seconds_) + "."
                                   : "";
    const std::size_t before = log_->run.stated.size();
    for (std::size_t i = 0; i < shares_.size() && before < 64; ++i) {
      if (shares_[i] < telling[i].possible || device_bound) continue;
      log_->run.stated.push_back(
          {.cause = std::string(telling[i].cause.name),
           .certainty = shares_[i] >= telling[i].likely ? certainty::likely : certainty::possible,
           .evidence = "By the table of " + whose + " profiler, the host spent " +
                       percent_text(shares_[i]) + " of its time " + telling[i].doing + "." + totals,
           .fix = telling[i].fix});
    }
    if (log_->run.stated.size() == before) note += totals;
    if (log_->run.stated.size() == before && before < 64 && has_device &&
        3 * device_seconds_ < host_seconds_) {
      log_->run.stated.push_back(
          {.cause = std::string(cause::idle_gpu.name),
           .evidence =
               "By the table of " + whose + " profiler, the host holds the GPU back." + totals,
           .fix = "a table does not show why, and may include start-up. Save the profile with "
                  "`export_chrome_trace`, and diagnose that."});
    }
    if (synchronizing_ >= 30) {
      note += " For " + percent_text(std::min(synchronizing_, 100.0)) +
              " of its time the host waited for the GPU. That is the GPU's work, and no cost of "
              "the call that waited.";
    }
    add_note(log_->notes.remarks, std::move(note));
  }

  table reading_ = table::none;
  std::int64_t rows_ = 0;
  std::array<double, std::size(telling)> shares_{};
  double synchronizing_ = 0;
  double host_seconds_ = 0, device_seconds_ = 0;
};

}  // namespace

const line_format summary_format{"the summary tables of PyTorch's and Lightning's profilers",
                                 open_reader<profiler_summary>};

}  // namespace gpuvitals::detail::tool
