#pragma once

#include "../cure.hpp"
#include "../pauses.hpp"
#include "../python_places.hpp"

namespace gpuvitals::detail {

inline constexpr framework_advice recompilation_advice{
    .pytorch =
        "pass `dynamic=True` to `torch.compile`, and call it once. TORCH_LOGS=recompiles says "
        "what changed.",
    .tensorflow = "create each `tf.function` once, and give it `reduce_retracing=True`.",
    .jax = "call `jax.jit` once, outside the loop. `jax_explain_cache_misses` says what changed.",
    .keras = "give every batch the same shape, the last one too, and build the model once."};

inline std::optional<finding> find_recompilation(const analysis& job) {
  const pauses seen{job, gauge::compilation_time};
  // A function that is first called late, as for an evaluation, is compiled in just one step.
  if (seen.count < 3 || seen.share < 10 || (job.steps > 0 && seen.steps_hit < 3))
    return std::nullopt;
  if (job.steps == 0 && seen.count < 50) return std::nullopt;
  // A few shapes are each compiled once, and then it stops.
  const bool goes_on = job.steps > 0 && 4 * (job.steps - seen.last_step) <= job.steady.steps;
  finding found{.certainty = !goes_on                                  ? certainty::possible
                             : seen.share >= 30 && seen.steps_hit >= 8 ? certainty::certain
                                                                       : certainty::likely,
                .evidence = std::string(job.steps > 0 ? "After its warm-up, the loop" : "The job") +
                            " compiled " + seen.text() + ".",
                .fix = advise(job, "pad or bucket the inputs, so that their shapes repeat.",
                              recompilation_advice) +
                       saving_text(seen.share),
                .at = job.offset(seen.first.begin),
                .time_lost = seen.lost,
                .where = functions_in(job, job.steady, stack_activity::compilation)};
  return found;
}

}  // namespace gpuvitals::detail
