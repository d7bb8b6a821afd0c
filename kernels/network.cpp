#include <algorithm>
#include <array>
#include <cmath>
#include <gpuvitals/workload/network.hpp>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "layers.hpp"
#include "random.hpp"
#include "soft_placement.hpp"

namespace gpuvitals::workload {
namespace {

using namespace detail;

constexpr int grid = 4;  // the second pooling leaves at most this many rows and columns
constexpr std::size_t most_in_flight = 64;

void require_at_least(const char* name, int value, int least) {
  if (value >= least) return;
  throw error("the network's " + std::string(name) + " must be at least " + std::to_string(least) +
              ", not " + std::to_string(value));
}

network_options checked(const network_options& o) {
  require_at_least("batch", o.batch, 1);
  require_at_least("channels", o.channels, 1);
  require_at_least("image height", o.height, 2 * grid);
  require_at_least("image width", o.width, 2 * grid);
  require_at_least("classes", o.classes, 1);
  require_at_least("filters", o.filters, 1);
  require_at_least("fallback pieces", o.fallback_pieces, 0);
  if (!std::isfinite(o.learning_rate) || o.learning_rate < 0) {
    throw error("the network's learning rate must be a finite number, 0 or more");
  }
  if (o.fallback_pieces > 0 && o.tuning != step_tuning{}) {
    throw error(
        "a tuned network cannot fall back to the host: leave out tuning or fallback_pieces");
  }
  // Kernels index with int. These bound the activations, the filters and the dense layer.
  const double widest = std::max(o.channels, o.filters);
  const double features = 2.0 * o.filters * grid * grid;
  const double largest = std::max({widest * o.batch * o.height * o.width, 18 * widest * o.filters,
                                   features * o.classes * std::ceil(o.batch / 32.0)});
  if (largest > std::numeric_limits<int>::max() / 2.0) {
    throw error("the network is too large: a tensor would have over 2^30 elements");
  }
  return o;
}

std::array<convolution_shape, 2> convolutions_of(const network_options& o) {
  const bool last = o.tuning.channels_last;
  return {
      {{o.batch, o.channels, o.height, o.width, o.filters, last},
       {o.batch, o.filters, divide_up(o.height, 2), divide_up(o.width, 2), 2 * o.filters, last}}};
}

/// Without the graph or the layout, where the device lacks them. Each layer decides on fusion.
network_options fitted_to(backend& device, network_options o) {
  const auto [first, second] = convolutions_of(o);
  o.tuning.graph = o.tuning.graph && device.has_graphs();
  o.tuning.channels_last = o.tuning.channels_last && device.can_convolve(pass::forward, first) &&
                           device.can_convolve(pass::filter_gradient, first) &&
                           device.can_convolve(pass::forward, second) &&
                           device.can_convolve(pass::filter_gradient, second) &&
                           device.can_convolve(pass::data_gradient, second);
  return o;
}

convolution_layer second_layer(backend& device, const network_options& o) {
  const convolution_shape shape = convolutions_of(o)[1];
  return {device, shape, divide_up(shape.height, grid), divide_up(shape.width, grid),
          o.tuning.fusion};
}

}  // namespace

class network::state {
 public:
  state(backend& on, const network_options& o)
      : device(on),
        options_(fitted_to(on, checked(o))),
        first_(on, convolutions_of(options_)[0], 2, 2, o.tuning.fusion),
        second_(second_layer(on, options_)),
        classifier_(on, o.batch, second_.pooling.output_count() / o.batch, second_.pooling.depth,
                    o.classes),
        slots_{input_slot{on, first_.shape}, input_slot{on, first_.shape}},
        scratch_size_(workspace_for(
            second_, {second_.forward(), pass::filter_gradient, pass::data_gradient})),
        workspace_(on,
                   std::max(workspace_for(first_, {first_.forward(), pass::filter_gradient}),
                            o.fallback_pieces > 0 || options_.tuning.graph ? scratch_size_ : 0)),
        landed_losses_(
            reinterpret_cast<float*>(on.staging(most_in_flight * sizeof(float)).data())) {
    if (options_.tuning.channels_last) reordered_images_.emplace(on, first_.shape.input_count());
    set_weights(initial_weights());
  }

