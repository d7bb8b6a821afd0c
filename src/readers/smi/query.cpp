// `nvidia-smi -q`. Pastes lose its indentation, so a key belongs to the last heading before it.

#include "readers/formats.hpp"

namespace gpuvitals::detail::tool {
namespace {

class smi_query final : public line_reader {
 public:
  using line_reader::line_reader;

  bool read(const text_line& whole) override {
    const std::string_view line = trimmed(whole.text);
    if (line.empty() || line.size() > 400) return false;
    if (!card_ && !may_matter_without_card(line)) return false;
    const auto colon = std::min(line.find(" :"), line.find(": "));
    if (colon == nowhere) return read_heading(line);
    const std::string_view key = trimmed(line.substr(0, colon));
    const std::string_view value = trimmed(line.substr(colon + 2));
    if (key == "Timestamp") {
      finish();
      scanner text{value};
      time_ = take_wall_time(text);
      listed_ = false;
    } else if (key == "Driver Version" || key == "KMD Version") {
      log_->set_version("driver", value);
    } else if (key == "CUDA Version" || key == "CUDA UMD Version") {
      log_->set_version("cuda", value);
    } else if (card_) {
      read_value(key, value);
    }
    return false;
  }

  void finish() override {
    if (card_ && has_figures_) log_->add(*card_);
    card_.reset();
  }

 private:
  /// This spares the other lines of a log the search for a key.
  static bool may_matter_without_card(std::string_view line) {
    return std::ranges::any_of(
        std::array<std::string_view, 5>{"GPU ", "Timestamp", "Driver ", "KMD ", "CUDA "},
        [&](std::string_view start) { return line.starts_with(start); });
  }

  bool read_heading(std::string_view line) {
    scanner text{line};
    const std::string_view bus = text.take("GPU ") ? text.word() : "";
    if (text.rest.empty() && bus.size() >= 10 && std::count(bus.begin(), bus.end(), ':') == 2) {
      finish();
      card_ = gpu_reading{.index = log_->index_of(bus), .time = time_};
      has_figures_ = false;
      section_.clear();
      return true;
    }
    if (!card_) return false;
    section_ = line;
    if (line == "Processes") start_processes();
    return false;
  }

  void start_processes() {
    if (!std::exchange(listed_, true)) log_->start_process_list();
  }

  void read_value(std::string_view key, std::string_view value) {
    const auto set = [&](std::optional<double>& field, std::optional<double> figure) {
      field = figure;
      has_figures_ = true;
    };
    scanner text{value};
    if (key == "Product Name") {
      card_->name = value;
      has_figures_ = true;
    } else if (key == "Processes") {
      start_processes();
    } else if (section_ == "FB Memory Usage" || section_ == "Memory Usage") {
      // Those of MIG devices come first, and the card's own replace them.
      if (key == "Total") set(card_->memory_total, text.size());
      if (key == "Used") set(card_->memory_used, text.size());
    } else if (section_ == "Utilization" && (key == "Gpu" || key == "GPU")) {
      set(card_->utilization, text.decimal());
    } else if (section_ == "Temperature" && (key == "GPU Current Temp" || key == "Gpu")) {
      set(card_->temperature, text.decimal());
    } else if (section_ == "Clocks" && key == "SM") {
      set(card_->sm_clock, text.decimal());
    } else if (is_any(section_, {"Power Readings", "GPU Power Readings"})) {
      if (key.ends_with("Power Draw") && !value.starts_with("N/A"))
        set(card_->power, text.decimal());
      if (key == "Power Limit" || key == "Current Power Limit") card_->power_limit = text.decimal();
    } else if (section_.ends_with(" Reasons")) {
      if (value == "Active") card_->clock_reasons |= clock_reason_bit(key);
      has_figures_ = true;
    } else if (section_ == "Processes") {
      read_process(key, value);
    }
  }

  void read_process(std::string_view key, std::string_view value) {
    if (key == "Process ID") {
      pid_ = scanner{value}.whole();
      process_name_.clear();
      process_type_.clear();
    }
    if (key == "Type") process_type_ = value;
    if (key == "Name") process_name_ = value;
    if (key == "Used GPU Memory" && pid_) {
      log_->add_process({card_->index, *pid_, process_name_, process_type_, scanner{value}.size()});
      pid_.reset();
    }
  }

  std::optional<gpu_reading> card_;
  std::optional<double> time_;
  std::string section_;
  bool has_figures_ = false;
  bool listed_ = false;  ///< this report's process list has begun

  std::optional<std::int64_t> pid_;
  std::string process_name_, process_type_;
};

}  // namespace

const line_format query_format{"nvidia-smi -q", open_reader<smi_query>};

}  // namespace gpuvitals::detail::tool
