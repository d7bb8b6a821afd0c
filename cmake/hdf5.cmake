# gpuvitals::hdf5: the headers in include/gpuvitals/data, with what they link.

include(${CMAKE_CURRENT_LIST_DIR}/find-hdf5.cmake)

if(TARGET gpuvitals::detail::libhdf5 AND TARGET gpuvitals::detail::libdeflate)
  add_library(gpuvitals_hdf5 INTERFACE)
  add_library(gpuvitals::hdf5 ALIAS gpuvitals_hdf5)
  target_link_libraries(gpuvitals_hdf5 INTERFACE
    gpuvitals_core gpuvitals_cxx20 gpuvitals::detail::libhdf5 gpuvitals::detail::libdeflate)
endif()
