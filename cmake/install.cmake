include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gpuvitals)

set_target_properties(gpuvitals_core PROPERTIES EXPORT_NAME gpuvitals)
set_target_properties(gpuvitals_cxx20 PROPERTIES EXPORT_NAME detail::cxx20)
install(TARGETS gpuvitals_core gpuvitals_cxx20 EXPORT gpuvitals-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/gpuvitals TYPE INCLUDE)

# A project that installs us with itself builds the library only if it links it.
if(PROJECT_IS_TOP_LEVEL)
  set_target_properties(gpuvitals_compiled PROPERTIES EXCLUDE_FROM_ALL OFF)
endif()
install(TARGETS gpuvitals_compiled EXPORT gpuvitals-compiled OPTIONAL)
install(FILES src/compiled/cuda.cpp DESTINATION ${package_folder})

file(GLOB_RECURSE headers CONFIGURE_DEPENDS include/*.hpp)
set(single_header ${PROJECT_BINARY_DIR}/single-header/gpuvitals.hpp)
set(joiner ${PROJECT_SOURCE_DIR}/cmake/single-header.cmake)
add_custom_command(OUTPUT ${single_header} DEPENDS ${headers} ${joiner} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOUT=${single_header} -P ${joiner})
add_custom_target(gpuvitals_single_header ALL DEPENDS ${single_header})
install(FILES ${single_header} LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/gpuvitals)

set(workload_needs "")
if(GPUVITALS_PROGRAMS)
  # The programs find their libraries where they were linked, as toolkits are seldom on the path.
  set_target_properties(gpuvitals_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS gpuvitals_cli EXPORT gpuvitals-targets)
  cmake_path(SET beside_programs NORMALIZE ${CMAKE_INSTALL_BINDIR}/../lib)
  install(TARGETS gpuvitals_inside DESTINATION ${beside_programs})
  install(DIRECTORY python/hook/ DESTINATION ${beside_programs}/gpuvitals/python
          FILES_MATCHING PATTERN "*.py" PATTERN __pycache__ EXCLUDE)
  install(FILES src/inside/inside.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gpuvitals)
endif()
if(gpuvitals_with_catalogue)
  set_target_properties(gpuvitals-scenarios PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS gpuvitals-scenarios COMPONENT catalogue)
  install(FILES $<TARGET_FILE:gpuvitals_workload> TYPE LIB COMPONENT catalogue)
  install(DIRECTORY kernels/include/gpuvitals TYPE INCLUDE COMPONENT catalogue)
  get_target_property(workload_needs gpuvitals_workload LINK_LIBRARIES)
  list(FILTER workload_needs INCLUDE REGEX "^gpuvitals::(hdf5|cuda|detail::cudnn)$")
endif()

configure_package_config_file(cmake/gpuvitals-config.cmake.in package/gpuvitals-config.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(package/gpuvitals-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(EXPORT gpuvitals-targets NAMESPACE gpuvitals:: DESTINATION ${package_folder})
install(EXPORT gpuvitals-compiled NAMESPACE gpuvitals:: DESTINATION ${package_folder})
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ cmake/ DESTINATION ${package_folder}
  FILES_MATCHING PATTERN "*.cmake"
  REGEX "/(cuda|hdf5|install|own-build|program-libraries|single-header|warnings)\\.cmake$" EXCLUDE)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  if(GPUVITALS_PROGRAMS)
    set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/bundle-libraries.cmake)
    set(CPACK_GPUVITALS_BINDIR ${CMAKE_INSTALL_BINDIR})
    set(CPACK_GPUVITALS_DATADIR ${CMAKE_INSTALL_DATADIR})
  endif()
  include(CPack)
endif()
