# Adds the libraries that the gpuvitals program loads to an installed tree, with their licences, so
# that it runs on other machines. CPack runs this file for the archive, and the wheel includes it.

cmake_policy(VERSION 3.22...3.25)

# `name` is that of a file in the Debian package whose licence is wanted.
function(_gpuvitals_add_licence name folder)
  execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(COPY_FILE /usr/share/doc/${package}/copyright ${folder}/${package})
  else()
    message(WARNING "Add the licence of ${name} before you hand the package on.")
  endif()
endfunction()

# The C library is left to the machine, and so is libNAME for each further argument, a pattern.
function(gpuvitals_bundle_libraries root bindir datadir)
  set(programs ${root}/${bindir})
  cmake_path(SET folder NORMALIZE ${programs}/../lib/gpuvitals)
  set(licences ${root}/${datadir}/gpuvitals/licences)
  find_program(patchelf patchelf REQUIRED)

  string(JOIN | left c dl m mvec pthread resolv rt util ${ARGN})
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs}/gpuvitals
       RESOLVED_DEPENDENCIES_VAR libraries PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(${left})\\.so")
  file(MAKE_DIRECTORY ${folder} ${licences})
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(COPY_FILE ${library} ${folder}/${name})
    file(CHMOD ${folder}/${name} PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
    execute_process(COMMAND ${patchelf} --set-rpath $ORIGIN ${folder}/${name}
                    COMMAND_ERROR_IS_FATAL ANY)
    _gpuvitals_add_licence(${name} ${licences})
  endforeach()
  # What is compiled into the program, and asks for its notice to go with it.
  foreach(header CLI/App.hpp serial/hdf5.h)
    _gpuvitals_add_licence(${header} ${licences})
  endforeach()

  # The catalogue still finds CUDA where it was linked.
  foreach(program ${programs}/gpuvitals ${programs}/gpuvitals-scenarios)
    if(NOT EXISTS ${program})
      continue()
    endif()
    execute_process(COMMAND ${patchelf} --print-rpath ${program} OUTPUT_VARIABLE linked
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    string(JOIN : paths $ORIGIN/../lib/gpuvitals ${linked})
    execute_process(COMMAND ${patchelf} --set-rpath ${paths} ${program} COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
endfunction()

if(CPACK_TEMPORARY_DIRECTORY)
  gpuvitals_bundle_libraries(${CPACK_TEMPORARY_DIRECTORY} ${CPACK_GPUVITALS_BINDIR}
                             ${CPACK_GPUVITALS_DATADIR})
endif()
