# The programs that speed.py runs, and stage_times.
add_executable(frame_time frame_time.c)
target_link_libraries(frame_time PRIVATE saccade_library)
add_executable(stage_times stage_times.c)
target_link_libraries(stage_times PRIVATE saccade_library m)
set(programs frame_time stage_times)

if(SACCADE_HAS_CUDA)
  target_compile_definitions(stage_times PRIVATE WITH_CUDA)
  target_link_libraries(stage_times PRIVATE cuda::runtime)
  add_executable(kernel_times kernel_times.c)
  target_link_libraries(kernel_times PRIVATE ${SACCADE_HOST_MODULES} ${SACCADE_DEVICE_MODULES})
  add_executable(jpeg_times jpeg_times.c)
  target_link_libraries(jpeg_times PRIVATE ${SACCADE_HOST_MODULES} ${SACCADE_DEVICE_MODULES})
  list(APPEND programs kernel_times jpeg_times)

  find_path(nvjpeg_INCLUDE_DIR nvjpeg.h HINTS ${cudart_INCLUDE_DIR} NO_DEFAULT_PATH)
  find_library(nvjpeg_LIBRARY nvjpeg HINTS ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES}
    NO_DEFAULT_PATH)
  if(nvjpeg_INCLUDE_DIR AND nvjpeg_LIBRARY)
    target_compile_definitions(jpeg_times PRIVATE WITH_NVJPEG)
    target_include_directories(jpeg_times SYSTEM PRIVATE ${nvjpeg_INCLUDE_DIR})
    target_link_libraries(jpeg_times PRIVATE ${nvjpeg_LIBRARY})
  endif()
endif()

set_target_properties(${programs} PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench BUILD_RPATH_USE_ORIGIN ON)
