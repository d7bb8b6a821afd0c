#pragma once

#include <functional>
#include <gpuvitals/data/loader_options.hpp>
#include <vector>

#include "network.hpp"

namespace gpuvitals::data {
class dataset;
class loader;
}  // namespace gpuvitals::data

namespace gpuvitals::workload {

/// More data that each step uploads beside its batch, as for masks or offloaded weights.
struct side_input {
  bytes size{};
  bool pinned = true;  ///< if so it goes ahead on the copy stream, and otherwise in line
};

struct training_options {
  int epochs = 4;
  int steps = 64;  ///< in an epoch. The loader runs on through the data regardless.
  int filters = 16;
  int fallback_pieces = 0;  ///< as in network_options
  int in_flight = 32;       ///< steps queued ahead of the device, to ride out a busy machine
  /// The loop sets `drop_last`, `scale` and `offset`, and adds `in_flight` to `prefetch`.
  data::loader_options loader{};
  workload::side_input side_input{};
  /// Called at the end of each step, inside it. Training stops when it returns false.
  std::function<bool(network&, data::loader&)> after_step{};
  step_tuning tuning{};  ///< as in network_options
};

/// A network that fits the dataset's images and classes.
network_options network_for(const data::dataset& source, const training_options& options);

/// The one training loop, for either device. Returns each step's loss.
std::vector<float> train(probes& run, engine& on, const data::dataset& source,
                         const training_options& options);

}  // namespace gpuvitals::workload
