// A CUDA library that knows nothing of gpuvitals, for Python to call. Each function returns CUDA's
// status.

#include <cuda_runtime.h>

__global__ void advect(float* field) { field[threadIdx.x] += 1; }
__global__ void diffuse(float* field) { field[threadIdx.x] *= 0.5F; }

namespace {
float* fields[2] = {};
int current = 0;
}  // namespace

extern "C" int use_device(int device) {
  if (const cudaError_t status = cudaSetDevice(current = device)) return status;
  return fields[device] != nullptr ? cudaSuccess : cudaMalloc(&fields[device], 1024);
}

extern "C" int solve() {
  advect<<<8, 256>>>(fields[current]);
  diffuse<<<8, 256>>>(fields[current]);
  return cudaGetLastError();
}

extern "C" int read_back() {
  float sum = 0;
  return cudaMemcpy(&sum, fields[current], sizeof sum, cudaMemcpyDeviceToHost);  // the sync
}

extern "C" int leak() {
  void* scratch = nullptr;
  return cudaMalloc(&scratch, 1 << 20);  // the leak
}
