#pragma once

#include <unistd.h>

#include <string>
#include <vector>

#include <gpuvitals/detail/judge/gpus.hpp>
#include <gpuvitals/detail/judge/judge.hpp>
#include <gpuvitals/detail/record/monitor.hpp>
#include <gpuvitals/detail/record/nvml_sampler.hpp>
#include <gpuvitals/detail/trace/merge.hpp>

#include "injection.hpp"
#include "joining.hpp"
#include "readers/logs/training_log.hpp"
#include "step_lines.hpp"

namespace gpuvitals::detail::tool {

/// Gathers what can be seen of a job from outside, in bounded memory, and judges it.
class observer {
 public:
  /// Notes the level from which the cards start. `lines` is for --step, and `inside` for what
  /// reports from within the job.
  explicit observer(process_tree& tree, step_lines* lines = nullptr,
                    const injection* inside = nullptr)
      : monitor_(tree, std::make_unique<nvml_sampler>(), sampled, monitoring::frugal),
        lines_(lines),
        inside_(inside),
        attached_(tree.is_attached()) {}

  /// Reads the job's output.
  void read(std::string_view output, timestamp arrival) {
    if (!reads_output()) return;
    if (lines_ != nullptr) lines_->feed(output, arrival);
    try {
      log_.feed(output, arrival);
    } catch (const too_long_a_log& problem) {
      disregard_output(std::string("the job's output is too long: ") + problem.what());
    }
  }

  void finish_reading() { log_.finish(); }

  /// Forgets the job's output and reads no more of it, which leaves its steps unmeasured.
  void disregard_output(std::string why) {
    why_no_output_ = std::move(why);
    log_ = {};
  }

  [[nodiscard]] bool reads_output() const { return why_no_output_.empty(); }

  /// The latest steps that the job has printed. Those of a progress bar are spread evenly.
  [[nodiscard]] printed_steps steps_printed_from(timestamp time) {
    constexpr std::int64_t most = 1 << 18;
    if (!reads_output()) return {};
    if (lines_ != nullptr) return {lines_->ends_from(time), true};
    std::vector<timestamp> ends;
    for (const trace& fit : read_fits()) {
      if (fit.facts.counted != step_unit::step) continue;
      // The lines that came first, out of one buffer, have no slice. Each still stands for a step.
      if (!fit.past.slices.empty() && fit.past.slices.front().begin >= time) {
        const auto first = static_cast<std::size_t>(std::min(fit.facts.untimed_steps, most));
        ends.insert(ends.end(), first, fit.past.slices.front().begin);
      }
      for (const slice& part : fit.past.slices) {
        if (part.end < time || part.steps == 0 || part.steps > most) continue;
        if (std::ssize(ends) > most) ends.erase(ends.begin(), ends.begin() + most / 2);
        for (std::int64_t i = ends.empty() ? 0 : 1; i <= part.steps; ++i) {
          const timestamp end = part.begin + part.length() / part.steps * i;
          if (end >= (ends.empty() ? time : ends.back())) ends.push_back(end);
        }
      }
    }
    return {std::move(ends)};
  }

  void sample(timestamp time) { monitor_.settle(time); }

  /// The last sample came up to a tick before the job's end, and `run_time` must not miss that.
  void note_lifetime(interval lived) {
    series& threads = sampled.series_of(gauge::threads, 0);
    if (threads.points.empty()) threads.add(lived.begin, 1);
    threads.add(lived.end, threads.points.back().last);
  }

  /// Looks at which libraries the processes have loaded, for the framework and for MPI.
  void identify() {
    const std::vector<int>& members = monitor_.members();
    for (std::size_t i = 0; i < members.size() && i < 4; ++i) {
      const std::string maps = read_file(proc_path(members[i], "maps")).value_or("");
      if (sampled.facts.mpi_process == 0 && has_any(maps, {"/libmpi.", "/libmpich."})) {
        sampled.facts.mpi_process = members[i];
      }
      runs_python_ = runs_python_ || has_any(maps, {"/libpython", "/bin/python"});
      // PyTorch and JAX jobs often load TensorFlow too, for its datasets or its logs.
      if (has(maps, "/libtensorflow")) framework_ = framework::tensorflow;
      if (has(maps, "/jaxlib/")) framework_ = framework::jax;
      if (has(maps, "/libtorch")) framework_ = framework::pytorch;
      if (framework_ != framework::unknown) return;
    }
  }

