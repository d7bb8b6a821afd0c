# What a release has promised. Add to these tests; change nothing that they already ask for.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(links gpuvitals::doctest gpuvitals::benchmark gpuvitals::hdf5 gpuvitals::workload)
if(TARGET gpuvitals::cuda)
  list(APPEND links gpuvitals::cuda)
else()
  list(FILTER sources EXCLUDE REGEX "/use_cuda\\.cpp$")
endif()

gpuvitals_test_executable(compatibility ${sources} LINK ${links})
target_compile_definitions(compatibility PRIVATE
  PROJECT_VERSION="${PROJECT_VERSION}" DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set_target_properties(compatibility PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

gpuvitals_test(compatibility/names unit compatibility doctest --test-suite-exclude=cuda)
gpuvitals_test(compatibility/benchmark unit compatibility benchmark)
gpuvitals_test(compatibility/scenarios unit compatibility --device host)
gpuvitals_test(compatibility/self_test unit compatibility --self-test --device host)
if(TARGET gpuvitals::cuda)
  gpuvitals_test(compatibility/cuda unit
    with-stand-in $<TARGET_FILE:compatibility> doctest --test-suite=cuda)
endif()

if(GPUVITALS_PROGRAMS)
  gpuvitals_python_test(compatibility/programs programs_test.py
    DOCTEST_PROGRAM=$<TARGET_FILE:failing-doctest>)
  gpuvitals_python_test(compatibility/python python_test.py PACKAGES=${PROJECT_BINARY_DIR}/python)
  gpuvitals_python_test(compatibility/cmake cmake_test.py CXX=${CMAKE_CXX_COMPILER}
    INSTALLS=$<BOOL:${GPUVITALS_INSTALL}> WITH_CUDA=$<TARGET_EXISTS:gpuvitals::cuda>)
endif()
