# What a wheel has beyond the install rules. pip's build adds this folder to the project. To pack a
# build that exists, packaging/build-wheel makes it a project of its own, and names that in BUILT.
cmake_minimum_required(VERSION 3.22...3.25)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(gpuvitals_wheel LANGUAGES CXX)
  install(SCRIPT ${BUILT}/cmake_install.cmake)
endif()
cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)

add_executable(gpuvitals_launcher launcher.cpp)
target_compile_features(gpuvitals_launcher PRIVATE cxx_std_20)
target_include_directories(gpuvitals_launcher PRIVATE ${root}/include)
target_link_options(gpuvitals_launcher PRIVATE LINKER:--as-needed)
set_target_properties(gpuvitals_launcher PROPERTIES
  OUTPUT_NAME gpuvitals RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
install(TARGETS gpuvitals_launcher DESTINATION ${SKBUILD_SCRIPTS_DIR})

# A wheel that pip builds stays on its machine, and uses the libraries there. Every manylinux system
# has the three that are left out, and copies of them would ask for a newer C library.
if(GPUVITALS_DETAIL_PORTABLE)
  install(CODE "include([==[${root}/packaging/bundle-libraries.cmake]==])
    gpuvitals_bundle_libraries(\"\${CMAKE_INSTALL_PREFIX}\" bin share stdc[+][+] gcc_s z)")
endif()
