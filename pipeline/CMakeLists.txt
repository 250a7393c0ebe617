saccade_add_module(settings FOLDERS settings LIBRARIES system::inih)
saccade_add_module(frame SOURCES events.c frame.c)
saccade_add_module(engine SOURCES engine/backend_cpu.c engine/engine.c engine/findings.c
  engine/gpu_jpeg.c engine/level.c engine/plan.c engine/search.c)
saccade_add_module(device FOLDERS device)
saccade_add_module(stream FOLDERS stream)
include(user/user.cmake)
file(GLOB sinks CONFIGURE_DEPENDS sinks/*.c)
saccade_add_module(sinks SOURCES ${sinks} FOLDERS sinks/kinds)
include(sinks/live/live.cmake)
saccade_add_module(api FOLDERS api)
target_compile_definitions(api PRIVATE SACCADE_VERSION_TEXT="${PROJECT_VERSION}")

set(host_modules platform board gpu capture jpeg_luma grayscale binarize gradient gate detect
  frame_log pictures report doctor settings frame engine device stream sinks api)
list(APPEND host_modules live)
set(device_modules)
if(SACCADE_HAS_CUDA)
  target_sources(engine PRIVATE engine/backend_cuda.c engine/cuda_lane.c engine/frame_graph.c
    engine/tuning.c)
  target_link_libraries(engine PUBLIC cuda::headers)
  list(APPEND host_modules detect_jobs)
  set(device_modules gpu_kernels jpeg_kernels grayscale_kernels binarize_kernels gate_kernels detect_kernels warp_kernels
    cuda::runtime)
else()
  target_sources(engine PRIVATE engine/backend_absent.c)
endif()

# Tests link the host's modules to the real kernels and runtime, or to stand-ins for them.
set(SACCADE_HOST_MODULES ${host_modules} PARENT_SCOPE)
set(SACCADE_DEVICE_MODULES ${device_modules} PARENT_SCOPE)

add_library(saccade_library SHARED)
target_link_libraries(saccade_library PRIVATE ${host_modules} ${device_modules})
target_include_directories(saccade_library PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/platform/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/pipeline/include>)
set_target_properties(saccade_library PROPERTIES
  OUTPUT_NAME saccade LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# It has only the public headers to include.
file(GLOB program RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS cli/*.c)
add_executable(saccade_program ${program})
target_link_libraries(saccade_program PRIVATE saccade_library Threads::Threads m)
set_target_properties(saccade_program PROPERTIES
  OUTPUT_NAME saccade RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
