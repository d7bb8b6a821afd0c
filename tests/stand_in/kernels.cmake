# What stands for the workload's kernels and for cuDNN's.
if(TARGET gpuvitals::detail::cudnn)
  target_sources(gpuvitals_stand_in PRIVATE kernels.cpp cudnn.cpp)
  target_include_directories(gpuvitals_stand_in SYSTEM PRIVATE ${GPUVITALS_CUDNN_INCLUDE_DIR})
  set_source_files_properties(kernels.cpp cudnn.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()
