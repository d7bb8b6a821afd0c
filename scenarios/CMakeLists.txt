# Every file here but main.cpp is part of the catalogue: a new scenario needs no line elsewhere.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")

add_library(gpuvitals_catalogue OBJECT ${sources})
target_include_directories(gpuvitals_catalogue PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gpuvitals_catalogue
  PUBLIC gpuvitals::compiled gpuvitals::workload gpuvitals::hdf5)
# Each file would spend most of its time on the same headers.
set_target_properties(gpuvitals_catalogue PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# Not less: the linker takes parts of the loader from here.
target_compile_options(gpuvitals_catalogue PRIVATE $<$<CONFIG:Release>:-O1>)
# Line tables, so that findings say where.
target_compile_options(gpuvitals_catalogue PRIVATE -g1)
gpuvitals_warnings(gpuvitals_catalogue)

add_executable(gpuvitals-scenarios main.cpp)
target_link_libraries(gpuvitals-scenarios PRIVATE gpuvitals_catalogue)
set_target_properties(gpuvitals-scenarios PROPERTIES GPUVITALS_PREFER_STATIC_HDF5 ON)
gpuvitals_warnings(gpuvitals-scenarios)
