#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <gpuvitals/error.hpp>
#include <optional>
#include <string>
#include <vector>

#include "../convolution.hpp"
#include "cudnn.hpp"

namespace gpuvitals::workload::detail {

using cudnn::descriptor;

inline constexpr std::int64_t input_id = 1;
inline constexpr std::int64_t filter_id = 2;
inline constexpr std::int64_t output_id = 3;
inline constexpr std::int64_t bias_id = 4;
// These two never reach memory.
inline constexpr std::int64_t convolved_id = 5;
inline constexpr std::int64_t biased_id = 6;

/// cuDNN names the same six things differently for each pass.
struct operation_names {
  cudnnBackendDescriptorType_t type;
  descriptor::attribute alpha, beta, settings, input, filter, output;
};

inline operation_names names_for(pass computes) {
  if (computes == pass::forward || computes == pass::fused) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y};
  }
  if (computes == pass::data_gradient) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY};
  }
  return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY};
}

inline descriptor dense_tensor(std::int64_t id, std::array<std::int64_t, 4> size,
                               bool channels_last) {
  const auto [n, c, h, w] = size;
  descriptor tensor{CUDNN_BACKEND_TENSOR_DESCRIPTOR};
  tensor.set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_FLOAT});
  tensor.set(CUDNN_ATTR_TENSOR_DIMENSIONS, {n, c, h, w});
  if (channels_last) {
    tensor.set(CUDNN_ATTR_TENSOR_STRIDES, {h * w * c, 1, w * c, c});
  } else {
    tensor.set(CUDNN_ATTR_TENSOR_STRIDES, {c * h * w, h * w, w, 1});
  }
  if (id == convolved_id || id == biased_id) {
    tensor.set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, {true});
  }
  tensor.set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id});
  tensor.set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {16});
  tensor.finalize();
  return tensor;
}

inline descriptor padded_correlation() {
  descriptor settings{CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR};
  settings.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_FLOAT});
  settings.set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
               {CUDNN_CROSS_CORRELATION});
  settings.set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2});
  settings.set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {1, 1});
  settings.set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {1, 1});
  settings.set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1});
  settings.set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {1, 1});
  settings.finalize();
  return settings;
}

inline descriptor pointwise(cudnnPointwiseMode_t mode) {
  descriptor settings{CUDNN_BACKEND_POINTWISE_DESCRIPTOR};
  settings.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, {mode});
  settings.set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_FLOAT});
  settings.finalize();
  return settings;
}

/// Whether the algorithm rounds its inputs to half precision.
inline bool converts_down(const descriptor& configuration) {
  const descriptor engine{CUDNN_BACKEND_ENGINE_DESCRIPTOR};
  cudnnBackendDescriptor_t to_fill = engine.get();
  configuration.read(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &to_fill);
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  notes.fill(CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, std::ssize(notes),
              notes.data());
  return std::ranges::count(notes, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) > 0;
}

/// cuDNN's choice of algorithm for one pass of one shape, in FP32 with TF32 allowed.
class convolution_plan {
 public:
  /// Algorithms that ask for more are passed over, so that the net fits on a small card.
  static constexpr std::size_t most_workspace = std::size_t{1} << 30U;

