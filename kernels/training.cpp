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

class side_uploader {
 public:
  side_uploader(engine& on, const side_input& side)
      : device_(detail::backend::of(on)), pageable_(side.pinned ? 0 : side.size.count()) {
    if (side.size.count() == 0) return;
    target_ = on.pool().allocate(side.size.count());
    copy_ = {target_.data(), side.pinned ? on.staging(side.size.count()).data() : pageable_.data(),
             side.size.count()};
  }

  void upload() {
    if (!pageable_.empty()) {
      device_.upload(copy_);
    } else if (target_) {
      device_.upload_ahead({&copy_, 1}, 0);
    }
  }

 private:
  detail::backend& device_;
  std::vector<std::byte> pageable_;
  memory_pool::buffer target_;
  detail::transfer copy_{};
};

}  // namespace

network_options network_for(const data::dataset& source, const training_options& options) {
  const data::image_shape shape = source.shape();
  return {.batch = options.loader.batch,
          .channels = shape.channels,
          .height = shape.height,
          .width = shape.width,
          .classes = source.classes(),
          .filters = options.filters,
          .fallback_pieces = options.fallback_pieces};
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
  side_uploader side{on, options.side_input};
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
      side.upload();
      const network::ticket ticket = net.step(batch.images().data(), batch.labels().data());
      queued.emplace_back(ticket, std::move(batch));
      going = !options.after_step || options.after_step(net, loader);
    }
  }
  return net.take_losses();
}

}  // namespace gpuvitals::workload
