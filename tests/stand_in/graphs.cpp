// Stream capture, and the graphs that it makes.

#include "streams.hpp"

using namespace stand_in;

struct CUgraphExec_st : CUgraph_st {};

namespace {
thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

}

cudaError_t stand_in::refuse_during_capture() {
  if (thread_mode == cudaStreamCaptureModeRelaxed) return cudaSuccess;
  for (CUstream_st& stream : streams()) {
    if (!stream.capture || stream.capture_mode == cudaStreamCaptureModeRelaxed) continue;
    if (stream.capturing_thread == std::this_thread::get_id() ||
        (stream.capture_mode == cudaStreamCaptureModeGlobal &&
         thread_mode == cudaStreamCaptureModeGlobal)) {
      return spoil_capture(stream);
    }
  }
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return api_in_context("cudaThreadExchangeStreamCaptureMode", {cudaErrorInvalidValue}, [&] {
    std::swap(*mode, thread_mode);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* state) {
  return api_in_context("cudaStreamIsCapturing", {cudaErrorInvalidValue}, [&] {
    for (const CUstream_st& other : streams()) {
      if (resolve(stream).is_default && other.blocking && other.capture) {
        return cudaErrorStreamCaptureImplicit;
      }
    }
    *state = is_captured(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return api_in_context("cudaStreamBeginCapture", {cudaErrorInvalidValue}, [&] {
    CUstream_st& stream = resolve(handle);
    if (stream.is_default || stream.capture) return cudaErrorStreamCaptureUnsupported;
    stream.capture = std::make_unique<CUgraph_st>();
    stream.capture_mode = mode;
    stream.capturing_thread = std::this_thread::get_id();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  return api_in_context("cudaStreamEndCapture", {cudaErrorInvalidValue}, [&] {
    auto captured = std::move(resolve(handle).capture);
    if (std::exchange(handle->capture_spoilt, false)) return cudaErrorStreamCaptureInvalidated;
    *graph = captured.release();
    count_handle("graphs", +1);
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* made, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  return api_in_context("cudaGraphInstantiate", {cudaErrorInvalidValue}, [&] {
    *made = new CUgraphExec_st{*graph};
    count_handle("graphs", +1);
    return cudaSuccess;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  return api_in_context("cudaGraphLaunch", {cudaErrorInvalidValue}, [&] {
    for (const operation& next : graph->operations) {
      if (const cudaError_t status = enqueue(stream, next)) return status;
    }
    return cudaSuccess;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  count_handle("graphs", -1);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  delete graph;
  count_handle("graphs", -1);
  return cudaSuccess;
}
