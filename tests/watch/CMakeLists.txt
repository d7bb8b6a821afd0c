gpuvitals_test_program(causes SOURCES written_traces_test.cpp hooked_traces_test.cpp)

if(TARGET gpuvitals_cli)
  foreach(topic transparency output signals names terminal findings ranks steps)
    gpuvitals_python_test(watch/${topic} test_${topic}.py HAS_CUDA=$<TARGET_EXISTS:gpuvitals::cuda>)
  endforeach()
endif()

if(TARGET gpuvitals_cli AND CMAKE_CUDA_COMPILER_LOADED)
  # With nothing of ours: not even the links that a test's program gets.
  add_executable(unedited unedited.cu)
  target_include_directories(unedited SYSTEM PRIVATE ${GPUVITALS_CUPTI_INCLUDE_DIR})
  target_link_libraries(unedited PRIVATE CUDA::cudart Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(unedited PRIVATE $<HOST_LINK:LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR}>)
  target_compile_options(unedited PRIVATE -g)
  set_target_properties(unedited PROPERTIES CUDA_STANDARD 17
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} CUDA_ARCHITECTURES 75-virtual)
  gpuvitals_warnings(unedited)
  add_dependencies(unedited with-stand-in)

  # It replaces clock_gettime, as a sanitizer does.
  add_executable(flood flood.cpp)
  target_compile_options(flood PRIVATE -O1 -fno-sanitize=all)
  target_link_options(flood PRIVATE -fno-sanitize=all)
  target_link_libraries(flood PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  gpuvitals_warnings(flood)
  target_include_directories(flood SYSTEM PRIVATE
    ${CUDAToolkit_INCLUDE_DIRS} ${GPUVITALS_CUPTI_INCLUDE_DIR})
  set_target_properties(flood PROPERTIES
    ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

  gpuvitals_python_test(stand-in/watch-kernels test_kernels.py UNEDITED=$<TARGET_FILE:unedited>
    FLOOD=$<TARGET_FILE:flood> EXERCISE=$<TARGET_FILE:exercise>
    GPUVITALS_CUPTI=${GPUVITALS_CUPTI_LIBRARY})
endif()
