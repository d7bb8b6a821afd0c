# gpuvitals::hdf5: the headers in include/gpuvitals/data, with what they link.

include(${CMAKE_CURRENT_LIST_DIR}/find-hdf5.cmake)
if(NOT TARGET gpuvitals::detail::libhdf5 OR NOT TARGET gpuvitals::detail::libdeflate)
  return()
endif()

# Debian's shared HDF5 loads curl, OpenSSL and some 30 more libraries for S3, which each start and
# each package would pay for. This defines a target for the archive beside it, if that links alone.
function(_gpuvitals_import_static_hdf5 target)
  string(REGEX REPLACE "\\.so$" .a archive "${GPUVITALS_HDF5_LIBRARY}")
  find_library(GPUVITALS_SZIP_LIBRARY sz)
  if(NOT EXISTS "${archive}" OR NOT GPUVITALS_SZIP_LIBRARY)
    return()
  endif()
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_INCLUDES ${GPUVITALS_HDF5_INCLUDE_DIR})
  set(CMAKE_REQUIRED_LIBRARIES ${archive} ${GPUVITALS_SZIP_LIBRARY} z ${CMAKE_DL_LIBS})
  check_cxx_source_compiles([[
    #include <hdf5.h>
    int main() { return H5Dread(H5Dopen2(H5Fopen("", 0, 0), "", 0), 0, 0, 0, 0, 0); }]]
    GPUVITALS_STATIC_HDF5_LINKS)
  if(GPUVITALS_STATIC_HDF5_LINKS)
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE ${CMAKE_REQUIRED_INCLUDES})
    target_link_libraries(${target} INTERFACE ${CMAKE_REQUIRED_LIBRARIES})
    target_link_options(${target} INTERFACE
      LINKER:--dynamic-list=${CMAKE_CURRENT_LIST_DIR}/hdf5-exports.list)
  endif()
endfunction()

set(libhdf5 gpuvitals::detail::libhdf5)
if(GPUVITALS_PROGRAMS)
  _gpuvitals_import_static_hdf5(${libhdf5}_static)
endif()
if(TARGET ${libhdf5}_static)
  # Only the installed programs ask for it.
  set(preferred $<BOOL:$<TARGET_PROPERTY:GPUVITALS_PREFER_STATIC_HDF5>>)
  set(libhdf5 $<IF:${preferred},${libhdf5}_static,${libhdf5}>)
endif()

add_library(gpuvitals_hdf5 INTERFACE)
add_library(gpuvitals::hdf5 ALIAS gpuvitals_hdf5)
target_link_libraries(gpuvitals_hdf5 INTERFACE
  gpuvitals_core gpuvitals_cxx20 ${libhdf5} gpuvitals::detail::libdeflate)
