#pragma once

#include "../../../metrics.hpp"
#include "../card_readings.hpp"
#include "../python_places.hpp"

namespace gpuvitals::detail {

inline constexpr framework_advice memory_leak_advice{
    .pytorch = "add up `loss.detach()`, not `loss`, which keeps each step's graph alive.",
    .tensorflow = "keep `.numpy()` values, not tensors.",
    .jax = "`jax.live_arrays()` lists what is kept.",
    .keras =
        "keep numbers in callbacks, not tensors, and call `keras.utils.clear_session()` "
        "between models."};

/// From outside there are no steps, so the floors are those of equal parts of a long log.
inline std::optional<finding> find_filling_card(const analysis& job) {
  constexpr std::size_t most_parts = 64;
  for (const series* memory : job.run.all(gauge::device_memory)) {
    const std::vector<point>& points = memory->points;
    if (points.size() < 24) continue;
    const std::size_t parts = std::min(points.size() / 2, most_parts);
    std::vector<double> floors(parts, memory->overall().high);
    for (std::size_t i = 0; i < points.size(); ++i) {
      double& floor = floors[i * parts / points.size()];
      floor = std::min(floor, points[i].low);
    }
    const auto rise = find_lasting_rise(floors, parts / 6, 0);  // the first sixth is start-up
    if (!rise || rise->total < std::max(256 * mebi, floors[rise->from] / 10)) continue;
    const double seconds = to_seconds(points.back().time - points.front().time);
    // A shorter rise may be the start of a job.
    const bool is_long =
        seconds * static_cast<double>(parts - rise->from) >= 240.0 * static_cast<double>(parts);
    return finding{
        .certainty = is_long ? certainty::likely : certainty::possible,
        .evidence = "The least memory in use on " + gpu_text(memory->subject) + " rose from " +
                    bytes_text(floors[rise->from]) + " to " + bytes_text(floors.back()) +
                    " and did not level off, " +
                    readings_text(job, memory->overall().count, seconds) + ".",
        .fix = advise(job,
                      "keep numbers from a step, not its tensors: in PyTorch, sum `loss.detach()`.",
                      memory_leak_advice)};
  }
  return std::nullopt;
}

/// What a watched job never freed. That needs no steps, and shows a leak that happens only once.
inline std::optional<finding> find_unfreed_memory(const analysis& job) {
  constexpr std::int64_t many_blocks = 8;
  if (!job.run.unfreed) return std::nullopt;
  const unfreed_memory& left = *job.run.unfreed;
  const bool sure = left.why_unsure.empty();
  tally held;
  std::int64_t blocks = 0;
  bool piles_up = false;
  for (const auto& [key, place] : left.places) {
    held.add(key, {.amount = place.bytes});
    blocks += place.count;
    // A job that was cut short still holds its working set, which is a small part of all it made.
    piles_up |= place.count >= many_blocks && 2 * (place.last - place.first) >= left.job_length &&
                (sure || 2 * place.count >= place.made);
  }
  const bool over_limit = sure && job.exceeds_limit(leaked_memory.name, left.bytes());
  // Steps tell better whether memory grows, and a framework keeps its cache to the end.
  const bool harmless = (job.device_growth && job.device_growth->verdict == growth_verdict::none) ||
                        job.run.facts.written_in != framework::unknown;
  if (blocks == 0 || (!over_limit && (harmless || (!sure && !piles_up)))) return std::nullopt;
  return finding{.certainty = over_limit ? certainty::certain
                              : piles_up ? certainty::likely
                                         : certainty::possible,
                 .evidence = std::string(sure ? "The job never freed " : "The job had not freed ") +
                             bytes_text(left.bytes()) + " of device memory, in " +
                             std::to_string(blocks) + (blocks == 1 ? " block" : " blocks") +
                             (piles_up ? ", and took more all through the run." : "."),
                 .fix = "free each block once it is done with, or give it an owner that does.",
                 .where = largest_parts(job.run, held, count_bytes<span_role::device_memory>, "B")};
}

inline std::optional<finding> find_growing_memory(const analysis& job) {
  const auto& grew = job.device_growth;
  if (!grew || grew->per_step <= 0) return std::nullopt;
  // A healthy caching allocator also takes some more segments now and then.
  const bool each_step_allocates = job.work.mean(sum_of(job.work.all, count_allocations)) >= 0.5;
  const bool pooled = grew->what == gauge::pool_used;
  const bool in_use = pooled || (grew->what == gauge::allocated && each_step_allocates);
  const bool slight = grew->total < (in_use ? kibi : 16 * mebi);
  if (slight && !job.exceeds_limit(memory_growth.name, grew->per_step)) return std::nullopt;

  finding found{
      .certainty = in_use && !grew->ran_out ? certainty::certain : certainty::likely,
      .evidence = "Between steps, memory in use on device " + std::to_string(grew->subject) +
                  " rose " + rise_text(job, *grew) +
                  (grew->ran_out ? ", until the pool was full." : "."),
      .fix = "free or reuse what each step allocates; keep numbers from a step, not its buffers.",
      .at = job.offset(grew->begin),
      .where = job.where(
          pooled ? count_bytes<span_role::cached_memory> : count_bytes<span_role::device_memory>,
          "B/step")};
  if (std::vector<location> held = holders_of(job, *grew, true); !held.empty())
    found.where = std::move(held);
  if (grew->what == gauge::pool_reserved) {
    found.evidence = "The allocator's reserve on device " + std::to_string(grew->subject) +
                     " rose " + rise_text(job, *grew) + ", faster than what it handed out.";
    found.fix =
        "its cache keeps blocks that it never uses again. Round sizes up so that blocks "
        "fit later requests, or give the cache a limit.";
  }
  found.fix = advise(job, found.fix, memory_leak_advice);
  return found;
}

inline std::optional<finding> find_memory_leak(const analysis& job) {
  if (job.run.facts.cards_only) return find_filling_card(job);
  const std::optional<finding> growing = find_growing_memory(job);
  return growing ? growing : find_unfreed_memory(job);
}

}  // namespace gpuvitals::detail
