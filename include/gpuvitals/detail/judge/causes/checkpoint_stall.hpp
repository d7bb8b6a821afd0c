#pragma once

#include "../cure.hpp"
#include "../python_places.hpp"
#include "../stalls.hpp"

namespace gpuvitals::detail {

inline constexpr framework_advice checkpoint_advice{
    .pytorch = "`torch.distributed.checkpoint.async_save` does that.",
    .tensorflow = "pass `tf.train.CheckpointOptions(enable_async=True)` when saving.",
    .jax = "Orbax's `AsyncCheckpointer` does that.",
    .keras = "raise `ModelCheckpoint`'s `save_freq`, or give it `save_weights_only=True`.",
    .lightning = "raise `ModelCheckpoint`'s `every_n_train_steps`.",
    .transformers = "raise `save_steps`, or set `save_only_model=True`."};

/// Writing is no fault. It is one when the loop stands still for it.
inline std::optional<finding> find_checkpoint_stall(const analysis& job) {
  const double all_writing = rise_during(job.run, gauge::write_time, job.warm).value_or(0);
  const pauses hooked{job, gauge::checkpoint_time};
  if (job.steps == 0 || (all_writing <= 0 && hooked.count == 0)) return std::nullopt;
  std::vector<stall> saves = stall_finder{job}.find();
  std::erase_if(saves, [](const stall& one) { return one.writing <= 0; });

  double lost = 0, written = 0, writing = 0, covered = 0;
  for (const stall& one : saves) {
    lost += one.writing;
    written += one.written;
    writing += rise_during(job.run, gauge::write_time, one.around()).value_or(0);
    covered += to_seconds(one.around().length());
  }
  // Saves that are short or come at every step make no stall, but the hook has timed them.
  const bool by_hook = hooked.lost > lost;
  if (by_hook) lost = hooked.lost;
  const double length = to_seconds(job.warm.length()), share = 100 * lost / length;
  // A job that writes all the time also does so in any stall.
  const bool writes_anyway =
      hooked.count == 0 && all_writing - writing > std::max(length - covered, 0.0) / 2;
  if (share < 5 || writes_anyway) return std::nullopt;

  const std::size_t times = by_hook ? hooked.count : saves.size();
  const auto count = static_cast<double>(times);
  finding found{.certainty = times < 2 || share < 10 || hidden_by_device(job) ? certainty::possible
                             : job.saw_device() && share >= 30                ? certainty::certain
                                                                              : certainty::likely,
                .fix = advise(job,
                              "save less often or to faster storage, or write in the background, "
                              "which stops the loop only to copy the state.",
                              checkpoint_advice) +
                       saving_text(share),
                .at = job.offset(by_hook ? hooked.first.begin : saves.front().part->begin),
                .time_lost = lost,
                .where = functions_in(job, job.warm, stack_activity::checkpoint)};
  if (found.where.empty()) found.where = stalling_functions(job, saves);
  const std::string doing = by_hook || written < mebi
                                ? "saved a checkpoint"
                                : "wrote " + bytes_text(written / count) + " to disk";
  found.evidence = "The loop stood still " + times_text(times) + " while the job " + doing +
                   ", for " + seconds_text(lost / count) + (times > 1 ? " each time: " : ": ") +
                   percent_text(share) + " of the run. The first was after " + job.step_noun() +
                   " " + std::to_string(by_hook ? hooked.first_step : saves.front().step) + ".";
  return found;
}

}  // namespace gpuvitals::detail
