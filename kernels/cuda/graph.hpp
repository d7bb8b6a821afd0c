#pragma once

#include <functional>
#include <gpuvitals/cuda/handles.hpp>

namespace gpuvitals::workload::detail {

/// Work that was captured from a stream, and can be queued again with one call.
class captured_graph {
 public:
  /// If `queue` throws, the stream is usable again afterwards.
  captured_graph(cudaStream_t stream, const std::function<void()>& queue) {
    // The global mode would forbid other threads to allocate or wait meanwhile.
    cuda::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal),
                "cudaStreamBeginCapture");
    cudaGraph_t graph = nullptr;
    try {
      queue();
    } catch (...) {
      if (cudaStreamEndCapture(stream, &graph) != cudaSuccess) cudaGetLastError();
      const owned_graph abandoned{graph};
      throw;
    }
    cuda::check(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
    const owned_graph whole{graph};
    cudaGraphExec_t made = nullptr;
    cuda::check(cudaGraphInstantiate(&made, graph, 0), "cudaGraphInstantiate");
    executable_.reset(made);
  }

  void launch(cudaStream_t stream) const {
    cuda::check(cudaGraphLaunch(executable_.get(), stream), "cudaGraphLaunch");
  }

 private:
  using owned_graph = gpuvitals::detail::cuda_owner<cudaGraph_t, cudaGraphDestroy>;

  gpuvitals::detail::cuda_owner<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
};

}  // namespace gpuvitals::workload::detail
