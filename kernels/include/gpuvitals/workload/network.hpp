#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine.hpp"

namespace gpuvitals::workload {

/// Other ways to run the same step on CUDA. The losses stay the same within rounding.
struct step_tuning {
  /// Replays each step after the first from a CUDA graph. A graph's addresses are fixed, so the
  /// network then keeps its scratch buffer.
  bool graph = false;
  bool fusion = false;         ///< runs a convolution and its ReLU as one operation of cuDNN's
  bool channels_last = false;  ///< keeps tensors as NHWC, which is what tensor cores read

  bool operator==(const step_tuning&) const = default;
};

struct network_options {
  int batch = 32;
  int channels = 3;
  int height = 32;  ///< at least 8, like the width
  int width = 32;
  int classes = 10;
  int filters = 16;  ///< of the first convolution; the second has twice as many
  std::uint64_t seed = 1;
  float learning_rate = 0.05F;
  /// How many pieces of convolution work, of about a million multiplications each, run on the
  /// calling thread in a step that finds no room for its scratch buffer. With 0 such a step throws
  /// `out_of_memory`.
  int fallback_pieces = 0;
  bool trains = true;    ///< if false, a step ends with the loss and the weights never change
  step_tuning tuning{};  ///< cannot be combined with `fallback_pieces`
};

/// Two 3x3 convolutions, each with ReLU and max pooling, a dense layer and a softmax loss, trained
/// by SGD. A seed gives the same weights on every device. The engine must outlive it.
class network {
 public:
  /// Names a queued step.
  using ticket = std::uint64_t;

  /// Allocates from the engine's pool, and waits for the weights to reach the device.
  network(engine& on, const network_options& options);
  network(const network&) = delete;
  network& operator=(const network&) = delete;
  /// Waits for the queued steps.
  ~network();

  /// Queues upload, forward pass, backward pass and update, and returns without waiting unless
  /// 64 steps are in flight. `images` is batch x channels x height x width, of roughly unit scale.
  /// Both arrays are in the engine's staging memory, and stay untouched until `wait_for_inputs`.
  ticket step(const float* images, const std::int32_t* labels);

  /// Returns once that step's inputs may be overwritten.
  void wait_for_inputs(ticket step);

  /// Waits, and returns the mean loss of each step since the last call.
  std::vector<float> take_losses();

  /// What each step takes from the pool and gives back, in bytes.
  [[nodiscard]] std::size_t scratch_size() const;

  /// The part of the tuning that is in effect: none on the host device, and no fusion or layout
  /// that cuDNN has no algorithm for.
  [[nodiscard]] step_tuning tuning() const;

 private:
  friend gpuvitals::detail::access;
  class state;

  /// For the tests of the arithmetic.
  struct inspector {
    state& of;

    /// The pieces in all of a step's convolutions.
    [[nodiscard]] int most_fallback_pieces() const;

    /// The three layers' weights in order, each as outputs x inputs x rows x columns. These wait.
    [[nodiscard]] std::vector<float> weights() const;
    void set_weights(std::span<const float> values) const;
    /// The gradient of the last step's loss, laid out like the weights.
    [[nodiscard]] std::vector<float> gradients() const;
  };
  [[nodiscard]] inspector internals() const { return {*state_}; }

  std::unique_ptr<state> state_;
};

}  // namespace gpuvitals::workload
