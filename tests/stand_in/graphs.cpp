// Stream capture, and the graphs that it makes.

#include "streams.hpp"

using namespace stand_in;

namespace {
thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

cudaError_t begin_capture(CUstream_st& stream, cudaGraph_t into, cudaStreamCaptureMode mode) {
  if (stream.is_default || stream.capture) return cudaErrorStreamCaptureUnsupported;
  stream.owns_capture = into == nullptr;
  stream.capture = stream.owns_capture ? new CUgraph_st : into;
  stream.capture_mode = mode;
  stream.capturing_thread = std::this_thread::get_id();
  return cudaSuccess;
}

}  // namespace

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
  const auto begin = [&] { return begin_capture(resolve(handle), nullptr, mode); };
  const cudaStreamBeginCapture_v10000_params parameters{handle, mode};
  return api_in_context("cudaStreamBeginCapture", {cudaErrorInvalidValue}, begin, &parameters);
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) {
  return api_in_context("cudaGraphCreate", {cudaErrorInvalidValue}, [&] {
    *graph = new CUgraph_st;
    count_handle("graphs", +1);
    return cudaSuccess;
  });
}

#if CUDART_VERSION >= 12040
cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t handle, cudaGraph_t graph,
                                          const cudaGraphNode_t* after,
                                          const cudaGraphEdgeData* edges, std::size_t count,
                                          cudaStreamCaptureMode mode) {
  const auto begin = [&] { return begin_capture(resolve(handle), graph, mode); };
  const cudaStreamBeginCaptureToGraph_v12030_params parameters{handle, graph, after,
                                                               edges,  count, mode};
  return api_in_context("cudaStreamBeginCaptureToGraph", {cudaErrorInvalidValue}, begin,
                        &parameters);
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* made,
                                             cudaGraph_t /*graph*/, unsigned first_value,
                                             unsigned /*flags*/) {
  if (first_value == 0) fail("a loop that never runs is not supported");
  *made = 1;
  return cudaSuccess;
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t* /*made*/, cudaGraph_t graph,
                             const cudaGraphNode_t* /*after*/,
#if CUDART_VERSION >= 13000
                             const cudaGraphEdgeData* /*edges*/,
#endif
                             std::size_t /*count*/, cudaGraphNodeParams* node) {
  return api_in_context("cudaGraphAddNode", {cudaErrorInvalidValue}, [&] {
    if (node->type != cudaGraphNodeTypeConditional ||
        node->conditional.type != cudaGraphCondTypeWhile) {
      fail("only WHILE nodes can be added");
    }
    graph->operations.push_back({.work = {"a loop", {}, {}},
                                 .kind = CUPTI_ACTIVITY_KIND_INVALID,
                                 .loop_body = std::make_shared<CUgraph_st>()});
    node->conditional.phGraph_out =
        &forever<std::list<cudaGraph_t>>().emplace_back(graph->operations.back().loop_body.get());
    return cudaSuccess;
  });
}
#endif

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  const auto end = [&] {
    const CUstream_st& stream = resolve(handle);
    if (!stream.capture) return cudaErrorIllegalState;
    if (stream.capture_mode != cudaStreamCaptureModeRelaxed &&
        stream.capturing_thread != std::this_thread::get_id()) {
      return cudaErrorStreamCaptureWrongThread;
    }
    CUgraph_st* const captured = std::exchange(handle->capture, nullptr);
    if (std::exchange(handle->capture_spoilt, false)) {
      if (handle->owns_capture) delete captured;
      *graph = nullptr;
      return cudaErrorStreamCaptureInvalidated;
    }
    *graph = captured;
    if (handle->owns_capture) count_handle("graphs", +1);
    return cudaSuccess;
  };
  const cudaStreamEndCapture_v10000_params parameters{handle, graph};
  return api_in_context("cudaStreamEndCapture", {cudaErrorInvalidValue}, end, &parameters);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* made, cudaGraph_t graph,
                                 unsigned long long flags) {
  const cudaGraphInstantiate_v12000_params parameters{made, graph, flags};
  const auto instantiate = [&] {
    static std::uint32_t last_id = 0;
    *made = new CUgraphExec_st{*graph};
    (*made)->id = ++last_id;
    (*made)->made_in_session = cupti_session();
    (*made)->for_device = (flags & cudaGraphInstantiateFlagDeviceLaunch) != 0;
    count_handle("graphs", +1);
    return cudaSuccess;
  };
  return api_in_context("cudaGraphInstantiate", {cudaErrorInvalidValue}, instantiate, &parameters);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* made, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(made, graph, flags);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graph, cudaStream_t /*stream*/) {
  return api_in_context("cudaGraphUpload", {cudaErrorInvalidValue}, [&] {
    graph->uploaded = true;
    return cudaSuccess;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  const cudaGraphLaunch_v10000_params parameters{graph, stream};
  const auto launch = [&] {
    // CUPTI's release notes do not say how the ids of later subscriptions are wrong. Here they
    // stay at the graph's first launch.
    if (graph->correlation == 0 || cupti_session() <= 1) graph->correlation = current_correlation();
    std::uint64_t node = 0;
    for (operation next : graph->operations) {
      next.graph = graph->id;
      next.node = ++node;
      next.correlation = graph->correlation;
      next.each_turn_traced = graph->made_in_session == cupti_session();
      if (const cudaError_t status = enqueue(stream, next)) return status;
    }
    return cudaSuccess;
  };
  return api_in_context("cudaGraphLaunch", {cudaErrorInvalidValue}, launch, &parameters);
}

#if CUDART_VERSION >= 12040
CUptiResult cuptiGetGraphExecId(CUgraphExec graph, std::uint32_t* id) {
  if (graph == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  *id = graph->id;
  return CUPTI_SUCCESS;
}
#endif

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  count_handle("graphs", -1);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  const auto destroy = [&] {
    delete graph;
    count_handle("graphs", -1);
    return cudaSuccess;
  };
  const cudaGraphExecDestroy_v10000_params parameters{graph};
  return api_in_context("cudaGraphExecDestroy", {cudaErrorInvalidValue}, destroy, &parameters);
}
