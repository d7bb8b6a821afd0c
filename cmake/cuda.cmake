# gpuvitals::cuda, where there is a toolkit. Its headers need no CUDA compiler.

if(NOT GPUVITALS_CUDA)
  return()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/find-cuda.cmake)
if(NOT TARGET gpuvitals::detail::toolkit)
  if(PROJECT_IS_TOP_LEVEL)
    message(STATUS "gpuvitals: building without CUDA: ${_gpuvitals_lacks_cuda}")
  endif()
  return()
endif()

add_library(gpuvitals_cuda INTERFACE)
add_library(gpuvitals::cuda ALIAS gpuvitals_cuda)
target_link_libraries(gpuvitals_cuda INTERFACE gpuvitals_core gpuvitals::detail::toolkit)

# Only gpuvitals' own programs have .cu files. They test CMAKE_CUDA_COMPILER_LOADED.
if((GPUVITALS_PROGRAMS OR GPUVITALS_TESTS) AND CUDAToolkit_NVCC_EXECUTABLE)
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  # Machine code for the usual runners (8.0 serves 8.6 and 8.9), and PTX for every later card.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  enable_language(CUDA)
endif()
