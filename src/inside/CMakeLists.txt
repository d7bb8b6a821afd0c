# libgpuvitals.so, which `watch --kernels` loads into a job. It links neither CUDA nor CUPTI.
add_library(gpuvitals_inside SHARED hook.cpp interface.cpp own_recorder.cpp session.cpp)
# With a sanitizer, the compiled bodies would need its runtime.
if(CMAKE_CXX_FLAGS MATCHES sanitize)
  target_link_libraries(gpuvitals_inside PRIVATE gpuvitals::gpuvitals)
else()
  target_link_libraries(gpuvitals_inside PRIVATE gpuvitals::compiled gpuvitals_cxx20)
endif()
if(TARGET gpuvitals::cuda)
  target_sources(gpuvitals_inside PRIVATE find_cupti.cpp injection.cpp own_timeline.cpp)
  target_include_directories(gpuvitals_inside SYSTEM PRIVATE
    ${CUDAToolkit_INCLUDE_DIRS} ${GPUVITALS_CUPTI_INCLUDE_DIR})
else()
  target_compile_definitions(gpuvitals_tool PRIVATE GPUVITALS_WITHOUT_CUPTI)
  target_compile_definitions(gpuvitals_inside PRIVATE GPUVITALS_WITHOUT_CUPTI)
endif()
# The program looks for it in ../lib, wherever the two are.
set_target_properties(gpuvitals_inside PROPERTIES OUTPUT_NAME gpuvitals
  LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:gpuvitals_cli>/../lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
gpuvitals_warnings(gpuvitals_inside)

# The job has no sanitizer's runtime, may have our headers compiled in, and may unload the library
# while our thread runs.
target_compile_options(gpuvitals_inside PRIVATE -fno-sanitize=all -fno-semantic-interposition)
target_link_options(gpuvitals_inside PRIVATE -fno-sanitize=all LINKER:-z,nodelete,-z,now,-z,defs
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# A job from conda may have loaded an older C++ library than ours.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ GPUVITALS_HAS_STATIC_LIBSTDCXX)
if(GPUVITALS_HAS_STATIC_LIBSTDCXX)
  # Parts of it that we never call would need a newer C library too.
  target_link_options(gpuvitals_inside PRIVATE -static-libstdc++ LINKER:--gc-sections)
endif()

# The Python hook, which `watch` puts on the job's PYTHONPATH.
set(hook ${PROJECT_SOURCE_DIR}/python/hook)
set(hook_copy ${PROJECT_BINARY_DIR}/lib/gpuvitals/python)
file(GLOB_RECURSE hook_files CONFIGURE_DEPENDS RELATIVE ${hook} ${hook}/*.py)
foreach(file IN LISTS hook_files)
  add_custom_command(OUTPUT ${hook_copy}/${file} DEPENDS ${hook}/${file} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E copy ${hook}/${file} ${hook_copy}/${file})
endforeach()
list(TRANSFORM hook_files PREPEND ${hook_copy}/)
add_custom_target(gpuvitals_python_hook DEPENDS ${hook_files})
add_dependencies(gpuvitals_inside gpuvitals_python_hook)
