// The driver's calls with which a library that has no runtime waits for a device.

#include "cupti_state.hpp"

using namespace stand_in;

namespace {

thread_local std::vector<int> pushed_devices;

int device_of_context(CUcontext context) {
  for (int device = 0; device < card_count(); ++device) {
    if (context_of(device) == context) return device;
  }
  fail("that is no context");
}

CUresult driver_api(const char* call, const std::function<void()>& body) {
  return static_cast<CUresult>(api(call, {cudaErrorInvalidValue}, [&] {
    body();
    return cudaSuccess;
  }));
}

}  // namespace

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return driver_api(__func__, [&] {
    *flags = 0;
    *active = has_context(device) ? 1 : 0;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return driver_api(__func__, [&] {
    if (!has_context(device)) fail("retaining a context that is not there creates it");
    count_handle("retained contexts", +1);
    *context = context_of(device);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) {
  return driver_api(__func__, [] { count_handle("retained contexts", -1); });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return driver_api(__func__, [&] { pushed_devices.push_back(device_of_context(context)); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return driver_api(__func__, [&] {
    if (pushed_devices.empty()) fail("no context was pushed");
    *context = context_of(pushed_devices.back());
    pushed_devices.pop_back();
  });
}

CUresult cuCtxSynchronize() {
  const int device = pushed_devices.empty() ? current_device() : pushed_devices.back();
  return static_cast<CUresult>(api("cuCtxSynchronize", {cudaErrorIllegalAddress}, [&] {
    return announce_call("cuCtxSynchronize", device, nullptr, [&] {
      finish_device(device);
      return cudaSuccess;
    });
  }));
}
