#pragma once

#include "../cure.hpp"

namespace gpuvitals::detail {

inline constexpr framework_advice pageable_copy_advice{
    .pytorch =
        "give the `DataLoader` `pin_memory=True`, and copy with `.to(device, non_blocking=True)`.",
    .tensorflow =
        "end the dataset with `apply(tf.data.experimental.prefetch_to_device(\"/gpu:0\"))`.",
    .jax = "`jax.device_put` the next batch while this one trains."};

inline std::optional<finding> find_pageable_copy(const analysis& job) {
  const stretch window = affected_steps(job, &slice::pageable_copying, &slice::pageable_steps);
  const double share = job.share(window, &slice::pageable_copying);
  if (share < 10 || !recurs(job, window, &slice::pageable_steps)) return std::nullopt;
  return finding{
      .certainty = certainty_of_share(share),
      .evidence = "Uploads from pageable memory, with no kernel beside them, took " +
                  percent_text(share) + " of " + period_text(job, window) + ".",
      .fix = advise(job, "upload from pinned memory, on a stream of its own and a step ahead.",
                    pageable_copy_advice),
      .at = job.offset(window.begin),
      .time_lost = job.seconds_of(window, &slice::pageable_copying),
      .cured_step_time = cured_pace(job, window, &slice::pageable_copying),
      .where = job.where(count_bytes<span_role::pageable_upload>, "B/step")};
}

}  // namespace gpuvitals::detail
