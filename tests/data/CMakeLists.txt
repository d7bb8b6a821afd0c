if(NOT TARGET gpuvitals::hdf5)
  return()
endif()

find_package(rapidcheck REQUIRED)
find_package(simdjson REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(liblzf REQUIRED IMPORTED_TARGET liblzf)

gpuvitals_test_program(data
  SOURCES dataset_test.cpp decoding_test.cpp loader_test.cpp mapping_test.cpp variants_test.cpp
  LINK gpuvitals::hdf5 rapidcheck simdjson::simdjson PkgConfig::liblzf)
set_tests_properties(data/variants PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
gpuvitals_test_program(data-memory SOURCES allocation_test.cpp LINK gpuvitals::hdf5)

if(GPUVITALS_PROGRAMS)
  gpuvitals_python_test(data/diagnose test_diagnose.py)
  gpuvitals_python_test(data/discovery test_discovery.py)
endif()
