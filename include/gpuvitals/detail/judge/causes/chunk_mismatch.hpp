#pragma once

#include "../totals.hpp"
#include "starved_input.hpp"

namespace gpuvitals::detail {

inline std::optional<finding> find_chunk_mismatch(const analysis& job) {
  if (!starved_throughout(job)) return std::nullopt;
  const auto decoded = rise_during(job.run, gauge::loader_decoded, job.steady);
  const auto delivered = rise_during(job.run, gauge::loader_delivered, job.steady);
  if (!decoded || !(delivered > 0.0) || *decoded < 4 * *delivered) return std::nullopt;
  const bool dominates = job.share(job.steady, &slice::idle_for_input) >= 50;
  return finding{
      .certainty = dominates ? certainty::certain : certainty::likely,
      .evidence = "The loader decoded " + bytes_text(*decoded) + " to deliver " +
                  bytes_text(*delivered) + ": " + rounded_text(*decoded / *delivered) +
                  " bytes for each one used.",
      .fix =
          "store one sample per chunk (`gpuvitals diagnose FILE.h5` prints the command), or give "
          "the cache room for all the data.",
      .at = job.offset(job.steady.begin),
      .time_lost = job.seconds_of(job.steady, &slice::idle_for_input) * (1 - *delivered / *decoded),
      .cured_step_time = cured_pace(job, job.steady, &slice::idle_for_input)};
}

}  // namespace gpuvitals::detail
