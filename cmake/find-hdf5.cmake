# Defines gpuvitals::detail::libhdf5 and gpuvitals::detail::libdeflate, each if it is found.
# CMake's own FindHDF5 is of no use here: it fails in a project that has not enabled C.
# To choose another build of either library, put its prefix in CMAKE_PREFIX_PATH or HDF5_ROOT.

if(NOT TARGET gpuvitals::detail::libhdf5)
  find_path(GPUVITALS_HDF5_INCLUDE_DIR hdf5.h HINTS ${HDF5_ROOT} ENV HDF5_ROOT
            PATH_SUFFIXES include hdf5/serial)
  find_library(GPUVITALS_HDF5_LIBRARY NAMES hdf5 hdf5_serial NAMES_PER_DIR
               HINTS ${HDF5_ROOT} ENV HDF5_ROOT PATH_SUFFIXES lib lib64)
  if(GPUVITALS_HDF5_INCLUDE_DIR AND GPUVITALS_HDF5_LIBRARY)
    add_library(gpuvitals::detail::libhdf5 UNKNOWN IMPORTED)
    set_target_properties(gpuvitals::detail::libhdf5 PROPERTIES
      IMPORTED_LOCATION "${GPUVITALS_HDF5_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${GPUVITALS_HDF5_INCLUDE_DIR}")
  endif()
endif()

if(NOT TARGET gpuvitals::detail::libdeflate)
  find_path(GPUVITALS_DEFLATE_INCLUDE_DIR libdeflate.h HINTS ${HDF5_ROOT} ENV HDF5_ROOT
            PATH_SUFFIXES include)
  find_library(GPUVITALS_DEFLATE_LIBRARY deflate HINTS ${HDF5_ROOT} ENV HDF5_ROOT
               PATH_SUFFIXES lib lib64)
  if(GPUVITALS_DEFLATE_INCLUDE_DIR AND GPUVITALS_DEFLATE_LIBRARY)
    add_library(gpuvitals::detail::libdeflate UNKNOWN IMPORTED)
    set_target_properties(gpuvitals::detail::libdeflate PROPERTIES
      IMPORTED_LOCATION "${GPUVITALS_DEFLATE_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${GPUVITALS_DEFLATE_INCLUDE_DIR}")
  endif()
endif()
