# These need no network. `packaging/check wheel` builds and installs a real wheel.
if(NOT GPUVITALS_PROGRAMS)
  return()
endif()

gpuvitals_test_executable(wheel-launcher ${PROJECT_SOURCE_DIR}/packaging/wheel/launcher.cpp)
gpuvitals_python_test(wheel/packaging test_packaging.py
  LAUNCHER=$<TARGET_FILE:wheel-launcher> CXX=${CMAKE_CXX_COMPILER} CMAKE=${CMAKE_COMMAND})
