file(GLOB_RECURSE paths CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp
     ${PROJECT_SOURCE_DIR}/kernels/include/*.hpp)
find_package(GTest REQUIRED)
find_package(Catch2 REQUIRED)
set(links gpuvitals::doctest gpuvitals::benchmark GTest::gtest Catch2::Catch2)
if(TARGET gpuvitals::cuda)
  list(APPEND links gpuvitals::detail::toolkit)
else()
  list(FILTER paths EXCLUDE REGEX "/include/gpuvitals/(.*/)?cuda/")
endif()

list(TRANSFORM paths REPLACE "^.*/include/(gpuvitals/)" "\\1" OUTPUT_VARIABLE public)
list(FILTER public EXCLUDE REGEX /detail/)
set(cxx17 ${public})
list(FILTER cxx17 EXCLUDE REGEX "/(data|workload)/|/scenario\\.hpp$")

function(gpuvitals_header_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/kernels/include)
  target_link_libraries(${target} PRIVATE ${links})
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  gpuvitals_warnings(${target})
endfunction()

# Every header compiles alone. That takes minutes, so ci/lint asks for it and no test does.
add_custom_target(headers-alone)
foreach(set public cxx17)
  set(sources "")
  foreach(header IN LISTS ${set})
    file(CONFIGURE OUTPUT alone/${header}.cpp CONTENT "#include <${header}>\n")
    list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp)
  endforeach()
  gpuvitals_header_objects(headers-alone-${set} EXCLUDE_FROM_ALL ${sources})
  add_dependencies(headers-alone headers-alone-${set})
endforeach()
target_link_libraries(headers-alone-public PRIVATE gpuvitals::hdf5)
# Compiled mode, without waiting for the library.
target_compile_definitions(headers-alone-cxx17 PRIVATE GPUVITALS_COMPILED)
set_target_properties(headers-alone-cxx17 PROPERTIES GPUVITALS_COMPILED ON CXX_STANDARD 17)

# There are hundreds of detail headers, so one compile reads them all. Each is a Clang submodule,
# which sees only what it includes, and standard.hpp.
find_program(GPUVITALS_CLANG NAMES clang++-19 clang++)
set(submodules "")
foreach(path IN LISTS paths)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
  string(MAKE_C_IDENTIFIER ${name} name)
  string(APPEND submodules "  module ${name} { header \"${path}\" export * }\n")
endforeach()
file(CONFIGURE OUTPUT alone.modulemap CONTENT "module alone {\n${submodules}}\n")
add_custom_target(headers-alone-details
  COMMAND ${GPUVITALS_CLANG} -std=c++20 -DGPUVITALS_COMPILED -w
          "-I$<JOIN:$<TARGET_PROPERTY:headers-alone-public,INCLUDE_DIRECTORIES>,;-I>"
          -include ${CMAKE_CURRENT_SOURCE_DIR}/standard.hpp
          -fmodules -fno-implicit-module-maps -fmodule-name=alone
          -Xclang -fmodules-local-submodule-visibility -Xclang -emit-module
          -c -xc++ alone.modulemap -o alone.pcm
  COMMAND_EXPAND_LISTS VERBATIM)
add_dependencies(headers-alone headers-alone-details)

# Header-only mode links from two translation units: one object, given to the linker twice.
# A file has one test framework, since their macros clash.
list(FILTER public EXCLUDE REGEX "/(googletest|catch2)\\.hpp$")
list(JOIN public ">\n#include <" all)
file(CONFIGURE OUTPUT every_header.cpp CONTENT "#include <${all}>\n")
gpuvitals_header_objects(every-header ${CMAKE_CURRENT_BINARY_DIR}/every_header.cpp)
target_link_libraries(every-header PRIVATE gpuvitals::hdf5)
gpuvitals_test(headers/link_twice unit ${CMAKE_CXX_COMPILER} -r -nostdlib -o twice.o
               $<TARGET_OBJECTS:every-header> $<TARGET_OBJECTS:every-header>)

gpuvitals_python_test(headers/layers layers_test.py)
