saccade_add_module(settings SOURCES settings/ini.c settings/regions.c settings/sources.c
  settings/table.c settings/values.c LIBRARIES system::inih)
saccade_add_module(frame SOURCES events.c frame.c)
saccade_add_module(engine SOURCES engine/backend_cpu.c engine/engine.c engine/gpu_jpeg.c
  engine/level.c engine/plan.c engine/search.c)
saccade_add_module(device SOURCES device/device.c device/graph_check.c device/history.c
  device/model.c device/scheduler.c)
saccade_add_module(stream SOURCES stream/backlog.c stream/degrade.c stream/dispatcher.c
  stream/input.c stream/input_backlog.c stream/input_capture.c stream/input_push.c
  stream/input_silence.c stream/miss_cause.c stream/stream.c stream/stream_delivery.c
  stream/stream_results.c stream/timetable.c stream/visits.c)
file(GLOB sink_kinds CONFIGURE_DEPENDS sinks/kinds/*.c)
saccade_add_module(sinks SOURCES sinks/kinds.c sinks/paths.c sinks/pictures.c sinks/runner.c
  sinks/sensors.c sinks/sinks.c ${sink_kinds})
include(sinks/live/live.cmake)
saccade_add_module(api SOURCES api/camera_listing.c api/load.c api/pipeline.c api/priority.c
  api/nvmm.c api/push.c api/queries.c api/results.c api/run_info.c api/start.c)
target_compile_definitions(api PRIVATE SACCADE_VERSION_TEXT="${PROJECT_VERSION}")

set(host_modules platform board gpu capture jpeg_luma grayscale binarize gradient gate detect frame_log
  pictures recorder report doctor settings frame engine device stream sinks api)
list(APPEND host_modules live)
set(device_modules)
if(SACCADE_HAS_CUDA)
  target_sources(engine PRIVATE engine/backend_cuda.c engine/cuda_lane.c engine/frame_graph.c)
  target_link_libraries(engine PUBLIC cuda::headers)
  list(APPEND host_modules detect_jobs)
  set(device_modules gpu_kernels jpeg_kernels grayscale_kernels binarize_kernels gate_kernels detect_kernels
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
add_executable(saccade_program cli/command_bench.c cli/command_doctor.c cli/command_report.c
  cli/command_run.c cli/console.c cli/flags.c cli/main.c
  cli/run_options.c cli/service.c)
target_link_libraries(saccade_program PRIVATE saccade_library Threads::Threads m)
set_target_properties(saccade_program PROPERTIES
  OUTPUT_NAME saccade RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} BUILD_RPATH_USE_ORIGIN ON)