  ticket step(const float* images, const std::int32_t* labels) {
    check_labels(labels);
    const memory_pool::buffer scratch = borrow_scratch();
    const std::size_t place = queued_ % most_in_flight;
    if (queued_ - collected_ == most_in_flight) {  // the oldest loss is in this step's place
      device.wait(finished_at_[place]);
      losses_.push_back(landed_losses_[place]);
      ++collected_;
    }

    input_slot& slot = slots_[queued_ % slots_.size()];
    const std::array copies{transfer{slot.images.data(), images, slot.images.size()},
                            transfer{slot.labels.data(), labels, slot.labels.size()}};
    const ticket uploaded = device.upload_ahead(copies, slot.free_at);
    // cuDNN sets an algorithm up when it first runs, with calls that a capture may forbid.
    if (options_.tuning.graph && queued_ > 0) {
      if (!slot.graph) slot.graph = device.capture([&] { train(slot, scratch); });
      slot.graph();
    } else {
      train(slot, scratch);
    }
    device.download({&landed_losses_[place], classifier_.loss.data(), sizeof(float)});
    slot.free_at = finished_at_[place] = device.mark();
    ++queued_;
    return uploaded;
  }

  std::vector<float> take_losses() {
    device.synchronize();
    for (; collected_ < queued_; ++collected_) {
      losses_.push_back(landed_losses_[collected_ % most_in_flight]);
    }
    return std::exchange(losses_, {});
  }

  [[nodiscard]] std::size_t scratch_size() const {
    return options_.tuning.graph ? 0 : scratch_size_;
  }

  [[nodiscard]] step_tuning tuning() const {
    step_tuning used = options_.tuning;
    used.fusion = first_.bias || second_.bias;
    return used;
  }

  [[nodiscard]] int most_fallback_pieces() const {
    return 3 * fallback_pieces(second_.shape) + 2 * fallback_pieces(first_.shape);
  }

  std::vector<float> read(device_array<float> parameters::* which) {
    std::vector<float> values(weight_count());
    float* next = values.data();
    for (const parameters* layer : layers()) {
      device.download({next, (layer->*which).data(), layer->values.size()});
      next += layer->values.count();
    }
    device.synchronize();
    next = values.data();
    for (const parameters* layer : layers()) {
      layer->from_device_order(next);
      next += layer->values.count();
    }
    return values;
  }

  void set_weights(std::span<const float> values) {
    if (values.size() != weight_count()) {
      throw error("the network has " + std::to_string(weight_count()) + " weights, not " +
                  std::to_string(values.size()));
    }
    std::vector<float> reordered(values.begin(), values.end());
    float* next = reordered.data();
    for (const parameters* layer : layers()) {
      layer->to_device_order(next);
      device.upload({layer->values.data(), next, layer->values.size()});
      next += layer->values.count();
    }
    device.synchronize();
  }

  backend& device;

 private:
  memory_pool::buffer borrow_scratch() {
    if (options_.tuning.graph) return {};
    return options_.fallback_pieces == 0 ? device.pool().allocate(scratch_size_)
                                         : device.pool().try_allocate(scratch_size_);
  }

  /// The batch's images in the first convolution's layout.
  float* images_of(const input_slot& batch) {
    if (!reordered_images_) return batch.images.data();
    device.launch(transpose{options_.batch, options_.channels, options_.height * options_.width,
                            batch.images.data(), reordered_images_->data()});
    return reordered_images_->data();
  }

