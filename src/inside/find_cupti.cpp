// This library links neither CUDA nor CUPTI: a second libcupti, or an older one that is found
// first, breaks a job. CUPTI's functions are defined here instead, and call those that were found.

#include "find_cupti.hpp"

#include <cupti.h>
#include <dlfcn.h>
#include <link.h>

#include <vector>

#include <gpuvitals/detail/cuda/uuid_text.hpp>
#include <gpuvitals/detail/os/posix.hpp>

namespace gpuvitals::detail::inside {
namespace {

void* cupti_library = nullptr;

/// As the linker would: what is preloaded or linked into the program comes first.
template <class Function>
Function* function_in(void* library, const char* name) {
  void* found = ::dlsym(RTLD_DEFAULT, name);
  if (found == nullptr && library != nullptr) found = ::dlsym(library, name);
  ::dlerror();  // the job may ask for its own
  return reinterpret_cast<Function*>(found);
}

struct driver_calls {
  void* library = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);

  template <class... Parameters>
  struct call {
    call(void* library, const char* name)
        : name_(name), found_(function_in<CUresult(Parameters...)>(library, name)) {}

    CUresult operator()(Parameters... arguments) const {
      return found_ != nullptr ? found_(arguments...) : CUDA_ERROR_NOT_FOUND;
    }
    void require(Parameters... arguments) const {
      if (const CUresult status = (*this)(arguments...); status != CUDA_SUCCESS)
        throw error(name_ + (" gave CUDA's error " + std::to_string(status)));
    }

   private:
    const char* name_;
    CUresult (*found_)(Parameters...);
  };

