#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <gpuvitals/detail/named_values.hpp>
#include <gpuvitals/detail/record/nvml_cards.hpp>

#include "inside/report.hpp"
#include "inside_timeline.hpp"

namespace gpuvitals::detail::tool {

/// What was recorded inside a job's processes, ready to be judged.
struct inside_record {
  trace run{};
  trace readings{};      ///< of allocators and pinned memory, on the machine's clock
  bool spliced = false;  ///< `run` is made of windows, so its times are not the machine's
  bool has_steps = false;
  std::vector<process_trace> processes{};  ///< without names and sites, which are those of `run`
  bool all_processes_step = false;         ///< none that did any work is missing from those
  std::vector<std::string> remarks{};
};

/// Gathers the reports of a job's processes, in bounded memory.
class inside_view {
 public:
  /// Gives the steps that the job has printed since some time.
  using output_steps = std::function<printed_steps(timestamp from)>;

  explicit inside_view(output_steps printed) : printed_(std::move(printed)) {}

  void take(const inside::process_status& status, const trace& part);

  /// Nothing will be known of the device, for this reason.
  void give_up(const std::string& why);

  [[nodiscard]] bool may_have_used_cuda() const { return saw_cuda_ || !why_no_calls_.empty(); }

  /// `why_silent` is for a job that has sent nothing. Stacks become lines only once it has ended.
  [[nodiscard]] inside_record record(bool job_ended, bool with_lines,
                                     const std::string& why_silent) const;

 private:
  struct process {
    std::uint32_t number = 0;
    inside::process_status status{};
    std::map<std::uint32_t, std::uint32_t> sites{};  ///< our keys, by its own
    std::map<int, int> cards{};                      ///< NVML's index, by its CUDA's
    bool has_worked = false;
  };

  process& update(const inside::process_status& status);
  void follow_windows(const process& from, bool was_paused);
  void add_sites(process& from, const trace& part);
  void add_spans(process& from, const trace& part);
  int card_of(process& from, int ordinal);
  [[nodiscard]] std::string why_cut_short(bool job_ended) const;

  output_steps printed_;
  std::map<std::pair<int, timestamp>, process> processes_;  ///< all but those long ended
  std::uint32_t next_number_ = 1U << 31U;                   ///< beyond any thread's id
  std::optional<std::vector<card>> cards_;

  inside_timeline timeline_;
  trace readings_;
  unfreed_memory unfreed_;
  interval active_{forever, long_ago};
  std::string why_no_records_, why_no_calls_;
  bool saw_cuda_ = false, lost_process_ = false, left_work_ = false;

  std::optional<timestamp> window_end_;  ///< while there is a gap
  timestamp window_begin_ = 0, last_dropped_ = 0, untraced_ = 0;
  std::int64_t windows_ = 1;
};

}  // namespace gpuvitals::detail::tool
