file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gpuvitals_cli ${sources})
add_executable(gpuvitals::cli ALIAS gpuvitals_cli)
set_target_properties(gpuvitals_cli PROPERTIES OUTPUT_NAME gpuvitals EXPORT_NAME cli
  GPUVITALS_PREFER_STATIC_HDF5 ON)
target_link_libraries(gpuvitals_cli PRIVATE gpuvitals_tool CLI11::CLI11)
add_dependencies(gpuvitals_cli gpuvitals_inside)
gpuvitals_warnings(gpuvitals_cli)
target_compile_options(gpuvitals_cli PRIVATE ${gpuvitals_barely_optimized})
# The linker keeps the first copy of an inline function, so the optimized objects come first.
target_sources(gpuvitals_cli PRIVATE
  $<TARGET_OBJECTS:gpuvitals_tool> $<TARGET_OBJECTS:gpuvitals_compiled>)

# `gpuvitals init` pins the commit that was built, so each build asks for it. The file is also
# written now, for tools that read a build folder without building.
set(origin ${CMAKE_CURRENT_BINARY_DIR}/build_origin.cpp)
set(write_origin ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUT=${origin}
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/build-origin.cmake)
execute_process(COMMAND ${write_origin})
add_custom_target(gpuvitals_build_origin COMMAND ${write_origin} BYPRODUCTS ${origin} VERBATIM
                  COMMENT "Noting the commit")
add_dependencies(gpuvitals_cli gpuvitals_build_origin)
target_sources(gpuvitals_cli PRIVATE ${origin})
set_source_files_properties(${origin} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR})
