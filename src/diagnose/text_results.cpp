#include <gpuvitals/detail/judge/card_readings.hpp>
#include <gpuvitals/detail/judge/judge.hpp>
#include <gpuvitals/detail/judge/rule.hpp>

#include "file_results.hpp"
#include "gaps.hpp"

namespace gpuvitals::detail::tool {
namespace {

constexpr const char* watch_command = "`gpuvitals watch -- python train.py`";
constexpr const char* sampling_command =
    "`nvidia-smi --query-gpu=timestamp,index,name,utilization.gpu,memory.used,memory.total,"
    "clocks.sm,power.draw,clocks_throttle_reasons.active --format=csv -l 1 > gpu.csv`";

std::string next_for_text(const trace& run, const result& judged) {
  const auto settles_it = [&](const finding& found) {
    const bool stated = std::ranges::count(run.stated, found.cause, &finding::cause) > 0;
    return (stated || rule_of(found.cause).ends_run) && found.certainty != certainty::possible;
  };
  if (std::ranges::any_of(judged.findings, settles_it)) return {};
  const std::string watch = std::string("run the job under ") + watch_command;
  std::int64_t readings = 0;
  for (const series* busy : run.all(gauge::device_utilization)) {
    readings = std::max(readings, busy->overall().count);
  }
  const std::string sample = std::string(sampling_command) + " beside it";
  if (!run.facts.cards_only) {
    const char* lack =
        run.past.steps == 0 ? "this log shows neither step times nor how busy the GPU was"
        : judged.epochs.size() < 3 && !judged.find("epoch_slowdown")->value
            ? "this log is too short for a trend, and does not show how busy the GPU was"
            : "a log does not show how busy the GPU was";
    return lack + (". To see that, " + watch) + ". Or run " + sample +
           ", and give both files to `gpuvitals diagnose --together`.";
  }
  if (readings >= 10) return {};
  return (readings == 0 ? "this does not show how busy the GPU was. For that, "
                        : "so few readings cannot tell a pause from a stall. For a timeline, ") +
         watch + ", or run " + sample + " for a minute and diagnose that file.";
}

/// A rank that has not chosen its card when it first calls CUDA opens GPU 0.
std::optional<std::string> stray_contexts(const trace& run) {
  if (!run.holders) return std::nullopt;
  std::map<int, int> cards_of;  // besides GPU 0, by PID; -1 for several
  std::map<int, double> held;
  for (const holder& one : *run.holders) {
    if (one.device == 0 || one.graphics) continue;
    cards_of[one.pid] = cards_of.contains(one.pid) ? -1 : one.device;
    held[one.pid] = one.memory.value_or(0);
  }
  std::string pids;
  int count = 0, siblings = 0;
  double memory = 0;
  for (const holder& one : *run.holders) {
    if (one.device != 0 || one.graphics) continue;
    ++siblings;
    if (cards_of[one.pid] <= 0 || !one.memory || *one.memory > std::min(2 * gibi, held[one.pid]))
      continue;
    if (++count <= 8) append_item(pids, std::to_string(one.pid));
    memory += *one.memory;
  }
  if (count == 0 || siblings < 2) return std::nullopt;
  return "Ranks that work on other cards each keep a context on GPU 0, " + bytes_text(memory) +
         " in all (PID " + pids +
         "). Have each choose its card before its first CUDA call, with "
         "`torch.cuda.set_device(local_rank)`, and give `torch.load` a `map_location`.";
}

/// What the rules passed over on purpose, and what is no finding but worth knowing.
void add_card_remarks(const trace& run, std::vector<std::string>& remarks) {
  std::string spare;
  bool outlived = false;
  for (const series* busy : run.all(gauge::device_utilization)) {
    if (is_spare(run, busy->subject)) append_item(spare, std::to_string(busy->subject));
    const series during = readings_during_job(run, *busy);
    if (10 * during.points.size() > 9 * busy->points.size() || std::exchange(outlived, true))
      continue;
    remarks.push_back("The readings cover more than the job. While it held its memory, " +
                      gpu_text(busy->subject) + " was " + percent_text(during.overall().mean()) +
                      " busy.");
  }
  if (!spare.empty()) {
    remarks.push_back("No job is on GPU " + spare +
                      ", which was taken to be spare. If the job should use it, check "
                      "CUDA_VISIBLE_DEVICES and the number of ranks.");
  }
  if (auto stray = stray_contexts(run)) remarks.push_back(*std::move(stray));
}

}  // namespace

std::vector<result> results_of(recording read) {
  std::vector<trace>& traces = read.runs;
  if (traces.empty()) throw nothing_to_measure("none of its lines that count steps is timed");
  std::vector<result> all;
  for (trace& run : traces) {
    const bool sampled = run.facts.cards_only;
    run.facts.recorded_by = origin::text;
    result judged = judge_trace(run, {});
    if (traces.size() > 1) judged.name = "fit " + std::to_string(all.size() + 1);
    if (&run == &traces.back()) {
      judged.internals.remarks = remarks_of(read.notes);
      add_card_remarks(run, judged.internals.remarks);
      judged.internals.next = next_for_text(run, judged);
    }
    for (const device_facts& device : run.devices) {
      if (!device.memory_limit || sampled || judged.internals.remarks.size() > 8) continue;
      judged.internals.remarks.push_back(
          "TensorFlow may take up to " + bytes_text(*device.memory_limit) + " of GPU " +
          std::to_string(device.index) + ". That is a limit, not what it uses.");
    }
    if (run.past.steps > 0 && judged.epochs.empty()) {
      judged.internals.remarks.emplace_back(
          "The log shows no complete epoch, so the pace is that of its steps so far.");
    }
    all.push_back(std::move(judged));
  }
  return all;
}

}  // namespace gpuvitals::detail::tool
