// Device memory, which the host cannot touch, and pinned memory.

#include <cstring>

#include "streams.hpp"

namespace stand_in {
namespace {

// Addresses are never reused, so that a use after free is known as one.
using block_map = std::map<const char*, memory_block>;

std::size_t page_size() { return static_cast<std::size_t>(::getpagesize()); }
std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }
std::size_t charge_for(std::size_t size) { return round_up(size, 2 * mebibyte); }

char* page_of(const void* address) {
  auto* byte = static_cast<char*>(const_cast<void*>(address));
  return byte - reinterpret_cast<std::uintptr_t>(address) % page_size();
}

block_map::value_type* block_at(const void* address) {
  auto& blocks = forever<block_map>();
  auto after = blocks.upper_bound(static_cast<const char*>(address));
  if (after == blocks.begin()) return nullptr;
  --after;
  return address < after->first + after->second.size ? &*after : nullptr;
}

cudaError_t map_block(void** start, std::size_t size, int device) {
  *start = nullptr;
  if (size == 0) return cudaSuccess;
  if (size > card_capacity || (device != pinned && !claim_on(device).take(charge_for(size)))) {
    return cudaErrorMemoryAllocation;
  }
  // The block ends at a page that is never opened. Shared pages do not count as the host's own.
  const std::size_t mapped = round_up(size, page_size());
  void* pages = ::mmap(nullptr, mapped + page_size(), PROT_NONE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) fail("cannot map memory");
  char* first = static_cast<char*>(pages) + mapped - round_up(size, 256);
  forever<block_map>().emplace(first,
                               memory_block{size, device, std::vector<bool>(mapped / page_size())});
  if (device == pinned) set_reachable({first, size}, true);
  count_handle(device == pinned ? "pinned buffers" : "device allocations", +1);
  *start = first;
  return cudaSuccess;
}

cudaError_t allocate(void** start, std::size_t size, int device) {
  if (const cudaError_t status = refuse_during_capture()) return status;
  return map_block(start, size, device);
}

cudaError_t allocate_in_order(void** start, std::size_t size, cudaStream_t handle) {
  const CUstream_st& stream = resolve(handle);
  if (stream.capture == nullptr) return allocate(start, size, stream.device);
  const cudaError_t status = map_block(start, size, stream.device);
  if (*start == nullptr) return status;
  // It stays for every launch of the graph, and is no leak.
  block_at(*start)->second.of_graph = true;
  count_handle("device allocations", -1);
  return status;
}

cudaError_t allocate_rows(void** start, std::size_t* pitch, std::size_t width, std::size_t rows) {
  *pitch = round_up(width, 512);
  return allocate(start, *pitch * rows, current_device());
}

memory_block& live_block(void* start, bool is_pinned) {
  auto* found = block_at(start);
  if (found == nullptr || found->first != start || found->second.freed ||
      (found->second.device == pinned) != is_pinned) {
    fail("a free of something that is not a live allocation of that kind");
  }
  return found->second;
}

void unmap_block(void* start, bool is_pinned) {
  memory_block& gone = live_block(start, is_pinned);
  gone.freed = true;
  if (::mmap(page_of(start), (gone.touched.size() + 1) * page_size(), PROT_NONE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED) {
    fail("cannot unmap memory");
  }
  if (!is_pinned) claim_on(gone.device).give_back(charge_for(gone.size));
}

cudaError_t release(void* start, bool is_pinned) {
  if (start == nullptr) return cudaSuccess;
  const memory_block& gone = live_block(start, is_pinned);
  if (const cudaError_t status = refuse_during_capture()) return status;
  if (!quirk("frees-do-not-wait")) finish_device(is_pinned ? current_device() : gone.device);
  unmap_block(start, is_pinned);
  if (!gone.of_graph) count_handle(is_pinned ? "pinned buffers" : "device allocations", -1);
  return cudaSuccess;
}

cudaError_t release_in_order(void* start, cudaStream_t handle) {
  if (start == nullptr || live_block(start, false).of_graph) return cudaSuccess;
  if (is_captured(handle)) return cudaErrorInvalidValue;
  append(resolve(handle),
         {.work = operation{.work = {"a free", {}, [=] { unmap_block(start, false); }},
                            .kind = CUPTI_ACTIVITY_KIND_INVALID}});
  count_handle("device allocations", -1);
  return cudaSuccess;
}

}  // namespace

void* map_variable(std::size_t size) {
  void* start = nullptr;
  if (map_block(&start, size, current_device()) != cudaSuccess) fail("no room for a variable");
  count_handle("device allocations", -1);
  return start;
}

memory_block* block_around(buffer range, const std::string& user) {
  auto* found = block_at(range.start);
  if (found == nullptr) return nullptr;
  if (found->second.freed) fail(user + " uses memory that was freed");
  if (static_cast<const char*>(range.start) + range.size > found->first + found->second.size) {
    fail(user + " runs past the end of an allocation");
  }
  return &found->second;
}

void require_device_memory(buffer range, std::optional<int> device, const std::string& user) {
  if (range.size == 0) return;
  const memory_block* found = block_around(range, user);
  if (found != nullptr && found->managed) return;
  if (found == nullptr || found->device == pinned) fail(user + " was given a host pointer");
  if (device && found->device != *device) fail(user + " was given memory of another device");
}

void set_reachable(buffer range, bool reachable) {
  if (range.size == 0 || block_at(range.start)->second.managed) return;
  char* const first = page_of(range.start);
  const auto length =
      static_cast<std::size_t>(static_cast<const char*>(range.start) - first) + range.size;
  ::mprotect(first, length, reachable ? PROT_READ | PROT_WRITE : PROT_NONE);
  if (!reachable) return;
  // New memory reads as NaN, so that nothing can rely on zeros.
  auto& [start, held] = *block_at(range.start);
  for (char* page = first; page < first + length; page += page_size()) {
    auto touched = held.touched[static_cast<std::size_t>(page - page_of(start)) / page_size()];
    if (!touched) std::memset(page, 0xFF, page_size());
    touched = true;
  }
}

}  // namespace stand_in

