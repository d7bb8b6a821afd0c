#include <type_traits>

#include "twin.hpp"

namespace gpuvitals::workload::detail {

void host_twin::run(const kernel& work) const {
  const auto run_one = [this]<class Kernel>(const Kernel& job) {
    if constexpr (std::is_same_v<Kernel, matrix_product>) {
      multiply(job);
    } else if constexpr (std::is_same_v<Kernel, relu_pool>) {
      pool(job);
    } else if constexpr (std::is_base_of_v<relu_pool_gradient, Kernel>) {
      unpool(job);
    } else {
      for (int thread = 0; thread < job.threads(); ++thread) job(thread);
    }
  };
  std::visit(run_one, work);
}

std::size_t host_twin::workspace_size(const convolution_shape& shape) {
  return static_cast<std::size_t>(shape.channels) * convolution_shape::taps * shape.plane() *
         sizeof(float);
}

std::vector<host_twin> usable_twins() {
  std::vector<host_twin> twins;
#if GPUVITALS_WORKLOAD_AVX
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
      twins.push_back(avx512_twin);
    }
    twins.push_back(avx2_twin);
  }
#endif
  twins.push_back(portable_twin);
  return twins;
}

}  // namespace gpuvitals::workload::detail
