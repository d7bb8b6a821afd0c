#include "watch.hpp"

#include <gpuvitals/causes.hpp>
#include <gpuvitals/detail/judge/checks.hpp>
#include <gpuvitals/detail/judge/parse_check.hpp>
#include <gpuvitals/detail/output/context.hpp>
#include <gpuvitals/detail/output/store.hpp>
#include <gpuvitals/metrics.hpp>

#include "alarm.hpp"
#include "console.hpp"
#include "coverage.hpp"
#include "diagnose/diagnosis_text.hpp"
#include "diagnose/short_names.hpp"
#include "job.hpp"
#include "observer.hpp"

namespace gpuvitals::detail::tool {
namespace {

constexpr timestamp tick = second / 10;

/// This process's rank and their number, by the innermost launcher; empty unless it has several.
named_values rank_parameters() {
  if (const auto as = find_rank(environment))
    return {{"rank", std::to_string(as->rank)}, {"ranks", std::to_string(as->ranks)}};
  return {};
}

void fail_on_finding(result& run) {
  const auto found = std::ranges::find_if(
      run.findings, [](const finding& one) { return one.certainty != certainty::possible; });
  if (found == run.findings.end() || !run.passed()) return;
  run.status = status::failed;
  run.reason = "--fail-on-finding, and there is one: " + found->cause;
}

class watcher {
 public:
  explicit watcher(const watch_options& options)
      : options_(options), limits_(parse_watch_limits(options.limits)) {
    if (!options.folder.empty()) {
      prepare_folder(options.folder);
      context_ = {utc_time(), current_commit()};
      partial_.emplace(options.folder);
    }
    if (!options.step_pattern.empty()) read_step_pattern();
    step_lines* const lines = lines_ ? &*lines_ : nullptr;
    if (options.pid != 0) {
      seen_.emplace(job_.emplace(options.pid).tree(), lines);
      return;
    }
    // If a standard stream is closed, none of our own files may take its number.
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; ++file) {
      if (::fcntl(file, F_GETFD) < 0) ::open("/dev/null", O_RDWR | O_CLOEXEC);
    }
    rank_ = rank_parameters();
    if (options.hook || options.kernels) inside_.emplace();
    if (options.hook) inside_->add_hook();
    if (options.kernels)
      inside_->add_kernels([this](timestamp from) {
        return options_.judge_totals ? printed_steps{.asked_for = true}
                                     : seen_->steps_printed_from(from);
      });
    job_.emplace(
        options.command, inside_ ? inside_->variables() : named_values{},
        [&](process_tree& tree) { seen_.emplace(tree, lines, inside_ ? &*inside_ : nullptr); });
    if (options.judge_totals) seen_->disregard_output("only totals were asked for");
  }

  int run() {
    follow();
    if (job_->ended) seen_->note_ending(job_->wait_status);
    job_->finish(reader_);
    guarded([&] {
      seen_->finish_reading();
      if (job_->ended) await_survivors();
      if (inside_) inside_->receive(true);
    });
    int code = exit_error;
    guarded([&] { code = options_.judge_totals ? hand_over() : report(); });
    if (!trouble_.empty()) {
      warn(trouble_);
      code = exit_error;
    }
    const int status = job_->wait_status.value_or(0);
    if (WIFSIGNALED(status)) die_of(WTERMSIG(status));
    return WEXITSTATUS(status) != 0 ? WEXITSTATUS(status) : code;
  }

 private:
  /// Whatever fails here, we stay with the job, to pass on its signals and its exit code.
  template <class Work>
  void guarded(const Work& work) {
    try {
      work();
    } catch (const std::exception& problem) {
      trouble_ = problem.what();
    }
  }

  /// A job that has waited in a queue for hours is not lost to a slip in a pattern.
  void read_step_pattern() {
    try {
      lines_.emplace(options_.step_pattern);
    } catch (const error& problem) {
      warn(std::string(problem.what()) + ", so it is ignored");
    }
  }

