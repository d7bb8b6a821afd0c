#include <gpuvitals/detail/judge/judge.hpp>
#include <gpuvitals/detail/judge/parse_check.hpp>
#include <gpuvitals/detail/judge/sliced_run.hpp>
#include <gpuvitals/metrics.hpp>

#include "file_results.hpp"
#include "gaps.hpp"
#include "readers/folders.hpp"
#include "readers/formats.hpp"

namespace gpuvitals::detail::tool {
namespace {

std::string next_for_nsight(const trace& run) {
  if (run.facts.busy_from == busy_source::none)
    return "this profile holds no GPU events. Profile again with `nsys profile --trace=cuda,nvtx`.";
  if (sliced_run{run}.steps >= 3) return {};
  return "this profile has too few steps to tell start-up from the steady state. Put an NVTX range "
         "named `step` around the loop's body, and profile five steps or more.";
}

std::string next_for_profile(const trace& run) {
  if (run.facts.written_in == framework::jax) {
    if (run.facts.busy_from == busy_source::none)
      return "this profile holds no GPU events. See that `jax.devices()` lists a GPU, and look for "
             "CUPTI errors in the job's log.";
    if (sliced_run{run}.steps >= 3) return {};
    return "this profile has too few steps to tell start-up from the steady state. Profile five or "
           "more, each in a `jax.profiler.StepTraceAnnotation`.";
  }
  if (run.facts.busy_from == busy_source::none) {
    return run.facts.written_in == framework::tensorflow
               ? "this profile holds no GPU events. Profile again between "
                 "`tf.profiler.experimental.start('logs')` and `stop()`, and look for CUPTI errors "
                 "in the job's log."
               : "this profile holds no GPU events. Profile again with "
                 "`torch.profiler.profile(activities=[ProfilerActivity.CPU, "
                 "ProfilerActivity.CUDA])`, "
                 "and look for CUPTI errors in the job's log.";
  }
  if (!run.facts.whole_run || sliced_run{run}.steps >= 3) return {};

  return std::string("this profile has too few steps to tell start-up from the steady state. ") +
         (run.facts.written_in == framework::tensorflow
              ? "Profile later ones with `keras.callbacks.TensorBoard(profile_batch=(10, 15))`."
              : "Profile with `schedule=torch.profiler.schedule(wait=5, warmup=2, active=5)`, and "
                "call `prof.step()` in the loop.");
}

/// The row's figures, each weighed by what the metric counts of one call, second or byte.
double part_in(counter part, const activity_row& row) {
  const activity_key key{.kind = row.kind == location_kind::kernel ? span_kind::kernel
                                 : row.kind == location_kind::sync ? span_kind::synchronization
                                 : row.kind == location_kind::allocation ? span_kind::allocation
                                                                         : span_kind::copy,
                         .role = row.collective ? span_role::collective : span_role::plain};
  const auto a_byte = [&](span_role way) {
    return part({.kind = span_kind::copy, .role = way}, {.amount = 1});
  };
  return part(key, {.calls = 1}) * row.calls + part(key, {.time = second}) * row.seconds +
         a_byte(span_role::upload) * row.uploaded + a_byte(span_role::download) * row.downloaded;
}

}  // namespace

std::vector<result> results_of(profile read, const std::vector<std::string>& limits) {
  read.run.facts.recorded_by = origin::profile;
  std::vector<check> on_kernels;
  for (const std::string& text : limits) {
    if (text.starts_with("kernel(")) on_kernels.push_back(parse_limit(text, {}));
  }
  result judged = judge_trace(read.run, on_kernels);
  // All limits are tried later, together.
  judged.checks.clear();
  if (judged.status == status::failed) judged.status = status::passed;
  if (read.rank) set_value(judged.parameters, "rank", std::to_string(*read.rank));
  if (judged.internals.gpus.size() == 1)
    judged.internals.gpus[0].utilization = judged.find("utilization")->value;
  if (const step_source source = read.run.facts.steps_from; source > step_source::log) {
    for (measurement& m : judged.metrics) {
      if (m.value && (m.name == step_time.name || m.name == step_time_p99.name))
        m.source = name_of(source);
    }
  }

  judged.internals.remarks = remarks_of(read.notes);
  judged.internals.next = read.from_nsight ? next_for_nsight(read.run) : next_for_profile(read.run);
  return {std::move(judged)};
}

std::optional<result> result_if_profile(const std::string& path) {
  // A pipe could not be read again as something else.
  if (!has_mode(path, S_IFREG)) return std::nullopt;
  return naming_file(path, [&]() -> std::optional<result> {
    source input{path};
    const opened_file file{path, input};
    const std::array formats{&nsight_format, &xplane_format, &profile_format};
    const auto format = std::ranges::find_if(formats, [&](auto* one) { return one->claims(file); });
    if (format == formats.end()) return std::nullopt;
    result judged = results_of(std::get<profile>((*format)->read(file))).front();
    judged.name = "profile";
    // The shares are parts of a whole, so curing one raises the rest.
    std::erase_if(judged.metrics, [](const measurement& m) {
      const metric_traits traits = traits_of(m.name);
      return traits.only_from || traits.of_window;
    });
    return judged;
  });
}

std::vector<location> where_in_table(const result& run, std::string_view metric) {
  const measurement* whole = run.find(metric);
  std::vector<location> parts;
  const counter counts = traits_of(metric).part;
  if (counts == nullptr || whole == nullptr || !(whole->value > 0) || whole->source == "job")
    return parts;
  for (const activity_row& row : run.internals.activities) {
    const double amount = part_in(counts, row), share = amount / *whole->value;
    if (!row.rest && share > 0.005)
      parts.push_back({row.place, row.kind, row.name, share, amount, whole->unit, row.caller});
  }
  std::ranges::sort(parts, {},
                    [](const location& part) { return std::pair{-part.share, part.name}; });
  parts.resize(std::min<std::size_t>(parts.size(), 5));
  return parts;
}

check parse_limit(std::string_view text, const std::vector<result>& runs) {
  std::vector<check> known;
  for (const result& run : runs) {
    for (const measurement& m : run.metrics) known.push_back({.metric = m.name, .unit = m.unit});
  }
  return parse_check(text, known, origin::profile);
}

}  // namespace gpuvitals::detail::tool