using namespace stand_in;

cudaError_t cudaMalloc(void** start, std::size_t size) {
  const auto make = [&] {
    const cuMemAlloc_v2_params parameters{reinterpret_cast<CUdeviceptr*>(start), size};
    return in_driver("cuMemAlloc_v2", &parameters,
                     [&] { return allocate(start, size, current_device()); });
  };
  const cudaMalloc_v3020_params parameters{start, size};
  return api_in_context("cudaMalloc", {cudaErrorMemoryAllocation, cudaErrorInvalidValue}, make,
                        &parameters);
}

cudaError_t cudaMallocPitch(void** start, std::size_t* pitch, std::size_t width,
                            std::size_t height) {
  const auto make = [&] { return allocate_rows(start, pitch, width, height); };
  const cudaMallocPitch_v3020_params parameters{start, pitch, width, height};
  return api_in_context("cudaMallocPitch", {cudaErrorMemoryAllocation}, make, &parameters);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* made, cudaExtent extent) {
  const auto make = [&] {
    *made = {nullptr, 0, extent.width, extent.height};
    return allocate_rows(&made->ptr, &made->pitch, extent.width, extent.height * extent.depth);
  };
  const cudaMalloc3D_v3020_params parameters{made, extent};
  return api_in_context("cudaMalloc3D", {cudaErrorMemoryAllocation}, make, &parameters);
}

cudaError_t cudaMallocAsync(void** start, std::size_t size, cudaStream_t stream) {
  const auto make = [&] { return allocate_in_order(start, size, stream); };
  const cudaMallocAsync_v11020_params parameters{start, size, stream};
  return api_in_context("cudaMallocAsync", {cudaErrorMemoryAllocation}, make, &parameters);
}

// Pools keep nothing, so one is as good as another.
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  *pool = reinterpret_cast<cudaMemPool_t>(context_of(device));
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*which*/,
                                    void* /*value*/) {
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** start, std::size_t size, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  const auto make = [&] { return allocate_in_order(start, size, stream); };
  const cudaMallocFromPoolAsync_v11020_params parameters{start, size, pool, stream};
  return api_in_context("cudaMallocFromPoolAsync", {cudaErrorMemoryAllocation}, make, &parameters);
}

cudaError_t cudaMallocHost(void** start, std::size_t size) {
  const auto make = [&] { return allocate(start, size, pinned); };
  const cudaMallocHost_v3020_params parameters{start, size};
  return api_in_context("cudaMallocHost", {cudaErrorMemoryAllocation}, make, &parameters);
}

cudaError_t cudaHostAlloc(void** start, std::size_t size, unsigned flags) {
  const auto make = [&] { return allocate(start, size, pinned); };
  const cudaHostAlloc_v3020_params parameters{start, size, flags};
  return api_in_context("cudaHostAlloc", {cudaErrorMemoryAllocation}, make, &parameters);
}

// It stands as pinned memory, which the host can reach and a card is not charged for.
cudaError_t cudaMallocManaged(void** start, std::size_t size, unsigned flags) {
  const auto make = [&] {
    const cudaError_t status = allocate(start, size, pinned);
    if (status == cudaSuccess && size > 0) block_at(*start)->second.managed = true;
    return status;
  };
  const cudaMallocManaged_v6000_params parameters{start, size, flags};
  return api_in_context("cudaMallocManaged", {cudaErrorMemoryAllocation}, make, &parameters);
}

cudaError_t cudaFree(void* start) {
  const auto give_back = [&] {
    const auto* found = block_at(start);
    const cuMemFree_v2_params parameters{reinterpret_cast<CUdeviceptr>(start)};
    return in_driver("cuMemFree_v2", &parameters,
                     [&] { return release(start, found != nullptr && found->second.managed); });
  };
  const cudaFree_v3020_params parameters{start};
  return start == nullptr
             ? api_in_context("cudaFree", {cudaErrorInvalidValue}, give_back, &parameters)
             : api("cudaFree", {cudaErrorInvalidValue}, give_back, &parameters);
}

cudaError_t cudaFreeAsync(void* start, cudaStream_t stream) {
  const auto give_back = [&] { return release_in_order(start, stream); };
  const cudaFreeAsync_v11020_params parameters{start, stream};
  return api_in_context("cudaFreeAsync", {cudaErrorInvalidValue}, give_back, &parameters);
}

cudaError_t cudaFreeHost(void* start) {
  const cudaFreeHost_v3020_params parameters{start};
  return api(
      "cudaFreeHost", {cudaErrorInvalidValue}, [&] { return release(start, true); }, &parameters);
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return api_in_context("cudaMemGetInfo", {cudaErrorInvalidValue}, [&] {
    *total = card_capacity;
    *free = card_capacity - memory_used(card_of(current_device()));
    if (quirk("shared-memory")) *free = system_memory_available();
    if (quirk("full-page-cache")) *free = std::min(*free, 100 * mebibyte);
    return cudaSuccess;
  });
}
