# Builds and runs each file in examples/. Its first line may name more targets: "// links: ...".

find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cpp)
if(CMAKE_CUDA_COMPILER_LOADED)
  file(GLOB cuda_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cu)
  list(APPEND sources ${cuda_sources})
endif()

foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  file(STRINGS ${source} links LIMIT_COUNT 1 REGEX "^// links: ")
  string(REGEX MATCHALL "[A-Za-z]+::[a-z0-9_]+" links "${links}")
  if(gpuvitals::cuda IN_LIST links AND NOT TARGET gpuvitals::cuda)
    continue()
  endif()

  set(target example-${name})
  gpuvitals_test_executable(${target} ${source} LINK ${links})

  file(STRINGS ${source} scenarios REGEX "^GPUVITALS_SCENARIO")
  if(scenarios)
    gpuvitals_add_scenarios(${target} DEVICES host PREFIX examples/)
    continue()
  endif()
  set(launcher "")
  if(gpuvitals::cuda IN_LIST links)
    set(launcher with-stand-in)
  endif()
  gpuvitals_test(examples/${name} example ${launcher} $<TARGET_FILE:${target}>)
endforeach()

gpuvitals_python_test(examples/docs docs_test.py)
gpuvitals_python_test(examples/glossary glossary_test.py)
if(TARGET gpuvitals_cli)
  gpuvitals_python_test(examples/tutorial tutorial_test.py)
endif()
