// Copies, memsets and prefetches.

#include <cstring>
#include <memory>

#include "runtime.hpp"

namespace stand_in {

cudaError_t copy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind,
                 cudaStream_t stream, bool wait) {
  if (size == 0) return cudaSuccess;
  memory_block* const target = block_around({to, size}, "a copy");
  memory_block* const source = block_around({from, size}, "a copy");
  // Managed memory is on whichever side the caller says.
  const auto on_device = [&](const memory_block* block, int side) {
    return block != nullptr && (block->managed ? (kind & side) != 0 : block->device != pinned);
  };
  const bool to_device = on_device(target, cudaMemcpyHostToDevice);
  const bool from_device = on_device(source, cudaMemcpyDeviceToHost);
  if (kind != cudaMemcpyDefault && kind != (from_device ? 2 : 0) + (to_device ? 1 : 0)) {
    fail("a copy's direction does not match its pointers");
  }

  // Pageable memory is read before the call returns; pinned memory must stay as it is until then.
  const bool check_source = !from_device && !is_captured(stream);
  const auto* bytes = static_cast<const char*>(from);
  const auto as_queued = std::make_shared<std::string>(bytes, check_source ? size : 0);
  const int writes_before = source == nullptr ? 0 : source->copies_into;
  const auto move = [=] {
    block_around({to, size}, "a copy");
    block_around({from, size}, "a copy");
    if (check_source && source != nullptr && source->copies_into == writes_before &&
        std::memcmp(from, as_queued->data(), size) != 0) {
      fail("a pinned buffer was changed before its copy had run");
    }
    std::memmove(to, check_source && source == nullptr ? as_queued->data() : from, size);
    if (target != nullptr) ++target->copies_into;
  };

  operation next{.work = {"a copy", {}, move},
                 .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                 .bytes = size,
                 .direction = !from_device ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                              : to_device  ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD
                                           : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
                 .pageable = target == nullptr || source == nullptr};
  if (to_device) next.work.buffers.push_back({to, size});
  if (from_device) next.work.buffers.push_back({from, size});
  if (const cudaError_t status = enqueue(stream, std::move(next))) return status;
  // Even cudaMemcpy may return early from pageable memory, or between two device buffers.
  const bool blocks = target == nullptr || (wait && (!to_device || (source && !from_device)));
  return blocks ? finish_stream(stream) : cudaSuccess;
}

namespace {

cudaError_t fill(void* start, int value, std::size_t size, cudaStream_t stream) {
  return enqueue(stream,
                 {.work = {"a memset", {{start, size}}, [=] { std::memset(start, value, size); }},
                  .kind = CUPTI_ACTIVITY_KIND_MEMSET,
                  .bytes = size});
}

cudaError_t prefetch(buffer range, bool to_device, cudaStream_t stream, const void* parameters) {
  const auto queue = [&] {
    const memory_block* found = block_around(range, "a prefetch");
    if (found == nullptr || !found->managed) return cudaErrorInvalidValue;
    constexpr std::size_t bytes_a_microsecond = 50'000;
    const auto move = [=] { ::usleep(static_cast<unsigned>(range.size / bytes_a_microsecond)); };
    return enqueue(stream, {.work = {"a prefetch", {}, move},
                            .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                            .bytes = range.size,
                            .direction = to_device ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                                                   : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH});
  };
  return api_in_context("cudaMemPrefetchAsync", {cudaErrorInvalidValue}, queue, parameters);
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void* start, std::size_t size, cudaMemLocation place,
                                 unsigned flags, cudaStream_t stream) {
  const cudaMemPrefetchAsync_v12020_params parameters{start, size, place, flags, stream};
  return prefetch({start, size}, place.type == cudaMemLocationTypeDevice, stream, &parameters);
}
#else
cudaError_t cudaMemPrefetchAsync(const void* start, std::size_t size, int device,
                                 cudaStream_t stream) {
  const cudaMemPrefetchAsync_v8000_params parameters{start, size, device, stream};
  return prefetch({start, size}, device != cudaCpuDeviceId, stream, &parameters);
}
#endif

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind) {
  const auto queue = [&] {
    const cuMemcpy_params parameters{reinterpret_cast<CUdeviceptr>(to),
                                     reinterpret_cast<CUdeviceptr>(from), size};
    return in_driver("cuMemcpy", &parameters,
                     [&] { return copy(to, from, size, kind, nullptr, true); });
  };
  const cudaMemcpy_v3020_params parameters{to, from, size, kind};
  return api_in_context("cudaMemcpy", {cudaErrorInvalidValue}, queue, &parameters);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const auto queue = [&] { return copy(to, from, size, kind, stream, false); };
  const cudaMemcpyAsync_v3020_params parameters{to, from, size, kind, stream};
  return api_in_context("cudaMemcpyAsync", {cudaErrorInvalidValue}, queue, &parameters);
}

cudaError_t cudaMemset(void* start, int value, std::size_t size) {
  const auto queue = [&] { return fill(start, value, size, nullptr); };
  const cudaMemset_v3020_params parameters{start, value, size};
  return api_in_context("cudaMemset", {cudaErrorInvalidValue}, queue, &parameters);
}

cudaError_t cudaMemsetAsync(void* start, int value, std::size_t size, cudaStream_t stream) {
  const auto queue = [&] { return fill(start, value, size, stream); };
  const cudaMemsetAsync_v3020_params parameters{start, value, size, stream};
  return api_in_context("cudaMemsetAsync", {cudaErrorInvalidValue}, queue, &parameters);
}
