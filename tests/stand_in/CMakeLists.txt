# Strict replacements for the NVIDIA calls that need hardware. Never installed.
# `with-stand-in COMMAND...` preloads them into ordinary programs.

set(folder ${CMAKE_CURRENT_BINARY_DIR}/lib)

function(gpuvitals_stand_in_library target)
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC gpuvitals::gpuvitals)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
  # It is also loaded into shells and Python, which have no sanitizer's runtime.
  target_compile_options(${target} PRIVATE -O0 -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
  gpuvitals_warnings(${target})
  add_dependencies(with-stand-in ${target})
endfunction()

add_executable(with-stand-in with_stand_in.cpp)
target_link_libraries(with-stand-in PRIVATE gpuvitals::gpuvitals)
target_compile_options(with-stand-in PRIVATE -O0)
gpuvitals_warnings(with-stand-in)

gpuvitals_stand_in_library(gpuvitals_stand_in_nvml nvml.cpp proc.cpp)
set_target_properties(gpuvitals_stand_in_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
set(preloaded libnvidia-ml.so.1)

if(TARGET gpuvitals::cuda)
  gpuvitals_stand_in_library(gpuvitals_stand_in
    devices.cpp memory.cpp streams.cpp events.cpp graphs.cpp launches.cpp cupti.cpp activity.cpp
    hardware_kernels.cpp)
  target_sources(gpuvitals_stand_in PRIVATE contexts.cpp copies.cpp foreign.cpp replay.cpp)
  target_compile_definitions(gpuvitals_stand_in PRIVATE REAL_CUPTI="${GPUVITALS_CUPTI_LIBRARY}")
  # Only the headers: the program under test brings the real libraries.
  target_include_directories(gpuvitals_stand_in SYSTEM PUBLIC
    ${CUDAToolkit_INCLUDE_DIRS} ${GPUVITALS_CUPTI_INCLUDE_DIR})
  include(${CMAKE_CURRENT_SOURCE_DIR}/kernels.cmake OPTIONAL)
  string(APPEND preloaded :libgpuvitals_stand_in.so)
endif()

target_compile_definitions(with-stand-in PRIVATE
  STAND_IN_FOLDER="${folder}" STAND_IN_LIBRARIES="${preloaded}")
