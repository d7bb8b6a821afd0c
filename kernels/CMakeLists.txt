# Eigen 5 refuses a request for version 3, and Eigen 3 one for a range.
find_package(Eigen3 QUIET NO_MODULE)
if(NOT TARGET Eigen3::Eigen)
  if(gpuvitals_with_catalogue OR GPUVITALS_TESTS)
    message(FATAL_ERROR "The workload needs Eigen 3 or 5 (Debian and Ubuntu: libeigen3-dev)")
  endif()
  return()
endif()

add_library(gpuvitals_workload STATIC EXCLUDE_FROM_ALL
  engine.cpp network.cpp plain_loops.cpp host/backend.cpp host/dispatch.cpp
  self_test/arithmetic.cpp self_test/harness.cpp self_test/measurement.cpp)
add_library(gpuvitals::workload ALIAS gpuvitals_workload)
target_include_directories(gpuvitals_workload PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(gpuvitals_workload
  PUBLIC gpuvitals::gpuvitals gpuvitals_cxx20 PRIVATE gpuvitals::compiled)
# Scenarios are sized from the step time, which is a hundred times longer without optimization.
target_compile_options(gpuvitals_workload PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O2>)
gpuvitals_warnings(gpuvitals_workload)

if(TARGET gpuvitals::hdf5)
  target_sources(gpuvitals_workload PRIVATE training.cpp)
  target_link_libraries(gpuvitals_workload PUBLIC gpuvitals::hdf5)
endif()

# Builds the host twin for one instruction set. The program picks among them when it runs.
function(gpuvitals_add_twin name)
  set(target gpuvitals_twin_${name})
  add_library(${target} OBJECT EXCLUDE_FROM_ALL host/twin.cpp)
  target_link_libraries(${target} PRIVATE gpuvitals::gpuvitals Eigen3::Eigen)
  target_compile_definitions(${target} PRIVATE
    GPUVITALS_TWIN=${name}_twin GPUVITALS_TWIN_NAME="${name}" Eigen=gpuvitals_eigen_${name}
    EIGEN_NO_DEBUG EIGEN_DONT_PARALLELIZE)
  # Under a sanitizer a step would be too slow for any size of the ladder. g++ 12 also warns of
  # the deliberately undefined vectors in its own AVX-512 header (GCC bug 105593).
  target_compile_options(${target} PRIVATE -O3 -fno-sanitize=all ${ARGN}
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
  gpuvitals_warnings(${target})
  target_sources(gpuvitals_workload PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

gpuvitals_add_twin(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  gpuvitals_add_twin(avx2 -mavx2 -mfma)
  gpuvitals_add_twin(avx512 -mavx2 -mfma -mavx512f -mavx512dq -mavx512vl)
  target_compile_definitions(gpuvitals_workload PRIVATE GPUVITALS_WORKLOAD_AVX=1)
endif()

if(TARGET gpuvitals::detail::cudnn AND CMAKE_CUDA_COMPILER_LOADED)
  target_sources(gpuvitals_workload PRIVATE cuda/backend.cpp cuda/launch.cu)
  target_link_libraries(gpuvitals_workload PRIVATE gpuvitals::cuda gpuvitals::detail::cudnn)
  target_compile_definitions(gpuvitals_workload PRIVATE GPUVITALS_WORKLOAD_CUDA=1)
else()
  if(TARGET gpuvitals::cuda AND PROJECT_IS_TOP_LEVEL)
    message(STATUS "gpuvitals: the workload runs on the host only: it needs nvcc and cuDNN 9")
  endif()
  target_compile_definitions(gpuvitals_workload PRIVATE GPUVITALS_WORKLOAD_CUDA=0)
endif()