  void follow() {
    const timestamp start = now();
    const timestamp end = options_.pid != 0 ? start + from_seconds(options_.duration) : INT64_MAX;
    timestamp next = start, identify_due = start + second / 2, save_due = start + second;
    while (!job_->ended && !job_->stop_wanted && now() < end) {
      guarded([&] {
        const timestamp time = now(), age = time - start;
        seen_->sample(time);
        if (inside_) inside_->receive();
        if (time >= identify_due) {
          identify_due = time + age / 2;
          seen_->identify();
        }
        if (time >= save_due) {
          save_due = time + std::min(age, 30 * second);
          save_partial();
        }
        if (!options_.judge_totals) look_for_faults(time);
      });
      next = std::max(next + tick, now() + tick / 10);
      job_->wait(next, reader_);
    }
    if (options_.pid == 0) guarded([&] { seen_->note_lifetime({start, now()}); });
  }

  void look_for_faults(timestamp time) {
    const auto run = alarm_.look(time, [&] { return seen_->results(1, {}, false).back(); });
    if (!run) return;
    if (!options_.quiet) alarm_.tell(*run, time);
    const auto leak =
        std::ranges::find(run->findings, cause::host_memory_leak.name, &finding::cause);
    const bool unexplained = leak != run->findings.end() && leak->where.empty();
    // The hook has had the time since the last look to find a variable.
    if (std::exchange(leak_was_unexplained_, unexplained) && unexplained && inside_)
      inside_->ask_who_allocates();
  }

  /// Workers that are merely slow to notice their parent's end leave within the grace.
  void await_survivors() {
    const timestamp end = now();
    bool told = options_.quiet;
    while (!job_->tree().members().empty() && now() < end + from_seconds(options_.grace) &&
           !job_->stop_wanted) {
      if (now() > end + second && !std::exchange(told, true)) {
        warn("the job has ended; waiting up to " + seconds_text(options_.grace) +
             " for the processes that it left");
      }
      job_->wait(now() + tick, [](std::string_view) {});
      if (inside_) inside_->receive();
    }
    seen_->note_survivors();
  }

  std::vector<result> results(std::size_t last_fits, const std::vector<check>& limits) {
    const job_output& output = job_->output();
    // Ranks all print one job's epochs.
    if (output.shared && rank_.empty()) {
      seen_->disregard_output(
          "another watched job writes to the same file; give each a log of its own");
    }
    if (output.unreadable) seen_->disregard_output("the job's log file may not be read");
    std::vector<result> runs = seen_->results(last_fits, limits);
    for (result& run : runs) {
      std::string part = run.name.empty() ? "" : ", " + run.name;
      if (rank_.empty()) run.parameters.clear();
      run.parameters.insert(run.parameters.begin(), rank_.begin(), rank_.end());
      if (!rank_.empty()) part += ", rank " + rank_.front().second;
      run.name = (options_.name.empty() ? job_->name : options_.name) + part;
      if (options_.name.empty() && job_->name != job_->program)
        run.internals.former_name = job_->program + part;
      if (job_->was_suspended) run.disturbances.emplace_back("the job was suspended for a time");
      if (const std::string why =
              options_.hook && inside_ && seen_->runs_python() ? inside_->why_unhooked() : "";
          !why.empty())
        run.internals.remarks.push_back("the Python hook did not see the job: " + why + ".");
      if (output.skipped)
        run.internals.remarks.emplace_back(
            "the job printed faster than it could be read, so epochs may be missing");
      if (output.shared && !rank_.empty())
        run.internals.remarks.emplace_back(
            "the ranks write to one file, so these epochs may be those of any of them");
      shorten_names(run);
    }
    if (context_.machine.empty()) context_.machine = machine_name(runs.back().device_name);
    return runs;
  }

  void save_partial() {
    if (!partial_) return;
    // Signals wait while this is made.
    constexpr std::size_t last_fits = 256;
    std::vector<result> runs = results(last_fits, {});
    runs.back().status = status::error;
    runs.back().reason = "partial: the job was still running at " + utc_time();
    partial_->save(context_, runs);
  }

