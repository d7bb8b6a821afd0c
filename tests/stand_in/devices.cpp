// Devices, contexts, errors and leaks.

#include <algorithm>
#include <cstring>

#include "runtime.hpp"

namespace stand_in {
namespace {

struct process {
  std::recursive_mutex mutex;
  int initialized_in = 0;
  std::vector<int> cards;  // by device
  std::map<int, claim> contexts;
  std::map<std::string, int> handles;
  cudaError_t sticky = cudaSuccess;
};

process& self() { return forever<process>(); }

thread_local int current = 0;
thread_local cudaError_t last_error = cudaSuccess;

std::vector<int> visible_cards() {
  std::vector<int> all;
  all.reserve(static_cast<std::size_t>(card_count()));
  for (int card = 0; card < card_count(); ++card) {
    if (!is_forbidden(card)) all.push_back(card);
  }
  if (quirk("mixed") && environment("CUDA_DEVICE_ORDER") != "PCI_BUS_ID") {
    std::rotate(all.begin(), all.end() - 1, all.end());
  }
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return all;
  std::vector<int> chosen;
  for (std::string_view rest = list; !rest.empty();) {
    const std::string_view entry = take_until(rest, ',');
    const std::size_t before = chosen.size();
    for (std::size_t i = 0; i < all.size(); ++i) {
      const bool by_uuid = entry.size() > 4 && (card_uuid(all[i], false).starts_with(entry) ||
                                                card_uuid(all[i], quirk("mig")) == entry);
      if (by_uuid || entry == std::to_string(i)) chosen.push_back(all[i]);
    }
    if (chosen.size() != before + 1) return chosen.resize(before), chosen;
  }
  return chosen;
}

cudaError_t initialize() {
  if (driver_cuda_version() / 1000 < CUDART_VERSION / 1000) return cudaErrorInsufficientDriver;
  if (self().initialized_in == 0) {
    self().initialized_in = ::getpid();
    self().cards = visible_cards();
    if (!self().cards.empty()) load_injection();
  }
  return self().cards.empty() ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t open_context(int device) {
  if (self().sticky != cudaSuccess || self().contexts.contains(device)) return self().sticky;
  claim made{card_of(device)};
  if (!made.take(context_size)) return cudaErrorMemoryAllocation;
  self().contexts.emplace(device, std::move(made));
  return cudaSuccess;
}

bool exists(int device) { return device >= 0 && device < static_cast<int>(self().cards.size()); }

[[gnu::destructor]] void report_leaks() {
  if (!is_our_program() || self().initialized_in != ::getpid() || quirk("leaks-allowed")) return;
  // After an injected error, the program cannot be asked to have destroyed what it tried to.
  const std::string plan = option("FAIL");
  if (plan.find("Destroy") != std::string::npos || plan.find("Free") != std::string::npos) return;
  for (const auto& [kind, count] : self().handles) {
    if (count != 0) fail("leak: " + std::to_string(count) + " " + kind + " left at exit");
  }
}

}  // namespace

cudaError_t api(const char* call, std::initializer_list<int> documented,
                const std::function<cudaError_t()>& body) {
  // Before the lock, which a fork may have copied while it was held.
  if (self().initialized_in != 0 && self().initialized_in != ::getpid()) {
    return last_error = cudaErrorInitializationError;
  }
  const std::lock_guard lock{self().mutex};
  cudaError_t status = initialize();
  if (status == cudaSuccess) status = static_cast<cudaError_t>(injected(call, documented));
  if (status == cudaErrorIllegalAddress || status == cudaErrorLaunchFailure) self().sticky = status;
  if (status == cudaSuccess) status = body();
  if (status != cudaSuccess && status != cudaErrorNotReady) last_error = status;
  return status;
}

cudaError_t api(const char* call, std::initializer_list<int> documented,
                const std::function<cudaError_t()>& body, const void* parameters) {
  return api(call, documented, [&] { return in_driver(call, parameters, body); });
}

cudaError_t make_unsafe_call() {
  const std::lock_guard lock{self().mutex};
  return refuse_during_capture();
}

cudaError_t in_driver(const char* call, const void* parameters,
                      const std::function<cudaError_t()>& body) {
  const bool has_context = self().contexts.contains(current);
  return announce_call(call, has_context ? std::optional{current} : std::nullopt, parameters, body);
}

cudaError_t api_in_context(const char* call, std::initializer_list<int> documented,
                           const std::function<cudaError_t()>& body, const void* parameters) {
  return api(call, documented, [&] {
    if (const cudaError_t status = open_context(current)) return status;
    return announce_call(call, current, parameters, body);
  });
}

int current_device() { return current; }
int card_of(int device) { return self().cards.at(static_cast<std::size_t>(device)); }
claim& claim_on(int device) { return self().contexts.at(device); }
bool has_context(int device) { return self().contexts.contains(device); }

cudaUUID_t uuid_of(int device) {
  std::string hex = card_uuid(card_of(device), quirk("mig")).substr(4);
  std::erase(hex, '-');
  cudaUUID_t uuid{};
  for (std::size_t i = 0; i < 16; ++i) {
    uuid.bytes[i] = static_cast<char>(std::stoi(hex.substr(2 * i, 2), nullptr, 16));
  }
  return uuid;
}

void count_handle(const char* kind, int change) {
  const std::lock_guard lock{self().mutex};
  self().handles[kind] += change;
}

}  // namespace stand_in

using namespace stand_in;

cudaError_t cudaGetLastError() { return std::exchange(last_error, self().sticky); }
cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = driver_cuda_version();
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return api("cudaGetDeviceCount", {cudaErrorNoDevice, cudaErrorSystemDriverMismatch}, [&] {
    *count = static_cast<int>(self().cards.size());
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return api("cudaGetDevice", {cudaErrorInvalidValue}, [&] {
    *device = current;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int device) {
  return api("cudaSetDevice", {cudaErrorDevicesUnavailable}, [&] {
    if (!exists(device)) return cudaErrorInvalidDevice;
    if (const cudaError_t status = open_context(current = device)) return status;
    const cudaSetDevice_v3020_params parameters{device};
    return announce_call("cudaSetDevice", device, &parameters, [] { return cudaSuccess; });
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return api("cudaGetDeviceProperties", {cudaErrorInvalidDevice}, [&] {
    if (!exists(device)) return cudaErrorInvalidDevice;
    *properties = {};
    card_name(card_of(device)).copy(properties->name, sizeof properties->name - 1);
    properties->uuid = uuid_of(device);
    properties->warpSize = 32;
    properties->maxThreadsPerBlock = 1024;
    properties->maxThreadsPerMultiProcessor = 2048;
    properties->sharedMemPerBlock = 48U << 10U;
    properties->totalGlobalMem = card_capacity;
    properties->major = card_capability() / 100;
    properties->minor = card_capability() / 10 % 10;
    properties->integrated = quirk("shared-memory") ? 1 : 0;
    properties->multiProcessorCount = card_multiprocessors();
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return api("cudaDeviceGetAttribute", {cudaErrorInvalidValue}, [&] {
    const std::map<cudaDeviceAttr, int> known{
        {cudaDevAttrComputeMode, cudaComputeModeDefault},
        {cudaDevAttrWarpSize, 32},
        {cudaDevAttrMaxThreadsPerBlock, 1024},
        {cudaDevAttrMaxThreadsPerMultiProcessor, 2048},
        {cudaDevAttrMaxSharedMemoryPerBlock, 48 << 10},
        {cudaDevAttrMaxGridDimX, 0x7FFFFFFF},
        {cudaDevAttrComputeCapabilityMajor, card_capability() / 100},
        {cudaDevAttrComputeCapabilityMinor, card_capability() / 10 % 10},
        {cudaDevAttrIntegrated, quirk("shared-memory") ? 1 : 0},
        {cudaDevAttrConcurrentManagedAccess, 1},
        {cudaDevAttrConcurrentKernels, 1},
        {cudaDevAttrGpuOverlap, 1},
        {cudaDevAttrAsyncEngineCount, 2},
        {cudaDevAttrUnifiedAddressing, 1},
        {cudaDevAttrManagedMemory, 1},
        {cudaDevAttrMemoryPoolsSupported, 1},
        {cudaDevAttrClockRate, 1'410'000},
        {cudaDevAttrMultiProcessorCount, card_multiprocessors()}};
    if (!exists(device)) return cudaErrorInvalidDevice;
    if (!known.contains(attribute))
      fail("no value for cudaDeviceAttr " + std::to_string(attribute) +
           "; add one to tests/stand_in/devices.cpp");
    *value = known.at(attribute);
    return cudaSuccess;
  });
}