  [[nodiscard]] bool runs_python() const { return runs_python_; }

  /// Of a job that we did not start, it is unknown how it ended.
  void note_ending(std::optional<int> wait_status) {
    sampled.facts.fate = job_fate::unknown;
    if (wait_status) monitor_.note_ending(*wait_status);
  }

  /// Notes what the processes that outlived the job hold.
  void note_survivors() {
    monitor_.note_survivors();
    for (const int pid : monitor_.members()) {
      const auto state = read_process(pid);
      if (!state || state->ended) continue;
      const std::string status = read_file(proc_path(pid, "status")).value_or("");
      const double memory = proc_field(status, "RssAnon:").value_or(0) * kibi;
      survivors_.push_back({pid, state->name, memory, state->stopped});
    }
  }

  /// A result for each of the last fits, and at least one. They are named "fit 2" where there are
  /// several and else not at all.
  [[nodiscard]] std::vector<result> results(std::size_t last_fits = SIZE_MAX,
                                            const std::vector<check>& limits = {},
                                            bool with_lines = true) {
    std::vector<trace> fits = read_fits();
    if (fits.empty()) fits.emplace_back();
    const bool by_lines = lines_ != nullptr && reads_output();
    if (by_lines) take_steps_from_lines(fits);
    const bool hooked = !by_lines && inside_ != nullptr && take_steps_from_hook(fits, last_fits);
    if (!hooked && sampled.ranks.size() > 1 && fits.size() > 1) forget_mixed_steps(fits);

    const std::vector<gpu_summary> all_cards = summarize_gpus(sliced_run{sampled});
    trace hidden;
    const std::vector<device_facts> all_devices = sampled.devices;
    hide_unused_cards(hidden);
    trace common{.devices = std::exchange(sampled.devices, all_devices),
                 .holders = sampled.holders,
                 .after_exit = sampled.after_exit,
                 .ranks = sampled.ranks,
                 .disturbances = sampled.disturbances,
                 .facts = sampled.facts,
                 .software = sampled.software};
    common.facts.recorded_by = origin::watch;
    common.facts.why_no_steps = why_no_output_;
    common.facts.machine_cpus = static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
    common.facts.opened_no_gpu = common.devices.empty() && !all_cards.empty();
    if (common.facts.opened_no_gpu) common.facts.why_no_busy = "the job did not open a GPU";

    std::optional<inside_record> inside;
    if (inside_ != nullptr) {
      merge(common, inside_->hook().notes());
      if (!inside_->traces_kernels()) merge(common, inside_->hook().allocator());
      inside = inside_->record(sampled.after_exit.has_value(), !common.devices.empty(),
                               all_cards.empty() ? sampled.facts.why_no_busy : "", with_lines);
      if (common.facts.opened_no_gpu && inside && inside->run.facts.calls_recorded)
        note_missed_by_samples(common.facts, hidden);
    }

    std::vector<result> runs;
    for (std::size_t i = fits.size() - std::min(fits.size(), last_fits); i < fits.size(); ++i) {
      trace& fit = fits[i];
      merge(fit, common);
      if (fit.past.steps == 0 && fit.spans.empty()) fit.facts.whole_run = true;
      if (fit.facts.written_in == framework::unknown) fit.facts.written_in = framework_;
      fit.facts.earlier_fit = &fit != &fits.back();
      if (!fit.facts.earlier_fit) fit.survivors = survivors_;
      // The samples are only lent to each fit. A copy of a week's would double our memory.
      fit.gauges.merge(sampled.gauges);
      const auto give_back = [&](trace* borrower) {
        for (const auto& [key, of_hook] : common.gauges) borrower->gauges.erase(key);
        sampled.gauges.merge(borrower->gauges);
      };
      const std::unique_ptr<trace, decltype(give_back)> loan{&fit, give_back};
      result run = inside && !fit.facts.earlier_fit
                       ? judge_both(fit, fits.size() == 1, std::move(*inside), limits)
                       : judge_trace(fit, limits);
      if (!reads_output() && !hooked)
        run.internals.remarks.push_back("no epochs were read: " + why_no_output_);
      run.name = fits.size() > 1 ? "fit " + std::to_string(i + 1) : "";
      run.internals.gpus = all_cards;
      if (fit.facts.mpi_process != 0) run.parameters.emplace_back("mpi", "yes");
      runs.push_back(std::move(run));
    }
    sampled.gauges.merge(hidden.gauges);
    return runs;
  }