  int hand_over() {
    if (job_->wait_status != 0) return exit_error;
    const trace& sampled = seen_->sampled;
    // Where NVML does not list processes, a rise may be that of a test beside this one.
    const bool held_memory =
        sampled.facts.memory_from == memory_source::nvml && !held_cards(sampled).empty();
    const auto judge = [&](const std::vector<check>& limits, bool with_lines) {
      result run = seen_->results(1, limits, with_lines).back();
      run.name = options_.name;
      shorten_names(run);
      return run;
    };
    return options_.judge_totals(
        {.judge = judge,
         .why_no_gpu = sampled.devices.empty() ? sampled.facts.why_no_busy : "",
         .may_have_used_cuda = held_memory || (inside_ && inside_->may_have_used_cuda())});
  }

  int report() {
    std::vector<result> runs = results(SIZE_MAX, limits_);
    int code = exit_fine;
    for (result& run : runs) {
      if (options_.fail_on_finding) fail_on_finding(run);
      if (!run.passed()) code = exit_failed;
    }
    result& last = runs.back();
    if (job_->wait_status.value_or(0) != 0) {
      last.status = status::error;
      last.reason = "the job " + ending_text(*job_->wait_status);
    }
    if (const std::string& why = seen_->sampled.facts.why_no_busy;
        !why.empty() && last.internals.gpus.empty() && !options_.kernels) {
      last.internals.remarks.push_back("only the host was watched: " + why);
    }
    if (const measurement* pace = last.find(step_time.name);
        seen_->reads_output() && last.epochs.empty() && (pace == nullptr || !pace->value)) {
      last.internals.next =
          "no epochs or steps were seen, so a slowdown may not show. Have the job print a line at "
          "each step and give its pattern to --step";
      last.internals.next += seen_->runs_python() ? ", or wrap its loop in `tqdm`." : ".";
    }
    if (const measurement* left = last.find(leaked_memory.name);
        left != nullptr && left->value > 0.0 && !seen_->runs_python() &&
        std::ranges::count(last.findings, cause::memory_leak.name, &finding::cause) == 0) {
      last.internals.remarks.push_back(
          bytes_text(*left->value) +
          " of device memory was never freed, but did not grow from step to step. With --expect "
          "'leaked_memory<=0B' the report names its lines.");
    }
    if (!options_.quiet) {
      const auto style = terminal_style::of(STDERR_FILENO);
      std::string text;
      for (const result& run : runs) text += '\n' + diagnosis_text{run, style}.text;
      if (last.findings.empty() && last.passed()) text += coverage_text(last, style);
      write_all(STDERR_FILENO, text);
    }
    if (!partial_) return code;
    const std::string path = store_results(options_.folder, context_, runs);
    partial_->remove();
    if (!options_.quiet) write_all(STDERR_FILENO, "Wrote " + printable(path) + '\n');
    return code;
  }

  const watch_options& options_;
  std::vector<check> limits_;
  std::optional<partial_results> partial_;
  named_values rank_;
  result_context context_;

  std::optional<step_lines> lines_;
  std::optional<injection> inside_;
  std::optional<job> job_;
  std::optional<observer> seen_;
  std::string trouble_;
  job_alarm alarm_;
  bool leak_was_unexplained_ = false;
  output_reader reader_ = [this](std::string_view text) {
    guarded([&] { seen_->read(text, now()); });
  };
};

}  // namespace

std::vector<check> parse_watch_limits(const std::vector<std::string>& texts) {
  std::vector<check> limits;
  limits.reserve(texts.size());
  for (const std::string& text : texts) limits.push_back(parse_check(text, {}, origin::watch));
  for (std::size_t i = 0; i < limits.size(); ++i) {
    const std::string why = why_impossible(limits[i], limits, true);
    if (!why.empty()) throw error("'" + texts[i] + "' is an impossible limit: " + why);
  }
  return limits;
}

int watch_job(const watch_options& options) { return watcher{options}.run(); }

}  // namespace gpuvitals::detail::tool
