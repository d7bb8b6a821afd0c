#pragma once

// What the parts of the CUDA stand-in share. One lock guards all of it.

#include <cupti.h>

#include <memory>
#include <mutex>
#include <optional>

#include "machine.hpp"
#include "stand_in.hpp"

namespace stand_in {

/// Objects that outlive the program's own statics.
template <class Kept>
Kept& forever() {
  static Kept& kept = *new Kept;
  return kept;
}

// devices.cpp

/// Runs one runtime call: takes the lock, injects errors and keeps the last one.
cudaError_t api(const char* call, std::initializer_list<int> documented,
                const std::function<cudaError_t()>& body);
/// The same, for a call that CUPTI's subscriber may hear of, and is then shown the `parameters`.
cudaError_t api(const char* call, std::initializer_list<int> documented,
                const std::function<cudaError_t()>& body, const void* parameters);
/// The same again, for a call that creates the current device's context if there is none.
cudaError_t api_in_context(const char* call, std::initializer_list<int> documented,
                           const std::function<cudaError_t()>& body,
                           const void* parameters = nullptr);
/// The driver's call that a runtime's goes on to.
cudaError_t in_driver(const char* call, const void* parameters,
                      const std::function<cudaError_t()>& body);
int card_of(int device);
cudaUUID_t uuid_of(int device);
claim& claim_on(int device);
bool has_context(int device);

// foreign.cpp

/// Ours link CUPTI, and only they must have freed everything at their end.
bool is_our_program();
/// Loads the library of CUDA_INJECTION64_PATH, as the driver does when it initializes.
void load_injection();

// copies.cpp

cudaError_t copy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind,
                 cudaStream_t stream, bool wait);

// memory.cpp

/// Ends the program unless `range` is inside a live allocation, on `device` if one is given.
void require_device_memory(buffer range, std::optional<int> device, const std::string& user);
/// Lets the host touch a range of device memory, or stops it again.
void set_reachable(buffer range, bool reachable);
/// Memory on the current device that no call has allocated, and none frees.
void* map_variable(std::size_t size);

struct memory_block {
  std::size_t size;
  int device;                 ///< or `pinned`
  std::vector<bool> touched;  ///< by page
  bool freed = false, managed = false, of_graph = false;
  int copies_into = 0;
};
inline constexpr int pinned = -1;

/// The block that holds all of `range`, or null for pageable memory.
memory_block* block_around(buffer range, const std::string& user);

// streams.cpp

struct activity;

/// A task, with what CUPTI says of it.
struct operation {
  task work;
  CUpti_ActivityKind kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  std::size_t bytes = 0;
  CUpti_ActivityMemcpyKind direction = CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN;
  bool pageable = false;
  dim3 grid{}, block{};
  std::uint32_t correlation = 0;
  std::uint32_t graph = 0;
  std::uint64_t node = 0;
  std::shared_ptr<activity> record{};
  std::shared_ptr<CUgraph_st> loop_body{};  ///< makes this a WHILE node
  bool each_turn_traced = true;
};

cudaError_t enqueue(cudaStream_t stream, operation next);
bool is_captured(cudaStream_t stream);
cudaError_t finish_stream(cudaStream_t stream);
void finish_device(int device);

// graphs.cpp

/// An error, which also spoils the capture, if a capture forbids this thread to wait or allocate.
cudaError_t refuse_during_capture();

// cupti.cpp

CUcontext context_of(int device);
std::uint32_t current_correlation();
/// Counts subscriptions from 1; 0 while there is none.
int cupti_session();

// activity.cpp

void begin_record(operation& work, int device, std::uint32_t stream);
void finish_record(const operation& done, int device, std::uint32_t stream, std::uint64_t start,
                   std::uint64_t end);

}  // namespace stand_in
