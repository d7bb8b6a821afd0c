#pragma once

#include <map>
#include <optional>
#include <vector>

#include <gpuvitals/detail/trace/trace.hpp>

#include "process_traces.hpp"
#include "repeated_steps.hpp"

namespace gpuvitals::detail::tool {

/// When the job's output said that a step had ended.
struct printed_steps {
  std::vector<timestamp> ends{};
  bool asked_for = false;  ///< by --step, so no other steps will do
};

/// Makes one trace, in bounded memory, of the spans that a job's processes report. Spans wait in
/// batches until their steps have been found, since folding needs those. The time between two
/// windows is cut out, so it is never taken for idle time.
class inside_timeline {
 public:
  enum class ending : std::uint8_t { batch, window, job };

  /// `process` is a number that no thread has. Names and sites are those of `run`.
  void add(std::uint32_t process, const span& reported);

  /// All that the process had queued by then has been added.
  void note_complete(std::uint32_t process, timestamp until) {
    batches_[process].complete_until = until;
  }

  /// The process has ended, and so has given back its memory.
  void note_end(std::uint32_t process) {
    if (const auto its = holdings_.find(process); its != holdings_.end()) its->second.ended = true;
  }

  [[nodiscard]] bool is_full() const { return waiting_ >= next_cut_; }

  /// Earlier lines of output are of no more use.
  [[nodiscard]] timestamp cut_until() const { return cut_until_; }

  /// Finds the steps that had ended by `until`, and moves them and their work into `run`.
  void cut(ending kind, timestamp until, const printed_steps& printed);

  /// Spans from before this time will not be added any more.
  void begin_window(timestamp time) { cut_until_ = time; }

  [[nodiscard]] bool has_steps() const { return has_steps_; }

  trace run;
  process_traces processes;

 private:
  static constexpr std::size_t batch_size = 1U << 18U;

  struct batch {
    std::vector<span> spans, marks;
    timestamp complete_until = 0;
    bool has_grown = false;
    repeated_steps repetition;
    std::vector<span> steps;      ///< during a cut
    std::vector<span> own_steps;  ///< the same, of those that cannot be the job's
  };

  /// What a process has allocated and not freed.
  struct holding {
    std::map<int, std::int64_t> bytes;  ///< by device
    timestamp last_call = 0;
    bool ended = false;
  };

  /// Where each process's spans of one cut begin and end in `run`.
  using moved_spans = std::map<std::uint32_t, std::pair<std::size_t, std::size_t>>;

  /// Moves a window's times up to the end of the one before. A host that is ahead of its device
  /// would then be in the past, so its times are squeezed in after the last step instead.
  struct splice {
    timestamp shift = 0, host_origin = 0, host_floor = 0;

    [[nodiscard]] timestamp host(timestamp time) const {
      return std::max(time - shift, host_floor + (time - host_origin) / 1024);
    }
  };

  std::optional<step_source> find_steps(timestamp until, const printed_steps& printed);
  std::optional<step_source> choose_steps(timestamp until, const printed_steps& printed);
  void plan_splice();
  void move_out(std::uint32_t process, batch& from, interval kept, step_source source);
  void append(span next);
  [[nodiscard]] std::span<const span> spans_of(std::uint32_t process,
                                               const moved_spans& moved) const;
  void add_memory_levels(const moved_spans& moved);

  std::map<std::uint32_t, batch> batches_;
  std::size_t waiting_ = 0, next_cut_ = batch_size;
  timestamp cut_until_ = 0, host_end_ = 0, device_end_ = 0;
  std::optional<splice> splice_;
  std::map<std::uint32_t, holding> holdings_;
  bool marked_ = false, has_steps_ = false, after_gap_ = false;
};

}  // namespace gpuvitals::detail::tool
