#pragma once

// The little of cuDNN's graph API that one convolution needs.

#include <cudnn.h>

#include <array>
#include <cstdint>
#include <gpuvitals/error.hpp>
#include <initializer_list>
#include <memory>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace gpuvitals::workload::detail::cudnn {

/// The status's name, and cuDNN's own account of it.
inline std::string describe(cudnnStatus_t status) {
  std::array<char, 512> account{};
  cudnnGetLastErrorString(account.data(), account.size() - 1);
  const std::string name = cudnnGetErrorString(status);
  return account[0] == '\0' ? name : name + " (" + account.data() + ")";
}

/// Throws `out_of_memory` or `error`, naming the call and its place.
inline void check(cudnnStatus_t status, const char* call,
                  std::source_location place = std::source_location::current()) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::string_view file = place.file_name();
  file.remove_prefix(file.rfind('/') + 1);
  const std::string text = std::string(call) + " failed at " + std::string(file) + ":" +
                           std::to_string(place.line()) + ": " + describe(status);
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) throw out_of_memory(text);
  throw error(text);
}

/// As "9.19.0".
inline std::string version() {
  const std::size_t number = cudnnGetVersion();
  return std::to_string(number / 10000) + "." + std::to_string(number / 100 % 100) + "." +
         std::to_string(number % 100);
}

using handle = std::unique_ptr<cudnnContext, decltype(&cudnnDestroy)>;

/// For the current device, and that stream of it.
inline handle make_handle(cudaStream_t stream) {
  // Such a cuDNN would abort the process at its first plan, for want of its own CUDA's cuBLASLt.
  if (const std::size_t theirs = cudnnGetCudartVersion() / 1000; theirs != CUDART_VERSION / 1000) {
    const std::string ours = std::to_string(CUDART_VERSION / 1000);
    throw error("cuDNN " + version() + " is built for CUDA " + std::to_string(theirs) +
                ", and this program for CUDA " + ours + ": install cuDNN 9 for CUDA " + ours +
                ", or put it first in LD_LIBRARY_PATH");
  }
  cudnnHandle_t made = nullptr;
  check(cudnnCreate(&made), "cudnnCreate");
  handle owned{made, cudnnDestroy};
  check(cudnnSetStream(made, stream), "cudnnSetStream");
  return owned;
}

/// Owns a backend descriptor.
class descriptor {
 public:
  using attribute = cudnnBackendAttributeName_t;
  using place = std::source_location;

  explicit descriptor(cudnnBackendDescriptorType_t type, place at = place::current()) {
    cudnnBackendDescriptor_t made = nullptr;
    check(cudnnBackendCreateDescriptor(type, &made), "cudnnBackendCreateDescriptor", at);
    owned_.reset(made);
  }

  [[nodiscard]] cudnnBackendDescriptor_t get() const { return owned_.get(); }

  template <class Value>
  void set(attribute name, cudnnBackendAttributeType_t type, std::span<const Value> values,
           place at = place::current()) {
    check(cudnnBackendSetAttribute(get(), name, type, std::ssize(values),
                                   static_cast<const void*>(values.data())),
          "cudnnBackendSetAttribute", at);
  }

  template <class Value>
  void set(attribute name, cudnnBackendAttributeType_t type, std::initializer_list<Value> values,
           place at = place::current()) {
    set(name, type, std::span{values.begin(), values.size()}, at);
  }

  void set(attribute name, std::initializer_list<std::int64_t> values,
           place at = place::current()) {
    set(name, CUDNN_TYPE_INT64, values, at);
  }

  void link(attribute name, const descriptor& other, place at = place::current()) {
    set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {other.get()}, at);
  }

  /// Returns how many values there are, which may be more than `room`.
  template <class Value>
  std::int64_t read(attribute name, cudnnBackendAttributeType_t type, std::int64_t room,
                    Value* values, place at = place::current()) const {
    std::int64_t count = 0;
    check(cudnnBackendGetAttribute(get(), name, type, room, &count, static_cast<void*>(values)),
          "cudnnBackendGetAttribute", at);
    return count;
  }

  void finalize(place at = place::current()) {
    check(cudnnBackendFinalize(get()), "cudnnBackendFinalize", at);
  }

 private:
  std::unique_ptr<std::remove_pointer_t<cudnnBackendDescriptor_t>,
                  decltype(&cudnnBackendDestroyDescriptor)>
      owned_{nullptr, cudnnBackendDestroyDescriptor};
};

}  // namespace gpuvitals::workload::detail::cudnn
