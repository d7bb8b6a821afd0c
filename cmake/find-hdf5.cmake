# Defines gpuvitals::detail::libhdf5 and gpuvitals::detail::libdeflate, each if it is found.
# CMake's own FindHDF5 is of no use here: it fails in a project that has not enabled C.
# To choose another build of either library, put its prefix in CMAKE_PREFIX_PATH or HDF5_ROOT.

# The paths are cached as STEM_INCLUDE_DIR and STEM_LIBRARY. Further arguments name the library.
function(_gpuvitals_import_library target stem header)
  if(TARGET ${target})
    return()
  endif()
  set(hints HINTS ${HDF5_ROOT} ENV HDF5_ROOT)
  find_path(${stem}_INCLUDE_DIR ${header} ${hints} PATH_SUFFIXES include hdf5/serial)
  find_library(${stem}_LIBRARY NAMES ${ARGN} NAMES_PER_DIR ${hints} PATH_SUFFIXES lib lib64)
  if(${stem}_INCLUDE_DIR AND ${stem}_LIBRARY)
    add_library(${target} UNKNOWN IMPORTED)
    set_target_properties(${target} PROPERTIES
      IMPORTED_LOCATION "${${stem}_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${${stem}_INCLUDE_DIR}")
  endif()
endfunction()

_gpuvitals_import_library(gpuvitals::detail::libhdf5 GPUVITALS_HDF5 hdf5.h hdf5 hdf5_serial)
_gpuvitals_import_library(gpuvitals::detail::libdeflate GPUVITALS_DEFLATE libdeflate.h deflate)
