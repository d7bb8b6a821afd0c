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
foreach(file IN LISTS tests)
  string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" topic ${file})
  gpuvitals_python_test(python/${topic} ${file} PACKAGES=${packages})
endforeach()
