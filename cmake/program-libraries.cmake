# Finds the libraries of the gpuvitals program, and names all that are missing at once.

find_package(Boost CONFIG QUIET)
foreach(package CLI11 pugixml simdjson SQLite3 tomlplusplus ZLIB)
  find_package(${package} QUIET)
endforeach()

set(missing_names "")
set(missing_packages "")
macro(_gpuvitals_need target name package)
  if(NOT TARGET ${target})
    list(APPEND missing_names ${name})
    string(APPEND missing_packages " ${package}")
  endif()
endmacro()
_gpuvitals_need(Boost::headers Boost libboost-dev)
_gpuvitals_need(CLI11::CLI11 CLI11 libcli11-dev)
_gpuvitals_need(gpuvitals::detail::libhdf5 HDF5 libhdf5-dev)
_gpuvitals_need(gpuvitals::detail::libdeflate libdeflate libdeflate-dev)
_gpuvitals_need(pugixml::pugixml pugixml libpugixml-dev)
_gpuvitals_need(simdjson::simdjson simdjson libsimdjson-dev)
_gpuvitals_need(SQLite::SQLite3 SQLite libsqlite3-dev)
_gpuvitals_need(tomlplusplus::tomlplusplus toml++ libtomlplusplus-dev)
_gpuvitals_need(ZLIB::ZLIB zlib zlib1g-dev)
if(missing_names)
  list(JOIN missing_names ", " missing_names)
  # CMake does not wrap a line that starts with a space.
  message(FATAL_ERROR " The gpuvitals program needs ${missing_names}; on Debian or Ubuntu, run: "
                      "apt install${missing_packages}")
endif()

# Debian's shared HDF5 loads curl, OpenSSL and some 25 more libraries for S3, which each start and
# each package would pay for. The archive beside it links without them, and then comes first.
function(_gpuvitals_prefer_static_hdf5 program)
  string(REGEX REPLACE "\\.so$" .a archive "${GPUVITALS_HDF5_LIBRARY}")
  find_library(GPUVITALS_SZIP_LIBRARY sz)
  if(NOT EXISTS "${archive}" OR NOT GPUVITALS_SZIP_LIBRARY)
    return()
  endif()
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_INCLUDES ${GPUVITALS_HDF5_INCLUDE_DIR})
  set(CMAKE_REQUIRED_LIBRARIES ${archive} ${GPUVITALS_SZIP_LIBRARY} ZLIB::ZLIB ${CMAKE_DL_LIBS})
  check_cxx_source_compiles([[
    #include <hdf5.h>
    int main() { return H5Dread(H5Dopen2(H5Fopen("", 0, 0), "", 0), 0, 0, 0, 0, 0); }]]
    GPUVITALS_STATIC_HDF5_LINKS)
  if(GPUVITALS_STATIC_HDF5_LINKS)
    target_link_libraries(${program} PRIVATE ${CMAKE_REQUIRED_LIBRARIES})
    # Filter plugins call back into HDF5.
    target_link_options(${program} PRIVATE
      LINKER:--as-needed,--dynamic-list=${PROJECT_SOURCE_DIR}/cli/exports.list)
  endif()
endfunction()
