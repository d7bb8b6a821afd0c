#pragma once

#include "../cure.hpp"
#include "../pauses.hpp"
#include "../python_places.hpp"

namespace gpuvitals::detail {

inline std::optional<finding> find_gc_pause(const analysis& job) {
  const pauses seen{job, gauge::collection_time};
  // Without steps, the collections of a job's imports cannot be told from those of its loop.
  if (seen.count < 3 || seen.share < 5 || seen.lost < (job.steps > 0 ? 0.2 : 2))
    return std::nullopt;
  const bool slight = seen.share < 10 || job.steps == 0 || hidden_by_device(job);
  return finding{
      .certainty = slight             ? certainty::possible
                   : seen.share >= 30 ? certainty::certain
                                      : certainty::likely,
      .evidence = "Python's garbage collector stopped the loop " + seen.text() + ".",
      .fix =
          "call `gc.collect()` and then `gc.freeze()` once before the loop, so that later "
          "collections skip what the set-up made." +
          saving_text(seen.share),
      .at = job.offset(seen.first.begin),
      .time_lost = seen.lost,
      .where = functions_in(job, job.steady, stack_activity::collection)};
}

}  // namespace gpuvitals::detail