  call<int*> version{library, "cuDriverGetVersion"};
  call<CUuuid*, CUdevice> uuid{library, "cuDeviceGetUuid_v2"};
  call<CUdevice, unsigned*, int*> context_state{library, "cuDevicePrimaryCtxGetState"};
  call<CUcontext*, CUdevice> retain{library, "cuDevicePrimaryCtxRetain"};
  call<CUdevice> release{library, "cuDevicePrimaryCtxRelease_v2"};
  call<CUcontext> push{library, "cuCtxPushCurrent_v2"};
  call<CUcontext*> pop{library, "cuCtxPopCurrent_v2"};
  call<> synchronize{library, "cuCtxSynchronize"};
};

const driver_calls& driver() {
  static const driver_calls found;
  return found;
}

std::vector<std::string> loaded_modules() {
  std::vector<std::string> paths;
  ::dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* into) {
        static_cast<std::vector<std::string>*>(into)->emplace_back(module->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

/// Folders with their last slash; the empty one is the loader's own search. Python's packages come
/// first, since a framework that is imported later must get the libcupti that it came with.
std::vector<std::string> folders_to_search() {
  std::vector<std::string> folders, of_runtime;
  for (const std::string& path : loaded_modules()) {
    if (const std::size_t at = path.find("-packages/"); at != std::string::npos) {
      for (const char* package : {"cu13", "cuda_cupti"})
        folders.push_back(path.substr(0, at) + "-packages/nvidia/" + package + "/lib/");
    }
    if (const std::size_t at = path.find("/libcudart.so"); at != std::string::npos) {
      for (const char* beside : {"/", "/../extras/CUPTI/lib64/", "/../../../extras/CUPTI/lib64/"})
        of_runtime.push_back(path.substr(0, at) + beside);
    }
  }
  folders.insert(folders.end(), of_runtime.begin(), of_runtime.end());
  folders.emplace_back();
  for (const std::string& root :
       {environment("CUDA_HOME"), environment("CUDA_PATH"), environment("CONDA_PREFIX"),
        std::string("/usr/local/cuda"), std::string("/opt/cuda")}) {
    if (root.empty()) continue;
    for (const char* part : {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"})
      folders.push_back(root + part);
  }
  return folders;
}

void* open_cupti() {
  constexpr int newest = 13, oldest = 12;
  const auto name = [](int major) { return "libcupti.so." + std::to_string(major); };
  int version = 1000 * newest;
  driver().version(&version);
  for (int major = newest; major >= oldest; --major) {
    if (void* own = ::dlopen(name(major).c_str(), RTLD_LAZY | RTLD_NOLOAD)) return own;
  }
  if (const std::string chosen = environment("GPUVITALS_CUPTI"); !chosen.empty()) {
    if (void* found = ::dlopen(chosen.c_str(), RTLD_LAZY)) return found;
    throw error("GPUVITALS_CUPTI names no libcupti that can be loaded");
  }
  for (const std::string& folder : folders_to_search()) {
    // One that is newer than the driver does not start.
    for (int major = std::min(newest, version / 1000); major >= oldest; --major) {
      if (void* found = ::dlopen((folder + name(major)).c_str(), RTLD_LAZY)) return found;
    }
  }
  throw error(
      "no libcupti of CUDA 12 or 13 that suits the driver was found; install cuda-cupti, or give "
      "its path in GPUVITALS_CUPTI");
}

// clang-format off
#define GPUVITALS_CUPTI_FUNCTIONS(X)                                                               \
  X(cuptiActivityConfigureUnifiedMemoryCounter,                                                    \
    (CUpti_ActivityUnifiedMemoryCounterConfig* a, uint32_t b), (a, b))                             \
  X(cuptiActivityDisable, (CUpti_ActivityKind a), (a))                                             \
  X(cuptiActivityEnable, (CUpti_ActivityKind a), (a))                                              \
  X(cuptiActivityFlushAll, (uint32_t a), (a))                                                      \
  X(cuptiActivityGetNextRecord, (uint8_t* a, size_t b, CUpti_Activity** c), (a, b, c))             \
  X(cuptiActivityGetNumDroppedRecords, (CUcontext a, uint32_t b, size_t* c), (a, b, c))            \
  X(cuptiActivityRegisterCallbacks,                                                                \
    (CUpti_BuffersCallbackRequestFunc a, CUpti_BuffersCallbackCompleteFunc b), (a, b))             \
  X(cuptiEnableCallback,                                                                           \
    (uint32_t a, CUpti_SubscriberHandle b, CUpti_CallbackDomain c, CUpti_CallbackId d),            \
    (a, b, c, d))                                                                                  \
  X(cuptiEnableDomain, (uint32_t a, CUpti_SubscriberHandle b, CUpti_CallbackDomain c), (a, b, c))  \
  X(cuptiGetCallbackName, (CUpti_CallbackDomain a, uint32_t b, const char** c), (a, b, c))         \
  X(cuptiGetDeviceId, (CUcontext a, uint32_t* b), (a, b))                                          \
  X(cuptiGetGraphExecId, (CUgraphExec a, uint32_t* b), (a, b))                                     \
  X(cuptiGetResultString, (CUptiResult a, const char** b), (a, b))                                 \
  X(cuptiGetStreamIdEx, (CUcontext a, CUstream b, uint8_t c, uint32_t* d), (a, b, c, d))           \
  X(cuptiGetTimestamp, (uint64_t* a), (a))                                                         \
  X(cuptiSubscribe, (CUpti_SubscriberHandle* a, CUpti_CallbackFunc b, void* c), (a, b, c))         \
  X(cuptiUnsubscribe, (CUpti_SubscriberHandle a), (a))
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define GPUVITALS_POINTER(name, parameters, arguments) CUptiResult(*real_##name) parameters;
GPUVITALS_CUPTI_FUNCTIONS(GPUVITALS_POINTER)

}  // namespace

// All are looked up now. Later, that could wait for the loader's lock inside one of CUDA's.
void load_cupti() {
  cupti_library = open_cupti();
#define GPUVITALS_LOOK_UP(name, parameters, arguments) \
  real_##name = function_in<CUptiResult parameters>(cupti_library, #name);
  GPUVITALS_CUPTI_FUNCTIONS(GPUVITALS_LOOK_UP)
}

std::optional<std::string> uuid_of_device(int ordinal) {
  CUuuid uuid{};
  if (driver().uuid(&uuid, ordinal) != CUDA_SUCCESS) return {};
  return uuid_text(uuid);
}

void wait_for_device(int ordinal) {
  unsigned flags = 0;
  int active = 0;
  driver().context_state.require(ordinal, &flags, &active);
  if (active == 0) return;
  CUcontext context = nullptr;
  driver().retain.require(&context, ordinal);
  CUresult status = driver().push(context);
  if (status == CUDA_SUCCESS) {
    status = driver().synchronize();
    driver().pop(&context);
  }
  driver().release(ordinal);
  if (status != CUDA_SUCCESS)
    throw error("waiting for the device gave CUDA's error " + std::to_string(status));
}

}  // namespace gpuvitals::detail::inside

#define GPUVITALS_FORWARD(name, parameters, arguments)                   \
  extern "C" CUptiResult name parameters {                               \
    const auto real = gpuvitals::detail::inside::real_##name;            \
    return real != nullptr ? real arguments : CUPTI_ERROR_NOT_SUPPORTED; \
  }
GPUVITALS_CUPTI_FUNCTIONS(GPUVITALS_FORWARD)
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
