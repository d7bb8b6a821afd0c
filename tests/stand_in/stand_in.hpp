#pragma once

// How kernels and other libraries' replacements plug into the CUDA stand-in.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "faults.hpp"

namespace stand_in {

/// Device memory that a task touches.
struct buffer {
  const void* start;
  std::size_t size;
};

/// What a kernel does. `run` is called at some later wait, and can reach only these buffers, each
/// of which must lie inside one live allocation on the stream's device.
struct task {
  std::string name;
  std::vector<buffer> buffers;
  std::function<void()> run;
  std::optional<std::int64_t> nanoseconds{};  ///< what its record says, however long it ran
};

/// Called at each launch, with a pointer to each of the kernel's arguments. Copy what you need.
using kernel_body = std::function<task(void** arguments, dim3 grid, dim3 block)>;

/// Gives a body to the kernels whose demangled name contains `name`; the longest match wins.
/// Any other kernel takes a set time and computes nothing. Returns true, so that it can initialize
/// a static.
bool register_kernel(const std::string& name, kernel_body body);

/// Queues a task as a kernel. The stream must be of the current device.
cudaError_t launch(cudaStream_t stream, task work);

/// Stands for a library's own call of cudaMalloc or the like. It fails where this thread may not
/// make one because of a capture, which it then spoils.
cudaError_t make_unsafe_call();

/// For a running kernel: what `cudaGraphLaunch` and `cudaGraphSetConditional` do in device code.
void launch_from_device(cudaGraphExec_t graph);
void set_condition(bool goes_on);

/// Counts a handle in (+1) or out (-1). What is left at exit is a leak.
void count_handle(const char* kind, int change);

int current_device();

/// Runs `body` between CUPTI's two callbacks for the call, if they are enabled, and gives it a
/// correlation id. The thread has a context on `device`.
cudaError_t announce_call(const char* call, std::optional<int> device, const void* parameters,
                          const std::function<cudaError_t()>& body);

/// CUPTI's clock, in nanoseconds.
std::uint64_t cupti_time();

}  // namespace stand_in
