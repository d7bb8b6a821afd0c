#include "training.hpp"

#include <chrono>
#include <filesystem>
#include <gpuvitals/data/data.hpp>
#include <numeric>

namespace catalogue {
namespace {

using clock = std::chrono::steady_clock;

/// Runs out once five seconds have gone into steps far slower than a sized one. A busy machine
/// stretches the fast phase, and the slow one must then last longer to outweigh it.
class patience {
 public:
  bool lasts() {
    const clock::duration step = clock::now() - std::exchange(last_, clock::now());
    if (++steps_ > 1 && step > std::chrono::milliseconds{40}) slow_ += step;
    if (step < std::chrono::milliseconds{25}) fast_ += step;
    // Ten steps are needed to judge by, however slow they are.
    return steps_ < 10 || slow_ < std::chrono::seconds{5} || slow_ < 20 * fast_;
  }

 private:
  clock::time_point last_ = clock::now();
  clock::duration fast_{}, slow_{};
  int steps_ = 0;
};

void record_losses(gv::recorder& run, const std::vector<float>& losses) {
  const std::ptrdiff_t tenth = std::max<std::ptrdiff_t>(std::ssize(losses) / 10, 1);
  const double first = std::accumulate(losses.begin(), losses.begin() + tenth, 0.0);
  const double last = std::accumulate(losses.end() - tenth, losses.end(), 0.0);
  run.record(loss, last / static_cast<double>(tenth));
  run.record(loss_ratio, gv::ratio{last / first});
}

}  // namespace

void training::operator()(gv::run_context& context) const {
  require_costly_chunks(context);
  train(context, *open(context));
}

std::unique_ptr<gv::workload::engine> training::open(gv::run_context& context, int index) const {
  return gv::workload::open_engine(context.recorder(), context.device(), index, pool);
}

std::string training::data_file(const gv::run_context& context) const {
  if (!context.data().empty()) return context.data();
  if (chunk < 1 || chunk > 8192) throw gv::error("chunk must be from 1 to 8192 samples");
  // As many chunks as a batch has samples, so that a shuffled batch needs most of them.
  const int samples = needs_costly_chunks ? chunk * loader.batch : 2048;
  const int in_chunk = chunk_per_sample ? 1 : needs_costly_chunks ? chunk * chunk_multiple : 128;
  std::string path = context.scratch() + "/" + std::to_string(samples) + "-in-chunks-of-" +
                     std::to_string(in_chunk) + ".h5";
  if (!std::filesystem::exists(path)) {
    gv::data::write_sample_dataset(path, {.samples = samples, .chunk = in_chunk});
  }
  return path;
}

void training::train(gv::run_context& context, gv::workload::engine& on,
                     const step_hook& each_step) const {
  const gv::data::dataset source{data_file(context)};
  patience waiting;
  const auto after_step = [&](gv::workload::network& net, gv::data::loader& loading) {
    if (each_step) {
      each_step({net, source.decoded_size(),
                 [&](gv::bytes budget) { loading.set_cache_budget(budget); }});
    }
    return waiting.lasts();
  };
  record_losses(context.recorder(),
                gv::workload::train(context.recorder(), on, source,
                                    {.epochs = epochs,
                                     .steps = steps,
                                     .filters = filters,
                                     .fallback_pieces = soft_placement ? fallback_pieces : 0,
                                     .loader = loader,
                                     .side_input = side_input,
                                     .after_step = after_step}));
}

void check_data(const std::string& path) {
  const gv::data::dataset source = [&] {
    try {
      return gv::data::dataset{path};
    } catch (const gv::error& problem) {
      const std::string said = problem.what();
      if (said.find(" --") == std::string::npos) throw;
      throw gv::error(said +
                      ". That option is `gpuvitals diagnose`'s; to train on the file, keep "
                      "one set of images and labels in it, or in a group named train");
    }
  }();
  const gv::data::image_shape shape = source.shape();
  const int batch = training{}.loader.batch;
  if (shape.height < 8 || shape.width < 8) {
    throw gv::error(path + ": the net needs images of at least 8 x 8, and these are " +
                    std::to_string(shape.height) + " x " + std::to_string(shape.width));
  }
  if (source.samples() < static_cast<std::size_t>(batch)) {
    throw gv::error(path + ": a batch needs " + std::to_string(batch) + " samples, and there are " +
                    std::to_string(source.samples()));
  }
  if (source.classes() < 2) throw gv::error(path + ": the labels need at least two classes");
}

}  // namespace catalogue
