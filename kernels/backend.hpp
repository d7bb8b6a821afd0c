#pragma once

#include <cstdint>
#include <functional>
#include <gpuvitals/workload/engine.hpp>
#include <span>

#include "convolution.hpp"
#include "kernels.hpp"

namespace gpuvitals::workload::detail {

struct transfer {
  void* to;
  const void* from;
  std::size_t size;
};

/// What the network needs of a device. Work runs in the order queued, but may not start before
/// the next `mark` or `synchronize`. Only `wait` and `synchronize` wait.
class backend : public engine {
 public:
  /// A point in the queued work. 0 is the start.
  using marker = std::uint64_t;

  static backend& of(engine& opened) { return static_cast<backend&>(opened); }

  [[nodiscard]] probes& run() const { return run_; }

  /// The first call for a pass and shape chooses its algorithm, which can take long.
  virtual bool can_convolve(pass computes, const convolution_shape& shape) = 0;
  /// In bytes. Throws unless the device can run the pass.
  virtual std::size_t workspace_size(pass computes, const convolution_shape& shape) = 0;
  virtual void convolve(const convolution& job, void* workspace) = 0;
  virtual void launch(const kernel& work) = 0;

  [[nodiscard]] virtual bool has_graphs() const = 0;
  /// Records, and does not run, the convolutions and kernels that `queue` queues, all of which
  /// must have run before. Each call of the result queues them. Keep it until they have ended.
  virtual std::function<void()> capture(const std::function<void()>& queue) = 0;

  virtual void upload(transfer copy) = 0;
  virtual void download(transfer copy) = 0;

  /// Uploads from staging memory beside the work queued since `after`, and before any queued
  /// later. The sources are free once the returned marker is reached.
  virtual marker upload_ahead(std::span<const transfer> copies, marker after) = 0;

  virtual marker mark() = 0;
  virtual void wait(marker reached) = 0;

 protected:
  explicit backend(probes& run) : run_(run) {}

 private:
  probes& run_;
};

/// False for "host". Throws for a name that is neither.
bool names_cuda(std::string_view device);

std::unique_ptr<backend> open_host(recorder& run, int index, const pool_policy& policy);

// Only in a build with CUDA.
std::unique_ptr<backend> open_cuda(recorder& run, int index, const pool_policy& policy);
int cuda_device_count();
/// Makes the engines later opened on `run` measure with event pairs, as when CUPTI is taken.
void time_with_events(recorder& run);

}  // namespace gpuvitals::workload::detail
