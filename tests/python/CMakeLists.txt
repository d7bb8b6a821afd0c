if(NOT TARGET gpuvitals_cli)
  return()
endif()

# The package as the wheel lays it out, made of links so that an edit needs no build.
set(packages ${PROJECT_BINARY_DIR}/python)
file(REMOVE_RECURSE ${packages}/gpuvitals)
file(MAKE_DIRECTORY ${packages}/gpuvitals)
file(GLOB modules CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/python/gpuvitals/*.py ${PROJECT_SOURCE_DIR}/python/gpuvitals/*.typed)
foreach(target IN LISTS modules
               ITEMS ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib ${PROJECT_SOURCE_DIR}/include)
  get_filename_component(name ${target} NAME)
  file(CREATE_LINK ${target} ${packages}/gpuvitals/${name} SYMBOLIC)
endforeach()

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
list(REMOVE_ITEM tests test_device.py)
foreach(file IN LISTS tests)
  string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" topic ${file})
  gpuvitals_python_test(python/${topic} ${file} PACKAGES=${packages})
endforeach()

if(TARGET gpuvitals::cuda AND CMAKE_CUDA_COMPILER_LOADED)
  add_library(python_solver MODULE solver.cu)
  target_link_libraries(python_solver PRIVATE CUDA::cudart)
  target_compile_options(python_solver PRIVATE -g)
  set_target_properties(python_solver PROPERTIES CUDA_STANDARD 17 CUDA_ARCHITECTURES 75-virtual)
  target_link_options(python_solver PRIVATE $<HOST_LINK:LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR}>)
  gpuvitals_warnings(python_solver)
  add_dependencies(python_solver with-stand-in)
  gpuvitals_python_test(stand-in/python test_device.py PACKAGES=${packages}
    SOLVER=$<TARGET_FILE:python_solver> GPUVITALS_CUPTI=${GPUVITALS_CUPTI_LIBRARY})
endif()
