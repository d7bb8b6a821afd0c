# A doctest program that runs on a pretended machine of its own.
function(gpuvitals_stand_in_test name)
  gpuvitals_test_executable(tests-${name} ${name}_test.cpp LINK gpuvitals_test_main ${ARGN})
  target_include_directories(tests-${name} PRIVATE ../stand_in)
  add_dependencies(tests-${name} with-stand-in)
  gpuvitals_test(stand-in/${name} unit with-stand-in $<TARGET_FILE:tests-${name}>)
endfunction()

gpuvitals_stand_in_test(nvml)
gpuvitals_stand_in_test(cards)

foreach(peer Header Binding Workflows)
  string(TOLOWER ${peer} name)
  gpuvitals_python_test(gpu-tools/${name} test_against_tools.${peer}
                        COMPILER=${CMAKE_CXX_COMPILER})
  set_tests_properties(gpu-tools/${name} PROPERTIES SKIP_REGULAR_EXPRESSION "OK \\(skipped")
endforeach()

gpuvitals_python_test(workflows/recipe test_recipe.Workflows)

gpuvitals_test_executable(card-user card_user.cpp)
target_include_directories(card-user PRIVATE ../stand_in)
gpuvitals_python_test(stand-in/ctest test_ctest.py CARD_USER=$<TARGET_FILE:card-user>
  CMAKE=${CMAKE_COMMAND} CTEST=${CMAKE_CTEST_COMMAND} CXX=${CMAKE_CXX_COMPILER}
  CMAKE_GENERATOR=${CMAKE_GENERATOR})

if(TARGET gpuvitals_cli)
  gpuvitals_python_test(stand-in/doctor test_doctor.py)
endif()

if(NOT TARGET gpuvitals::cuda)
  return()
endif()
gpuvitals_stand_in_test(device gpuvitals::cuda)
gpuvitals_stand_in_test(timeline gpuvitals::cuda)

gpuvitals_test_executable(replay-profile replay_profile.cpp
                          LINK gpuvitals_stand_in gpuvitals::cuda)
add_dependencies(replay-profile with-stand-in)
gpuvitals_python_test(stand-in/replay test_replay.py REPLAY=$<TARGET_FILE:replay-profile>)

if(CMAKE_CUDA_COMPILER_LOADED)
  gpuvitals_test_executable(exercise exercise.cu LINK gpuvitals_stand_in gpuvitals::cuda)
  add_dependencies(exercise with-stand-in)
  gpuvitals_python_test(stand-in/strictness test_strictness.py EXERCISE=$<TARGET_FILE:exercise>)
  gpuvitals_python_test(stand-in/failing-calls test_failing_calls.py
                        EXERCISE=$<TARGET_FILE:exercise>)

  add_library(hardware-kernels STATIC hardware_kernels.cu)
  gpuvitals_warnings(hardware-kernels)
  gpuvitals_stand_in_test(counts gpuvitals_stand_in hardware-kernels gpuvitals::cuda)
  gpuvitals_test_executable(tests-hardware hardware_test.cu known_counts_test.cpp
                            LINK hardware-kernels gpuvitals_test_main gpuvitals::cuda)
  add_test(NAME cuda/hardware COMMAND tests-hardware)
  set_tests_properties(cuda/hardware PROPERTIES
    LABELS cuda RUN_SERIAL ON TIMEOUT 300 SKIP_REGULAR_EXPRESSION "test cases: +0 ")
  gpuvitals_test(stand-in/hardware stand-in
    with-stand-in $<TARGET_FILE:tests-hardware> --test-case-exclude=*growth*)
  gpuvitals_test(stand-in/hardware-wsl stand-in
    with-stand-in --quirk wsl $<TARGET_FILE:tests-hardware> --test-case=*unified*)
endif()

if(TARGET gpuvitals::detail::cudnn AND CMAKE_CUDA_COMPILER_LOADED)
  gpuvitals_python_test(stand-in/failing-workload test_failing_workload.py
                        WORKLOAD_TESTS=$<TARGET_FILE:tests-workload-cuda>)
  if(TARGET gpuvitals-scenarios)
    gpuvitals_python_test(stand-in/catalogue test_catalogue.py)
    # It builds the release preset, so a sanitizer's build would learn nothing from it.
    if(NOT CMAKE_CXX_FLAGS MATCHES sanitize)
      gpuvitals_python_test(stand-in/recipe test_recipe.CleanCheckout)
      set_tests_properties(stand-in/recipe PROPERTIES
        TIMEOUT 1800 PROCESSORS 2 SKIP_REGULAR_EXPRESSION "OK \\(skipped")
    endif()
  endif()
endif()
