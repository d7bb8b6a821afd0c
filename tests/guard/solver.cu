// An ordinary CUDA program, which knows nothing of gpuvitals. Each argument is a habit to have.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>

__global__ void relax(float* cells) { cells[threadIdx.x] += 1; }

void wait_for_device() { cudaDeviceSynchronize(); }

int main(int count, char** arguments) {
  const auto has = [&](std::string_view habit) {
    return std::find(arguments + 1, arguments + count, habit) != arguments + count;
  };
  float* cells = nullptr;
  if (cudaMalloc(&cells, 4096) != cudaSuccess) return has("optional") ? 0 : 77;
  for (int step = 1; step <= (has("long") ? 300 : 20); ++step) {
    relax<<<has("narrow") ? 1 : 1024, 32>>>(cells);
    if (has("relaunch")) relax<<<1024, 32>>>(cells);
    if (has("wait")) cudaDeviceSynchronize();  // the wait in each step
    if (has("helper")) wait_for_device();
    if (has("helper-again") && step % 2 == 0) wait_for_device();  // the second caller
    if (has("talk")) std::printf("round %d\n", step);
  }
  float last = 0;
  cudaMemcpy(&last, cells, sizeof last, cudaMemcpyDeviceToHost);
  if (has("wait-once")) cudaDeviceSynchronize();  // the single wait
  if (has("managed")) {
    float* shared = nullptr;
    cudaMallocManaged(&shared, sizeof last);
    cudaMemset(shared, 0, sizeof last);
    cudaMemcpy(&last, shared, sizeof last, cudaMemcpyDeviceToHost);
    if (last != *shared) return 6;
    cudaFree(shared);
  }
  void* scratch = nullptr;
  if (has("leak")) cudaMalloc(&scratch, 100);  // the leak
  cudaFree(cells);
  if (has("abort")) std::abort();
  return has("fail") ? 5 : 0;
}
