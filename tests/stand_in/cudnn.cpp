// The real cuDNN checks every descriptor and makes every plan, for a card described to it in JSON.
// Only the handle and the running of a plan are pretended.

#include <cudnn.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>

#include "cudnn_cards.hpp"
#include "cudnn_convolution.hpp"
#include "machine.hpp"

struct cudnnContext {
  int device;
  cudaStream_t stream;
};

namespace stand_in {
namespace {

#define REAL(call) reinterpret_cast<decltype(&(call))>(::dlsym(RTLD_NEXT, #call))
#define RETURN_IF_INJECTED(call, ...) \
  if (const int code = injected(#call, {__VA_ARGS__})) return static_cast<cudnnStatus_t>(code)

using attribute = cudnnBackendAttributeName_t;

/// What the program has told cuDNN of a descriptor.
struct shadow {
  cudnnBackendDescriptorType_t type;
  bool finalized = false, has_run = false;
  std::map<attribute, std::string> values{};
  std::map<attribute, std::vector<std::shared_ptr<shadow>>> links{};

  template <class Value = std::int64_t>
  [[nodiscard]] std::vector<Value> all(attribute name) const {
    if (!values.contains(name)) fail("cuDNN attribute " + std::to_string(name) + " was never set");
    const std::string& bytes = values.at(name);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): some values are pointers
    std::vector<Value> found(bytes.size() / sizeof(Value));
    std::memcpy(static_cast<void*>(found.data()), bytes.data(), bytes.size());
    return found;
  }

  template <class Value = std::int64_t>
  [[nodiscard]] Value one(attribute name) const {
    return all<Value>(name).at(0);
  }

  const shadow& operator[](attribute name) const { return *links.at(name).at(0); }

  [[nodiscard]] bool is_virtual() const {
    return values.contains(CUDNN_ATTR_TENSOR_IS_VIRTUAL) &&
           one<char>(CUDNN_ATTR_TENSOR_IS_VIRTUAL) != 0;
  }
};

// The workload calls cuDNN from one thread.
auto& shadows = *new std::map<cudnnBackendDescriptor_t, std::shared_ptr<shadow>>;

const std::shared_ptr<shadow>& shadow_of(cudnnBackendDescriptor_t descriptor) {
  if (!shadows.contains(descriptor)) fail("not a live cuDNN descriptor");
  return shadows.at(descriptor);
}

std::size_t size_of(cudnnBackendAttributeType_t type) {
  if (type == CUDNN_TYPE_BOOLEAN) return 1;
  return type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR ? 8 : 4;
}

cudnnBackendDescriptor_t pretended_card() {
  static auto* const card = [] {
    const std::string json = card_as_json();
    cudnnBackendDescriptor_t made = nullptr;
    REAL(cudnnBackendCreateDescriptor)(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &made);
    REAL(cudnnBackendSetAttribute)(made, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                   std::ssize(json), json.data());
    if (REAL(cudnnBackendFinalize)(made) != 0) fail("this cuDNN refuses the pretended card");
    return made;
  }();
  return card;
}

strided_tensor bind(const shadow& tensor, const shadow& pack) {
  if (tensor.is_virtual()) fail("a virtual tensor is a graph's input or result");
  const auto ids = pack.all(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto id = std::ranges::find(ids, tensor.one(CUDNN_ATTR_TENSOR_UNIQUE_ID));
  if (id == ids.end()) fail("a variant pack lacks one of the plan's tensors");
  float* const start = pack.all<float*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
                           .at(static_cast<std::size_t>(id - ids.begin()));
  if (reinterpret_cast<std::intptr_t>(start) % tensor.one(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) != 0) {
    fail("a tensor is less aligned than its descriptor promised");
  }
  if (tensor.one<int>(CUDNN_ATTR_TENSOR_DATA_TYPE) != CUDNN_DATA_FLOAT) fail("only FP32 is known");
  return {tensor.all(CUDNN_ATTR_TENSOR_DIMENSIONS), tensor.all(CUDNN_ATTR_TENSOR_STRIDES), start};
}

#define NAMES(pass, x, w, y)                                                                      \
  std::array {                                                                                    \
    CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##x, CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##w, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##y,                                            \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_ALPHA,                                          \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_BETA,                                           \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_CONV_DESC                                       \
  }

/// `result` is the tensor that it must read, and becomes the one that it writes.
described_pointwise describe_next(const shadow& operation, const shadow*& result,
                                  const shadow& pack) {
  if (operation.type != CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR ||
      &operation[CUDNN_ATTR_OPERATION_POINTWISE_XDESC] != result || !result->is_virtual()) {
    fail("only a chain of pointwise operations over virtual tensors can follow a convolution");
  }
  result = &operation[CUDNN_ATTR_OPERATION_POINTWISE_YDESC];
  const shadow& settings = operation[CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR];
  if (!operation.values.empty() || settings.values.size() != 2 ||
      settings.one<int>(CUDNN_ATTR_POINTWISE_MATH_PREC) != CUDNN_DATA_FLOAT) {
    fail("a pointwise operation is scaled, clipped or not in FP32");
  }
  const int mode = settings.one<int>(CUDNN_ATTR_POINTWISE_MODE);
  if (mode == CUDNN_POINTWISE_RELU_FWD) return {};
  if (mode != CUDNN_POINTWISE_ADD) fail("only sums and ReLU are known");
  return {bind(operation[CUDNN_ATTR_OPERATION_POINTWISE_BDESC], pack)};
}

described_convolution describe(const shadow& graph, const shadow& pack) {
  using enum described_convolution::role;
  const std::span operations{graph.links.at(CUDNN_ATTR_OPERATIONGRAPH_OPS)};
  const shadow& operation = *operations.front();
  const auto computed =
      operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR         ? output
      : operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR ? input
                                                                                       : filter;
  const auto [x, w, y, alpha, beta, settings_name] = std::array{
      NAMES(BWD_DATA, DX, W, DY), NAMES(BWD_FILTER, X, DW, DY), NAMES(FORWARD, X, W, Y)}[computed];
  const shadow& settings = operation[settings_name];
  const shadow* result = &operation[y];
  std::vector<described_pointwise> afterwards;
  for (const auto& next : operations.subspan(1)) {
    if (computed != output) fail("only a forward pass can be fused");
    afterwards.push_back(describe_next(*next, result, pack));
  }
  described_convolution job{
      {bind(operation[x], pack), bind(operation[w], pack), bind(*result, pack)},
      computed,
      operation.one<float>(alpha),
      operation.one<float>(beta),
      settings.all(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
      settings.one<int>(CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CONVOLUTION,
      std::move(afterwards)};
  const std::vector<std::int64_t> ones{1, 1};
  if (settings.all(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES) != ones ||
      settings.all(CUDNN_ATTR_CONVOLUTION_DILATIONS) != ones ||
      job.tensors[input].size[1] != job.tensors[filter].size[1]) {
    fail("a convolution is strided, dilated or grouped");
  }
  return job;
}

bool is_refused_by_quirk(const shadow& graph) {
  const auto& operations = graph.links.at(CUDNN_ATTR_OPERATIONGRAPH_OPS);
  if (operations.size() > 1) return quirk("no-fusion");
  const shadow& only = *operations.front();
  return only.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR &&
         quirk("no-nhwc") &&
         only[CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY].all(CUDNN_ATTR_TENSOR_STRIDES)[1] == 1;
}

bool overlap(buffer a, buffer b) {
  const auto ends_after = [](buffer one, const void* place) {
    return one.size > 0 && static_cast<const char*>(one.start) + one.size > place;
  };
  return ends_after(a, b.start) && ends_after(b, a.start);
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

std::size_t cudnnGetCudartVersion() {
  return quirk("cudnn-for-cuda-11") ? 11080 : REAL(cudnnGetCudartVersion)();
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* made) {
  RETURN_IF_INJECTED(cudnnCreate, CUDNN_STATUS_NOT_INITIALIZED,
                     CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
  *made = new cudnnContext{current_device(), nullptr};
  count_handle("cuDNN handles", +1);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  count_handle("cuDNN handles", -1);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  RETURN_IF_INJECTED(cudnnSetStream, CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH);
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t* made) {
  RETURN_IF_INJECTED(cudnnBackendCreateDescriptor,
                     CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED);
  const cudnnStatus_t status = REAL(cudnnBackendCreateDescriptor)(type, made);
  if (status != CUDNN_STATUS_SUCCESS) return status;
  shadows[*made] = std::make_shared<shadow>(shadow{type});
  count_handle("cuDNN descriptors", +1);
  return status;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  if (shadows.erase(descriptor) == 0) fail("a cuDNN descriptor is destroyed twice");
  count_handle("cuDNN descriptors", -1);
  return REAL(cudnnBackendDestroyDescriptor)(descriptor);
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, attribute name,
                                       cudnnBackendAttributeType_t type, std::int64_t count,
                                       const void* values) {
  RETURN_IF_INJECTED(cudnnBackendSetAttribute, CUDNN_STATUS_BAD_PARAM);
  shadow& kept = *shadow_of(descriptor);
  if (type == CUDNN_TYPE_HANDLE) {
    kept.values[name].assign(static_cast<const char*>(values), sizeof(cudnnHandle_t));
    return CUDNN_STATUS_SUCCESS;
  }
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    kept.links[name].clear();
    for (auto* other : std::span{static_cast<const cudnnBackendDescriptor_t*>(values),
                                 static_cast<std::size_t>(count)}) {
      kept.links[name].push_back(shadow_of(other));
    }
  } else {
    kept.values[name].assign(static_cast<const char*>(values),
                             static_cast<std::size_t>(count) * size_of(type));
  }
  return REAL(cudnnBackendSetAttribute)(descriptor, name, type, count, values);
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, attribute name,
                                       cudnnBackendAttributeType_t type, std::int64_t room,
                                       std::int64_t* count, void* values) {
  RETURN_IF_INJECTED(cudnnBackendGetAttribute, CUDNN_STATUS_BAD_PARAM);
  if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
    // Each configuration is for the graph that the heuristics were asked about.
    for (auto* filled : std::span{static_cast<cudnnBackendDescriptor_t*>(values),
                                  static_cast<std::size_t>(room)}) {
      shadow_of(filled)->links = shadow_of(descriptor)->links;
    }
  }
  return REAL(cudnnBackendGetAttribute)(descriptor, name, type, room, count, values);
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  RETURN_IF_INJECTED(cudnnBackendFinalize, CUDNN_STATUS_INTERNAL_ERROR, CUDNN_STATUS_NOT_SUPPORTED);
  shadow& kept = *shadow_of(descriptor);
  if (kept.type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR) {
    if (is_refused_by_quirk(kept[CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH]))
      return CUDNN_STATUS_NOT_SUPPORTED;
    auto* const card = pretended_card();
    REAL(cudnnBackendSetAttribute)(descriptor, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
                                   CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                   static_cast<const void*>(&card));
  }
  const cudnnStatus_t status = REAL(cudnnBackendFinalize)(descriptor);
  kept.finalized = status == CUDNN_STATUS_SUCCESS;
  return status;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t variant_pack) {
  RETURN_IF_INJECTED(cudnnBackendExecute, CUDNN_STATUS_EXECUTION_FAILED, CUDNN_STATUS_BAD_PARAM);
  const shadow& pack = *shadow_of(variant_pack);
  if (!pack.finalized || !shadow_of(plan)->finalized) return CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED;
  const shadow& graph = (*shadow_of(
      plan))[CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG][CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH];
  if (graph.one<cudnnHandle_t>(CUDNN_ATTR_OPERATIONGRAPH_HANDLE) != handle ||
      handle->device != current_device()) {
    fail("a cuDNN plan is run on another device than it was made for");
  }
  // cudnn-frontend warms a plan up outside any strict capture, so its first run may allocate.
  if (!std::exchange(shadow_of(plan)->has_run, true) && make_unsafe_call() != cudaSuccess) {
    return CUDNN_STATUS_EXECUTION_FAILED_CUDART;
  }
  const described_convolution job = describe(graph, pack);

  std::int64_t needed = 0, count = 0;
  REAL(cudnnBackendGetAttribute)(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                                 1, &count, &needed);
  void* const workspace = pack.one<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
  const auto size = static_cast<std::size_t>(needed);
  // A real algorithm leaves its workspace in any state.
  task work{"a cuDNN convolution", {{workspace, size}}, [=] {
              if (size > 0) std::memset(workspace, 0xFF, size);
              job.run();
            }};
  std::vector<strided_tensor> tensors(job.tensors.begin(), job.tensors.end());
  for (const described_pointwise& next : job.afterwards) {
    if (next.operand) tensors.push_back(*next.operand);
  }
  if (pack.all(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS).size() != tensors.size()) {
    fail("a variant pack has a tensor that the plan lacks");
  }
  for (const strided_tensor& tensor : tensors) {
    for (const buffer other : work.buffers) {
      if (overlap(tensor.extent(), other)) fail("a convolution's buffers overlap");
    }
    work.buffers.push_back(tensor.extent());
  }
  return launch(handle->stream, std::move(work)) == cudaSuccess ? CUDNN_STATUS_SUCCESS
                                                                : CUDNN_STATUS_EXECUTION_FAILED;
}
