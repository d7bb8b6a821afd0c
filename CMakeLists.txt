cmake_minimum_required(VERSION 3.22...3.25)
project(gpuvitals VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Tests that fail when a GPU goes idle or its memory goes missing, and say why")

option(GPUVITALS_PROGRAMS "Build gpuvitals and gpuvitals-scenarios" ${PROJECT_IS_TOP_LEVEL})
option(GPUVITALS_TESTS "Build gpuvitals' own tests" ${PROJECT_IS_TOP_LEVEL})
option(GPUVITALS_BENCHMARKS "Offer gpuvitals' own benchmarks as targets" ${GPUVITALS_TESTS})
option(GPUVITALS_INSTALL "Add gpuvitals' install rules" ${PROJECT_IS_TOP_LEVEL})
option(GPUVITALS_CUDA "Use the CUDA toolkit, if there is one" ON)

# pip builds no catalogue, and so needs neither Eigen nor a CUDA compiler.
set(gpuvitals_in_wheel OFF)
set(gpuvitals_with_catalogue ${GPUVITALS_PROGRAMS})
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  set(gpuvitals_in_wheel ON)
  set(gpuvitals_with_catalogue OFF)
endif()

include(cmake/modes.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/own-build.cmake)
endif()
include(cmake/warnings.cmake)
include(cmake/scenarios.cmake)
include(cmake/guard.cmake)
set(CMAKE_CXX_STANDARD 20)

# CMake knows cuda_std_20 only from 3.25.2.
set(cuda_20 $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
add_library(gpuvitals_cxx20 INTERFACE)
target_compile_features(gpuvitals_cxx20 INTERFACE cxx_std_20)
target_compile_options(gpuvitals_cxx20 INTERFACE ${cuda_20})

find_package(Threads REQUIRED)
add_library(gpuvitals_core INTERFACE)
add_library(gpuvitals::gpuvitals ALIAS gpuvitals_core)
target_include_directories(gpuvitals_core INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(gpuvitals_core INTERFACE $<IF:${_gpuvitals_compiled},cxx_std_17,cxx_std_20>)
target_compile_options(gpuvitals_core INTERFACE $<$<NOT:${_gpuvitals_compiled}>:${cuda_20}>)
target_link_libraries(gpuvitals_core INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
add_subdirectory(src/compiled)

# Each of these looks quietly for what it needs, so that a project needs only what it links.
include(cmake/adapters.cmake)
include(cmake/cuda.cmake)
include(cmake/hdf5.cmake)
foreach(framework IN LISTS _gpuvitals_adapters)
  _gpuvitals_add_adapter(${framework} GLOBAL)
endforeach()

if(GPUVITALS_PROGRAMS)
  include(cmake/program-libraries.cmake)
endif()

# Ninja starts files in this order, so the short ones come last.
add_subdirectory(kernels)
if(gpuvitals_with_catalogue)
  add_subdirectory(scenarios)
endif()
if(GPUVITALS_PROGRAMS)
  add_subdirectory(src)
  add_subdirectory(cli)
endif()
if(GPUVITALS_INSTALL)
  include(cmake/install.cmake)
endif()
if(gpuvitals_in_wheel)
  add_subdirectory(packaging/wheel)
endif()
if(GPUVITALS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