  convolution_plan(cudnnHandle_t handle, pass computes, const convolution_shape& shape)
      : handle_(handle), shape_(shape) {
    graph_.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, {handle_});
    if (computes == pass::fused) {
      describe_fusion();
      // Not the fallback list: its algorithms are chosen to work, and not to be fast.
      if (accepted(graph_)) choose(CUDNN_HEUR_MODE_A);
      return;
    }
    graph_.link(CUDNN_ATTR_OPERATIONGRAPH_OPS, convolve_into(computes, like_output(output_id)));
    graph_.finalize();
    if (!choose(CUDNN_HEUR_MODE_A)) choose(CUDNN_HEUR_MODE_FALLBACK);
  }

  /// Whether cuDNN has an algorithm. Without one, asking for the workspace or running throws.
  [[nodiscard]] bool exists() const { return plan_.has_value(); }

  [[nodiscard]] std::size_t workspace_size() const {
    if (!plan_) refuse();
    return workspace_size_;
  }

  /// Why a preferred algorithm failed, other than by not supporting the shape. Usually empty.
  [[nodiscard]] const std::string& setback() const { return setback_; }

  /// Queues the pass on the handle's stream.
  void execute(const convolution& job, void* workspace) const {
    if (!plan_) refuse();
    descriptor buffers{CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR};
    const std::array ids{input_id, filter_id, output_id, bias_id};
    const std::array<void*, 4> tensors{job.input, job.filter, job.output, job.bias};
    const std::size_t used = job.computes == pass::fused ? 4 : 3;
    buffers.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, std::span{ids}.first(used));
    buffers.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                std::span{tensors}.first(used));
    buffers.set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, {workspace});
    buffers.finalize();
    cudnn::check(cudnnBackendExecute(handle_, plan_->get(), buffers.get()), "cudnnBackendExecute");
  }

 private:
  [[noreturn]] void refuse() const {
    throw error("cuDNN " + cudnn::version() + " has no algorithm on this GPU for " +
                std::to_string(shape_.filters) + " filters over " + std::to_string(shape_.batch) +
                "x" + std::to_string(shape_.channels) + "x" + std::to_string(shape_.height) + "x" +
                std::to_string(shape_.width) + (setback_.empty() ? "" : ": " + setback_));
  }

  descriptor& keep(descriptor part) { return parts_.emplace_back(std::move(part)); }

  const descriptor& tensor(std::int64_t id, std::array<std::int64_t, 4> size) {
    return keep(dense_tensor(id, size, shape_.channels_last));
  }

  const descriptor& like_output(std::int64_t id) {
    return tensor(id, {shape_.batch, shape_.filters, shape_.height, shape_.width});
  }

  const descriptor& convolve_into(pass computes, const descriptor& output) {
    const operation_names names = names_for(computes);
    constexpr int side = convolution_shape::side;
    descriptor& operation = keep(descriptor{names.type});
    operation.link(names.input,
                   tensor(input_id, {shape_.batch, shape_.channels, shape_.height, shape_.width}));
    operation.link(names.filter, tensor(filter_id, {shape_.filters, shape_.channels, side, side}));
    operation.link(names.output, output);
    operation.link(names.settings, keep(padded_correlation()));
    operation.set(names.alpha, CUDNN_TYPE_FLOAT, {1.0F});
    operation.set(names.beta, CUDNN_TYPE_FLOAT, {0.0F});
    operation.finalize();
    return operation;
  }

  const descriptor& apply(cudnnPointwiseMode_t mode, const descriptor& input,
                          const descriptor* operand, const descriptor& output) {
    descriptor& operation = keep(descriptor{CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR});
    operation.link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, keep(pointwise(mode)));
    operation.link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, input);
    if (operand != nullptr) operation.link(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *operand);
    operation.link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, output);
    operation.finalize();
    return operation;
  }

  void describe_fusion() {
    const descriptor& convolved = like_output(convolved_id);
    const descriptor& bias = tensor(bias_id, {1, shape_.filters, 1, 1});
    const descriptor& biased = like_output(biased_id);
    graph_.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
               {convolve_into(pass::fused, convolved).get(),
                apply(CUDNN_POINTWISE_ADD, convolved, &bias, biased).get(),
                apply(CUDNN_POINTWISE_RELU_FWD, biased, nullptr, like_output(output_id)).get()});
  }

  bool choose(cudnnBackendHeurMode_t mode) {
    descriptor heuristics{CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR};
    heuristics.link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph_);
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, {mode});
    if (!accepted(heuristics)) return false;

    const auto results = [&](std::int64_t room, cudnnBackendDescriptor_t* to_fill) {
      return heuristics.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, room,
                             to_fill);
    };
    const std::int64_t offered = results(0, nullptr);
    if (offered == 0) return false;
    std::vector<descriptor> best_first;
    std::vector<cudnnBackendDescriptor_t> to_fill;
    while (std::ssize(to_fill) < offered) {
      to_fill.push_back(best_first.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get());
    }
    const auto filled =
        static_cast<std::size_t>(std::min(offered, results(offered, to_fill.data())));

    for (std::size_t i = 0; i < filled; ++i) {
      if (converts_down(best_first[i]) || !build(best_first[i])) continue;
      configuration_ = std::move(best_first[i]);
      return true;
    }
    return false;
  }

  bool build(const cudnn::descriptor& configuration) {
    descriptor plan{CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR};
    // Plans needed a handle until cuDNN learned to make them without a device.
    if (cudnnGetVersion() < 90800) {
      plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, {handle_});
    }
    plan.link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
    if (!accepted(plan)) return false;
    std::int64_t workspace = 0;
    plan.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &workspace);
    if (static_cast<std::size_t>(workspace) > most_workspace) return false;
    workspace_size_ = static_cast<std::size_t>(workspace);
    plan_ = std::move(plan);
    return true;
  }

  bool accepted(const cudnn::descriptor& candidate) {
    const cudnnStatus_t status = cudnnBackendFinalize(candidate.get());
    if (status == CUDNN_STATUS_SUCCESS) return true;
    // Describing it also clears cuDNN's last error, which would else be blamed on a later call.
    const std::string reason = cudnn::describe(status);
    if (CUDNN_STATUS_CATEGORY(status) != CUDNN_STATUS_NOT_SUPPORTED) {
      setback_ = "cudnnBackendFinalize failed: " + reason;
    }
    return false;
  }

  cudnnHandle_t handle_;
  convolution_shape shape_;
  std::deque<cudnn::descriptor> parts_;  // what the plan was made from, kept as long as it
  cudnn::descriptor graph_{CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR};
  std::optional<cudnn::descriptor> configuration_, plan_;
  std::size_t workspace_size_ = 0;
  std::string setback_;
};

}  // namespace gpuvitals::workload::detail
