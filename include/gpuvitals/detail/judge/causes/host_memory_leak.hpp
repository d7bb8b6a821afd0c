#pragma once

#include "../../../metrics.hpp"
#include "../advice.hpp"
#include "../python_places.hpp"
#include "../totals.hpp"

namespace gpuvitals::detail {

inline constexpr framework_advice host_memory_leak_advice{
    .pytorch =
        "keep `loss.item()`, not `loss`, and hold a `Dataset`'s index in a NumPy array, "
        "not a list.",
    .tensorflow = "create ops and each `tf.function` once, and bound `cache()` and `shuffle()`.",
    .jax = "each new shape, and each new `jax.jit`, keeps another compiled program.",
    .keras = "look at what the `PyDataset` and the callbacks keep."};

inline std::optional<finding> find_host_memory_leak(const analysis& job) {
  const auto& grew = job.host_growth;
  if (!grew || grew->per_step <= 0) return std::nullopt;
  // A loader's cache that is still filling is bounded, and no leak.
  const slice since{.begin = grew->begin, .end = job.steady.end};
  const double cached = std::max(0.0, rise_during(job.run, gauge::loader_cache, since).value_or(0));
  const bool too_fast = job.exceeds_limit(host_memory_growth.name, grew->per_step);
  const bool is_small = grew->total - cached < (too_fast ? kibi : 32 * mebi);
  if (is_small && !too_fast && grew->per_step < kibi) return std::nullopt;  // as a list of losses
  std::vector<location> held = holders_of(job, *grew, false);
  const bool is_explained = !held.empty() && held.front().share >= 0.5;
  if (is_small && !(is_explained && held.front().line > 0)) return std::nullopt;
  finding found{
      .certainty = is_small ? certainty::possible : certainty::likely,
      .evidence = std::string(grew->what == gauge::anonymous_memory ? "The anonymous memory of"
                              : grew->what == gauge::pinned_memory  ? "The pinned memory of"
                                                                    : "The heap in use in") +
                  " PID " + std::to_string(grew->subject) + " rose " + rise_text(job, *grew) +
                  ", and did not level off.",
      .fix =
          advise(job, "bound what the loop keeps: histories, retained batches, queues and caches.",
                 host_memory_leak_advice),
      .at = job.offset(grew->begin),
      .where = job.where(count_bytes<span_role::pinned_memory>, "B/step")};
  // Two kinds of evidence agree.
  if (!is_small && is_explained && grew->total >= 128 * mebi) found.certainty = certainty::certain;
  if (!held.empty()) found.where = std::move(held);
  return found;
}

}  // namespace gpuvitals::detail