  trace sampled;

 private:
  std::vector<trace> read_fits() {
    try {
      return log_.fits();
    } catch (const too_long_a_log& problem) {
      disregard_output(std::string("the job's output is too long: ") + problem.what());
      return {};
    }
  }

  /// Of what else was read, only the job's messages stay.
  void take_steps_from_lines(std::vector<trace>& fits) const {
    fits.erase(fits.begin(), fits.end() - 1);
    trace& fit = fits.front();
    trace steps = lines_->steps();
    fit.spans = std::move(steps.spans);
    fit.past = std::move(steps.past);
    fit.stated_epochs.reset();
    fit.facts.counted = step_unit::step;
    fit.facts.update(steps.facts);
  }

  /// The hook's steps are timed where they happen, so they replace the printed ones. False if it
  /// has none.
  bool take_steps_from_hook(std::vector<trace>& fits, std::size_t last_fits) const {
    std::vector<trace> hooked =
        inside_->hook().fits(last_fits == SIZE_MAX ? last_fits : last_fits + 1);
    if (hooked.empty()) return false;
    trace& last = hooked.back();
    const bool has_epochs =
        last.past.loop.epoch > 0 ||
        std::ranges::any_of(last.spans, [](const span& s) { return s.epoch > 0; });
    // Of what was read, the job's messages stay, and its epochs if the hook saw none.
    trace read = std::move(fits.back());
    read.spans = std::move(last.spans);
    read.past = std::move(last.past);
    if (has_epochs || fits.size() != hooked.size()) read.stated_epochs.reset();
    read.facts.counted = step_unit::step;
    read.facts.input_probed = false;
    read.facts.update(last.facts);
    last = std::move(read);
    fits = std::move(hooked);
    return true;
  }

  /// The job used a card between two of NVML's samples, whose zeros are then not its memory.
  void note_missed_by_samples(run_facts& facts, trace& hidden) {
    facts.opened_no_gpu = false;
    facts.why_no_busy = facts.why_no_memory = "the job was too short for NVML's samples";
    for (const device_facts& card : sampled.devices)
      hidden.gauges.insert(sampled.gauges.extract({gauge::job_memory, card.index}));
  }

  /// Ranks that all print their progress look like a job that starts over and over.
  static void forget_mixed_steps(std::vector<trace>& fits) {
    fits.erase(fits.begin(), fits.end() - 1);
    trace& fit = fits.front();
    fit.past = {};
    fit.stated_epochs.reset();
    fit.facts.why_no_steps = "the ranks' progress is mixed in the output; let only one print it";
  }

  /// What happens on a card that the job never opened is someone else's.
  void hide_unused_cards(trace& into) {
    // Without a list of processes, memory that was taken before we came cannot be told apart.
    if (attached_ && sampled.facts.memory_from != memory_source::nvml) return;
    std::erase_if(sampled.devices, [&](const device_facts& card) {
      const auto held = peak_of(sampled, gauge::job_memory, card.index);
      if (!held || *held >= least_context) return false;
      into.gauges.insert(sampled.gauges.extract({gauge::device_utilization, card.index}));
      return true;
    });
  }

  monitor monitor_;
  step_lines* lines_;
  const injection* inside_;
  training_log log_;
  std::vector<survivor> survivors_;
  framework framework_ = framework::unknown;
  std::string why_no_output_;
  bool attached_;
  bool runs_python_ = false;
};

}  // namespace gpuvitals::detail::tool