  void train(const input_slot& batch, const memory_pool::buffer& scratch) {
    float* const images = images_of(batch);
    // Soft placement takes the second convolution's passes first, and the first's only if that is
    // not enough. Whatever it leaves to the device borrows the resident workspace.
    const int pieces = scratch ? 0 : options_.fallback_pieces;
    int second_pieces = std::min(pieces, 3 * fallback_pieces(second_.shape));
    int first_pieces = pieces - second_pieces;
    const auto first = [&](pass computes) {
      convolve(first_.over(computes, images), workspace_.data(), first_pieces);
    };
    const auto second = [&](pass computes) {
      convolve(second_.over(computes, first_.output.data()),
               scratch ? scratch.data() : workspace_.data(), second_pieces);
    };

    first(first_.forward());
    device.launch(first_.pool());
    second(second_.forward());
    device.launch(second_.pool());
    classifier_.compute_loss(device, second_.output.data(), batch.labels.data());
    if (!options_.trains) return;
    classifier_.compute_gradients(device, second_.output.data());
    device.launch(second_.unpool());
    second(pass::filter_gradient);
    second(pass::data_gradient);
    device.launch(first_.unpool());
    first(pass::filter_gradient);

    const float rate = options_.learning_rate;
    device.launch(first_.weights.update(rate));
    device.launch(second_.weights.update(rate));
    // The loss's curvature grows with the dense layer's inputs. This lets one rate suit every size.
    const auto features = static_cast<float>(classifier_.weights.fan_in);
    device.launch(classifier_.weights.update(rate * 64 / features));
  }

  void convolve(const convolution& job, void* workspace, int& pieces_left) {
    const int pieces = std::min(pieces_left, fallback_pieces(job.shape));
    pieces_left -= pieces;
    if (pieces > 0) return convolve_softly(device, job, pieces, workspace);
    device.convolve(job, workspace);
  }

  void check_labels(const std::int32_t* labels) const {
    for (const std::int32_t label : std::span{labels, slots_[0].labels.count()}) {
      if (label >= 0 && label < options_.classes) continue;
      throw error("the label " + std::to_string(label) +
                  " is not among the network's classes, 0 to " +
                  std::to_string(options_.classes - 1));
    }
  }

  std::size_t workspace_for(const convolution_layer& layer, std::initializer_list<pass> passes) {
    std::size_t most = 4096;  // some of cuDNN's algorithms need none
    for (const pass one : passes) most = std::max(most, device.workspace_size(one, layer.shape));
    return most;
  }

  [[nodiscard]] std::array<const parameters*, 3> layers() const {
    return {&first_.weights, &second_.weights, &classifier_.weights};
  }

  [[nodiscard]] std::size_t weight_count() const {
    std::size_t count = 0;
    for (const parameters* layer : layers()) count += layer->values.count();
    return count;
  }

  [[nodiscard]] std::vector<float> initial_weights() const {
    random_numbers random{options_.seed};
    std::vector<float> values;
    values.reserve(weight_count());
    for (const parameters* layer : layers()) {
      const auto fan_in = static_cast<float>(layer->fan_in);
      const float bound = layer == &classifier_.weights ? 8 / fan_in : std::sqrt(3 / fan_in);
      for (std::size_t i = 0; i < layer->values.count(); ++i) values.push_back(bound * random());
    }
    return values;
  }

  network_options options_;
  convolution_layer first_, second_;
  classifier classifier_;
  std::array<input_slot, 2> slots_;
  std::optional<device_array<float>> reordered_images_;
  std::size_t scratch_size_;
  device_array<std::byte> workspace_;

  float* landed_losses_;  // a ring in staging memory, one for each step in flight
  std::array<backend::marker, most_in_flight> finished_at_{};
  std::size_t queued_ = 0, collected_ = 0;
  std::vector<float> losses_;
};

network::network(engine& on, const network_options& options)
    : state_(std::make_unique<state>(backend::of(on), options)) {}

network::~network() {
  try {
    state_->device.synchronize();
  } catch (...) {  // NOLINT(bugprone-empty-catch): a device that has failed runs nothing more
  }
}

network::ticket network::step(const float* images, const std::int32_t* labels) {
  return state_->step(images, labels);
}

void network::wait_for_inputs(ticket step) { state_->device.wait(step); }
std::vector<float> network::take_losses() { return state_->take_losses(); }
std::size_t network::scratch_size() const { return state_->scratch_size(); }
step_tuning network::tuning() const { return state_->tuning(); }

int network::inspector::most_fallback_pieces() const { return of.most_fallback_pieces(); }
std::vector<float> network::inspector::weights() const { return of.read(&parameters::values); }
void network::inspector::set_weights(std::span<const float> values) const {
  of.set_weights(values);
}
std::vector<float> network::inspector::gradients() const { return of.read(&parameters::gradient); }

}  // namespace gpuvitals::workload
