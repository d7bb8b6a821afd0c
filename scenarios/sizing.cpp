// An H100 is thousands of times faster than a CPU core, so the job is fitted to its device.
// Each figure is the least of several, which a busy machine disturbs least.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <gpuvitals/data/data.hpp>

#include "least_seconds.hpp"
#include "training.hpp"

namespace catalogue {
namespace {

constexpr double shortest_step = 2e-3;
constexpr double longest_step = 3.8e-3;
constexpr double fault_in_steps = 30;
// More, since the device counts as busy for each hand-over, which a loaded machine draws out.
constexpr double fallback_in_steps = 60;

/// Times steps of the net, on a recorder of its own so that they are no part of a run.
class step_timer {
 public:
  step_timer(const gv::run_context& context, const gv::data::dataset& source, const training& job)
      : context_(context), source_(source), batch_(job.loader.batch) {}

  /// With `pieces`, the pool is filled first, so that each step falls back to the host.
  [[nodiscard]] double seconds(int filters, int pieces = 0) const {
    gv::recorder unseen;
    const gv::workload::network_options shape = gv::workload::network_for(
        source_, {.filters = filters, .fallback_pieces = pieces, .loader = {.batch = batch_}});
    gv::pool_policy policy;
    if (pieces > 0) policy = {.takes = gv::reserve::uncached, .limit = resident_size(shape)};
    const auto on = gv::workload::open_engine(unseen, context_.device(), 0, policy);

    const auto samples = static_cast<std::size_t>(batch_);
    const std::size_t values = samples * source_.shape().size();
    auto* const images = reinterpret_cast<float*>(on->staging(values * sizeof(float)).data());
    auto* const labels =
        reinterpret_cast<std::int32_t*>(on->staging(samples * sizeof(std::int32_t)).data());
    for (std::size_t i = 0; i < values; ++i) images[i] = std::sin(static_cast<float>(i));
    std::fill_n(labels, samples, 0);

    gv::workload::network net{*on, shape};
    // On the host all of a step is this process's CPU time, which other processes do not add to.
    const bool on_host = context_.device() == "host";
    // That clock lags for a thread that is still running, so a step timed alone can read as
    // nothing. Over a burst the lag is small.
    const int burst = pieces > 0 ? 2 : 8;
    const auto steps = [&] {
      for (int i = 0; i < burst; ++i) net.step(images, labels);
      on->synchronize();
    };
    return least_seconds(on_host ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC, 4, steps) / burst;
  }

 private:
  [[nodiscard]] gv::bytes resident_size(const gv::workload::network_options& shape) const {
    gv::recorder unseen;
    const auto on =
        gv::workload::open_engine(unseen, context_.device(), 0, {.takes = gv::reserve::uncached});
    const gv::workload::network net{*on, shape};
    return on->pool().used();
  }

  const gv::run_context& context_;
  const gv::data::dataset& source_;
  int batch_;
};

struct cold_batch {
  double seconds;
  double decoded;
};

cold_batch time_cold_batch(const gv::data::dataset& source, int batch) {
  constexpr int tries = 4;
  gv::data::loader cold{source, {.batch = batch, .workers = 0, .cache = 0_B, .drop_last = true}};
  const double seconds = least_seconds(CLOCK_THREAD_CPUTIME_ID, tries, [&] { cold.next(); });
  return {seconds, cold.counters().decoded.value / tries};
}

}  // namespace

void training::size(gv::run_context& context) {
  const gv::data::dataset source{
      with<training>([](training& small) { small.chunk = 1; }).data_file(context)};
  const step_timer timer{context, source, *this};

  double step = filters != 0 ? timer.seconds(filters) : 0;
  if (filters == 0) {
    for (const int rung : gv::workload::filter_ladder(context.device())) {
      // The largest net that fits: a small one is mostly overhead, and has too little
      // convolution work for a fallback to make a cliff of.
      const double seconds = timer.seconds(rung);
      if (step >= shortest_step && seconds > longest_step) break;
      filters = rung;
      step = seconds;
    }
  }
  if (chunk == 0) {
    const cold_batch cold = time_cold_batch(source, loader.batch);
    // Of as many chunks as it has samples, a shuffled batch needs 1 - 1/e.
    const double samples_decoded = (1 - std::exp(-1)) * loader.batch;
    const double per_sample = cold.seconds / cold.decoded * source.stored_sample_size().value;
    const double wanted = fault_in_steps * step / (samples_decoded * per_sample);
    chunk = context.data().empty()
                ? 64 * std::clamp(static_cast<int>(std::ceil(wanted / 64)), 1, 32)
                : 1;
  }
  if (fallback_pieces == 0) {
    constexpr int trial = 8;
    const double piece = (timer.seconds(filters, 1 + trial) - timer.seconds(filters, 1)) / trial;
    fallback_pieces =
        static_cast<int>(std::ceil(fallback_in_steps * step / std::max(piece, step / 100)));
  }
}

double training::step_seconds(const gv::run_context& context) const {
  const gv::data::dataset source{
      with<training>([](training& small) { small.chunk = 1; }).data_file(context)};
  return step_timer{context, source, *this}.seconds(filters);
}

void training::require_costly_chunks(gv::run_context& context) const {
  if (!needs_costly_chunks || !context.faulty() || context.data().empty()) return;
  const gv::data::dataset source{context.data()};
  const double steps_per_batch = time_cold_batch(source, loader.batch).seconds /
                                 step_timer{context, source, *this}.seconds(filters);
  if (steps_per_batch >= fault_in_steps / 2) return;
  throw gv::skipped("this data cannot produce the fault: with no cache, loading a batch takes " +
                    std::to_string(std::lround(100 * steps_per_batch)) +
                    " % of a step's time, and 15 times a step's is needed");
}

}  // namespace catalogue
