#include <gpuvitals/detail/record/collector.hpp>

#include "../backend.hpp"

#include <gpuvitals/cuda/device.hpp>
#include <gpuvitals/detail/cuda/own_calls.hpp>
#include <map>
#include <optional>
#include <vector>

#include "convolution_plan.hpp"
#include "graph.hpp"
#include "launch.hpp"

namespace gpuvitals::workload::detail {
namespace {

/// Gives markers their events, from a ring.
class marker_events {
 public:
  backend::marker record(cudaStream_t stream) {
    if (ring_.size() < capacity) {
      // A waiting thread sleeps, which leaves its core to the loader.
      ring_.emplace_back(cudaEventDisableTiming | cudaEventBlockingSync);
    } else {
      const gpuvitals::detail::own_calls ours;
      ring_[recorded_ % capacity].synchronize();  // long past, with the steps that a net queues
    }
    ring_[recorded_ % capacity].record(stream);
    return ++recorded_;
  }

  /// Null for a marker that is known to have been reached.
  [[nodiscard]] const cuda::event* find(backend::marker marker) const {
    if (marker == 0 || marker + capacity <= recorded_) return nullptr;
    return &ring_.at((marker - 1) % capacity);
  }

 private:
  static constexpr std::size_t capacity = 256;

  std::vector<cuda::event> ring_;
  backend::marker recorded_ = 0;
};

void copy_on(cudaStream_t stream, transfer copy, cudaMemcpyKind direction) {
  cuda::check(cudaMemcpyAsync(copy.to, copy.from, copy.size, direction, stream), "cudaMemcpyAsync");
}

/// A process may have an engine on each card, so whatever queues or creates makes its own current.
class cuda_backend final : public backend {
 public:
  cuda_backend(recorder& run, int index, const pool_policy& policy)
      : backend(run), recorder_(run), device_(run, index), pool_(device_, run, policy) {
    gpuvitals::detail::internals_of(run).set_version("cudnn", cudnn::version());
  }

  // Copies may still be using the staging memory, and cudaFreeHost is not promised to wait.
  ~cuda_backend() override {
    work_.reset();
    const gpuvitals::detail::own_calls ours;
    for (const cudaStream_t stream : {cudaStream_t{copy_stream_}, cudaStream_t{device_.stream()}}) {
      if (cudaStreamSynchronize(stream) != cudaSuccess) cudaGetLastError();
    }
  }

  memory_pool& pool() override { return pool_; }
  [[nodiscard]] memory_state memory() const override { return device_.memory(); }

  void synchronize() override {
    work_.reset();
    device_.synchronize();
  }

  std::span<std::byte> staging(std::size_t size) override {
    device_.make_current();
    return {staging_.emplace_back(size).data<std::byte>(), size};
  }

  bool can_convolve(pass computes, const convolution_shape& shape) override {
    return plan_for(computes, shape).exists();
  }

  std::size_t workspace_size(pass computes, const convolution_shape& shape) override {
    return plan_for(computes, shape).workspace_size();
  }

  void convolve(const convolution& job, void* workspace) override {
    const convolution_plan& plan = plan_for(job.computes, job.shape);
    begin_work();
    plan.execute(job, workspace);
  }

  void launch(const kernel& work) override { launch_on(begin_work(), work); }

  [[nodiscard]] bool has_graphs() const override { return true; }

  std::function<void()> capture(const std::function<void()>& queue) override {
    // The mark is opened first: inside the capture it would time nothing.
    const auto graph = std::make_shared<captured_graph>(begin_work(), queue);
    return [this, graph] { graph->launch(begin_work()); };
  }

  void upload(transfer copy) override { copy_on(begin_work(), copy, cudaMemcpyHostToDevice); }
  void download(transfer copy) override { copy_on(begin_work(), copy, cudaMemcpyDeviceToHost); }

  marker upload_ahead(std::span<const transfer> copies, marker after) override {
    device_.make_current();
    if (const cuda::event* room = markers_.find(after)) copy_stream_.wait_for(*room);
    for (const transfer& copy : copies) copy_on(copy_stream_, copy, cudaMemcpyHostToDevice);
    const marker landed = markers_.record(copy_stream_);
    device_.stream().wait_for(*markers_.find(landed));
    return landed;
  }

  marker mark() override {
    work_.reset();
    device_.make_current();
    return markers_.record(device_.stream());
  }

  void wait(marker reached) override {
    if (const cuda::event* event = markers_.find(reached)) device_.wait(*event);
  }

 private:
  /// Opens the mark that lasts until the next `mark` or `synchronize`.
  cudaStream_t begin_work() {
    device_.make_current();
    if (!work_) work_.emplace(recorder_, device_.stream());
    return device_.stream();
  }

  const convolution_plan& plan_for(pass computes, const convolution_shape& shape) {
    const std::pair key{computes, shape};
    if (const auto known = plans_.find(key); known != plans_.end()) return known->second;
    device_.make_current();
    // Late, because cuDNN takes time and device memory that a job without a net has no use for.
    if (!cudnn_) cudnn_ = cudnn::make_handle(device_.stream());
    const auto& plan = plans_.try_emplace(key, cudnn_.get(), computes, shape).first->second;
    if (!plan.setback().empty()) {
      gpuvitals::detail::internals_of(recorder_).set_version(
          "cudnn", cudnn::version() + ", with a second-choice algorithm because " + plan.setback());
    }
    return plan;
  }

  recorder& recorder_;
  cuda::device device_;
  cuda::stream copy_stream_;
  memory_pool pool_;
  std::vector<cuda::pinned_buffer> staging_;
  marker_events markers_;
  cudnn::handle cudnn_{nullptr, cudnnDestroy};
  std::map<std::pair<pass, convolution_shape>, convolution_plan> plans_;
  std::optional<cuda::work> work_;
};

}  // namespace

std::unique_ptr<backend> open_cuda(recorder& run, int index, const pool_policy& policy) {
  return std::make_unique<cuda_backend>(run, index, policy);
}

int cuda_device_count() { return cuda::device_count(); }

void time_with_events(recorder& run) { run.attach(cuda::timeline{cuda::timing::events}); }

}  // namespace gpuvitals::workload::detail
