# gpuvitals_tool: all that the gpuvitals program does. It never links CUDA.
add_library(gpuvitals_tool STATIC)
target_include_directories(gpuvitals_tool PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gpuvitals_tool PUBLIC gpuvitals::compiled
  PRIVATE gpuvitals::hdf5 pugixml::pugixml simdjson::simdjson tomlplusplus::tomlplusplus ZLIB::ZLIB
          Boost::headers SQLite::SQLite3)
gpuvitals_warnings(gpuvitals_tool)

# Its folders that mostly wait for other programs, or put a few results into words.
set(cold_folders diagnose doctor gate init nightly output)
add_library(gpuvitals_tool_cold OBJECT)
get_target_property(links gpuvitals_tool LINK_LIBRARIES)
target_link_libraries(gpuvitals_tool_cold PRIVATE ${links})
target_include_directories(gpuvitals_tool_cold PRIVATE
  $<TARGET_PROPERTY:gpuvitals_tool,INCLUDE_DIRECTORIES>)
target_compile_options(gpuvitals_tool_cold PRIVATE ${gpuvitals_barely_optimized})
gpuvitals_warnings(gpuvitals_tool_cold)
target_sources(gpuvitals_tool PRIVATE $<TARGET_OBJECTS:gpuvitals_tool_cold>)

# A unity build makes one file of each folder.
set_target_properties(gpuvitals_tool gpuvitals_tool_cold PROPERTIES UNITY_BUILD_MODE GROUP)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "^(compiled|inside)/")
foreach(source IN LISTS sources)
  string(REGEX MATCH "^(readers/results|[a-z]+)" folder ${source})
  string(MAKE_C_IDENTIFIER ${folder} group)
  if(folder IN_LIST cold_folders)
    target_sources(gpuvitals_tool_cold PRIVATE ${source})
  else()
    target_sources(gpuvitals_tool PRIVATE ${source})
  endif()
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

add_subdirectory(inside)

# At -O2, g++ does not vectorize the loop in which a report spends its time.
set_source_files_properties(statistics/noise_model.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
