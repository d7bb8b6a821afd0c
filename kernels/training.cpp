#include <algorithm>
#include <cmath>
#include <deque>
#include <gpuvitals/data/data.hpp>
#include <gpuvitals/workload/training.hpp>

#include "backend.hpp"

namespace gpuvitals::workload {
namespace {

/// Sets the loader to give values of mean 0 and deviation 1, going by one batch.
void standardize(const data::dataset& source, data::loader_options& options) {
  data::loader first{source, {.batch = options.batch, .workers = 0, .prefetch = 1, .cache = 0_B}};
  const data::batch sample = first.next();
  double sum = 0, squares = 0;
  for (const double value : sample.images()) {
    sum += value;
    squares += value * value;
  }
  const auto count = static_cast<double>(sample.images().size());
  const double mean = sum / count;
  if (!std::isfinite(mean)) throw error("the images hold values that are not finite numbers");
  const double deviation = std::sqrt(std::max(squares / count - mean * mean, 0.0));
  const double scale = deviation > 0 ? 1 / deviation : 1;
  options.scale = static_cast<float>(scale);
  options.offset = static_cast<float>(-mean * scale);
}

}  // namespace

network_options network_for(const data::dataset& source, const training_options& options) {
  const data::image_shape shape = source.shape();
  return {.batch = options.loader.batch,
          .channels = shape.channels,
          .height = shape.height,
          .width = shape.width,
          .classes = source.classes(),
          .filters = options.filters,
          .fallback_pieces = options.fallback_pieces,
          .tuning = options.tuning};
}

std::vector<float> train(probes& run, engine& on, const data::dataset& source,
                         const training_options& options) {
  if (options.epochs < 1 || options.steps < 1 || options.in_flight < 1) {
    throw error("training needs at least one epoch, one step, and one step in flight");
  }
  data::loader_options loading = options.loader;
  loading.drop_last = true;
  loading.prefetch += options.in_flight;
  standardize(source, loading);
  data::loader loader{source, loading, &run,
                      on.staging(data::loader::storage_size(source, loading).count())};

  // Declared before the network, which waits for the device: the batches must outlast that.
  std::deque<std::pair<network::ticket, data::batch>> queued;
  const std::size_t side_size = options.side_input.size.count();
  std::vector<std::byte> pageable(options.side_input.pinned ? 0 : side_size);
  const auto target = side_size > 0 ? on.pool().allocate(side_size) : memory_pool::buffer{};
  const bool ahead = target && pageable.empty();
  const detail::transfer side{target.data(), ahead ? on.staging(side_size).data() : pageable.data(),
                              side_size};
  network net{on, network_for(source, options)};

  bool going = true;
  for (int e = 0; going && e < options.epochs; ++e) {
    const scope epoch = run.epoch();
    for (int s = 0; going && s < options.steps; ++s) {
      const scope step = run.step(loading.batch);
      if (std::ssize(queued) == options.in_flight) {
        net.wait_for_inputs(queued.front().first);
        queued.pop_front();
      }
      data::batch batch = run.wait_for_input([&] { return loader.next(); });
      if (ahead) detail::backend::of(on).upload_ahead({&side, 1}, 0);
      if (!pageable.empty()) detail::backend::of(on).upload(side);
      const network::ticket ticket = net.step(batch.images().data(), batch.labels().data());
      queued.emplace_back(ticket, std::move(batch));
      going = !options.after_step || options.after_step(net, loader);
    }
  }
  return net.take_losses();
}

}  // namespace gpuvitals::workload
