// The functions of own_recorder.h.

#include "own_recorder.h"

#include <span>

#include <gpuvitals/detail/judge/judge.hpp>
#include <gpuvitals/detail/judge/parse_check.hpp>
#include <gpuvitals/detail/output/context.hpp>
#include <gpuvitals/detail/output/store.hpp>
#include <gpuvitals/detail/output/terminal.hpp>
#include <gpuvitals/detail/record/symbols.hpp>

#include "listeners.hpp"
#include "own_timeline.hpp"
#include "split_loops.hpp"

namespace gpuvitals::detail::inside {

#ifdef GPUVITALS_WITHOUT_CUPTI
void attach_own_timeline(collector& /*owner*/) {
  throw error("this gpuvitals was built without the CUDA toolkit; install one that was built with");
}
#endif

namespace {

result judge_whole(trace recorded, const std::vector<check>& limits) {
  resolve_sites(recorded);
  return judge_trace(recorded, limits);
}

/// The limits hold for each loop. Gives the first that breaks one, or else the last.
result judge_loops(trace recorded, const std::vector<check>& limits) {
  const std::vector<found_loop> loops = loops_of(recorded);
  if (loops.empty()) return judge_whole(std::move(recorded), limits);
  result verdict;
  for (std::size_t i = 0; i < loops.size() && verdict.passed(); ++i) {
    verdict = judge_whole(only_loop(recorded, loops[i]), limits);
    if (loops.size() > 1)
      verdict.name = "loop " + std::to_string(i + 1) + " of " + std::to_string(loops.size());
  }
  return verdict;
}

class own_recorder {
 public:
  explicit own_recorder(bool use_cupti) {
    if (visible_cards(find_cards().cards).empty()) {
      why_no_work_ = "no GPU was found; without one, step_time and cpu_time show what a step costs";
      why_no_memory_ = "no GPU was found; for the host's memory, limit host_memory_growth";
    } else if (!use_cupti) {
      why_no_work_ = "the recorder was told to leave CUPTI alone, and needs it for this";
    } else {
      try {
        attach_own_timeline(*collector_);
      } catch (const error& problem) {
        why_no_work_ = problem.what();
      }
    }
    listeners::add(*collector_);
  }
  own_recorder(const own_recorder&) = delete;
  own_recorder& operator=(const own_recorder&) = delete;

  ~own_recorder() {
    if (collector_) listeners::remove(*collector_);
  }

  void stop() {
    if (forked()) return;
    const std::lock_guard lock{mutex_};
    if (!collector_) return;
    listeners::remove(*collector_);
    const auto ending = std::move(collector_);
    whole_ = ending->snapshot();
  }

  result judge(const std::vector<check>& limits) {
    if (forked()) throw error("the recorder was made before a fork; make one in the child");
    std::unique_lock lock{mutex_};
    trace recorded = collector_ ? collector_->snapshot() : whole_;
    lock.unlock();
    run_facts& facts = recorded.facts;
    if (facts.busy_from == busy_source::none && facts.why_no_counts.empty())
      facts.why_no_counts = facts.why_no_busy = why_no_work_;
    if (!why_no_memory_.empty()) facts.why_no_memory = why_no_memory_;
    facts.probed_in_python = true;
    return judge_loops(std::move(recorded), limits);
  }

 private:
  /// The lock may have been held at the fork.
  [[nodiscard]] bool forked() const { return this_process_id() != process_; }

  const int process_ = this_process_id();
  // A count of 0 would let a test pass whose work went to the CPU, or to a child.
  std::string why_no_work_ =
      "this process gave the GPU no work; that of other processes shows under `gpuvitals watch "
      "--kernels`";
  std::string why_no_memory_;

  std::mutex mutex_;
  std::unique_ptr<collector, void (*)(collector*)> collector_{new collector, collector::dispose};
  trace whole_;
};

std::string& last_text() {
  thread_local std::string text;
  return text;
}

const char* returned(std::string text) { return (last_text() = std::move(text)).c_str(); }

/// What `work` returns, or else `failure`, with the reason kept for gpuvitals_error().
template <class Value, class Work>
Value or_else(Value failure, const Work& work) noexcept try {
  return work();
} catch (const std::exception& problem) {
  returned(problem.what());
  return failure;
}

template <class Work>
int status_of(const Work& work) noexcept {
  return or_else(-1, [&] {
    work();
    return 0;
  });
}

}  // namespace
}  // namespace gpuvitals::detail::inside

namespace core = gpuvitals::detail;
namespace own = gpuvitals::detail::inside;

struct gpuvitals_recorder {
  own::own_recorder recorder;
};
struct gpuvitals_result {
  gpuvitals::result verdict;
};

const char* gpuvitals_error() { return own::last_text().c_str(); }

gpuvitals_recorder* gpuvitals_open_recorder(int use_cupti) {
  return own::or_else<gpuvitals_recorder*>(
      nullptr, [&] { return new gpuvitals_recorder{own::own_recorder{use_cupti != 0}}; });
}

int gpuvitals_stop_recorder(gpuvitals_recorder* recorder) {
  return own::status_of([&] { recorder->recorder.stop(); });
}

void gpuvitals_free_recorder(gpuvitals_recorder* recorder) { delete recorder; }

int gpuvitals_validate_limit(const char* limit) {
  return own::status_of([&] { core::parse_check(limit); });
}

gpuvitals_result* gpuvitals_judge(gpuvitals_recorder* recorder, const char* const* limits,
                                  int count) {
  return own::or_else<gpuvitals_result*>(nullptr, [&] {
    std::vector<gpuvitals::check> checks;
    for (const char* limit : std::span{limits, static_cast<std::size_t>(std::max(count, 0))})
      checks.push_back(core::parse_check(limit));
    return new gpuvitals_result{recorder->recorder.judge(checks)};
  });
}

const char* gpuvitals_result_text(const gpuvitals_result* result) {
  return own::or_else<const char*>(nullptr, [&] {
    std::string text = core::render(result->verdict);
    for (const std::string& remark : result->verdict.internals.remarks)
      text += core::paragraph("Note", remark, {});
    return own::returned(std::move(text));
  });
}

const char* gpuvitals_result_summary(const gpuvitals_result* result) {
  return own::or_else<const char*>(
      nullptr, [&] { return own::returned(core::reason_text(result->verdict)); });
}

const char* gpuvitals_result_json(const gpuvitals_result* result) {
  return own::or_else<const char*>(nullptr, [&] {
    core::json_writer out;
    out.object([&] { core::write_run(out, result->verdict); });
    return own::returned(out.text());
  });
}

int gpuvitals_overrule_result(gpuvitals_result* result, int skipped, const char* reason) {
  return own::status_of([&] {
    // What was measured before a skip is not of the test's work.
    if (skipped != 0) result->verdict = {.device_name = result->verdict.device_name};
    result->verdict.status = skipped != 0 ? gpuvitals::status::skipped : gpuvitals::status::failed;
    result->verdict.reason = reason;
  });
}

int gpuvitals_store_result(const gpuvitals_result* result, const char* name, const char* folder,
                           const char* source) {
  return own::status_of([&] {
    gpuvitals::result named = result->verdict;
    named.name = name;
    const core::result_context context{core::utc_time(), core::current_commit(source),
                                       core::machine_name(named.device_name)};
    core::store_results(folder, context, {std::move(named)});
  });
}

void gpuvitals_free_result(gpuvitals_result* result) { delete result; }
