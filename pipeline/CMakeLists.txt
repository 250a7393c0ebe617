saccade_add_module(settings SOURCES settings/ini.c settings/table.c settings/values.c
  LIBRARIES system::inih)
saccade_add_module(schedule SOURCES schedule/backlog.c schedule/degrade.c schedule/judge.c
  schedule/timetable.c)
saccade_add_module(sinks SOURCES sinks/events.c sinks/outputs.c sinks/paths.c sinks/picture_sink.c
  sinks/sensors.c sinks/text_sink.c)
saccade_add_module(recording SOURCES recording.c)
saccade_add_module(engine SOURCES engine/backend_cpu.c engine/engine.c engine/level.c)
saccade_add_module(pipeline SOURCES camera_listing.c conditions.c intake.c intake_frame.c pipeline.c
  priority.c process.c push.c)
target_compile_definitions(pipeline PRIVATE SACCADE_VERSION_TEXT="${PROJECT_VERSION}")

set(host_modules platform board gpu capture grayscale binarize gradient gate detect frame_log
  pictures recorder recording report doctor settings schedule sinks engine pipeline)
set(device_modules)
if(SACCADE_HAS_CUDA)
  target_sources(engine PRIVATE engine/backend_cuda.c engine/frame_graph.c)
  target_link_libraries(engine PUBLIC cuda::headers)
  list(APPEND host_modules detect_jobs)
  set(device_modules gpu_kernels grayscale_kernels binarize_kernels gate_kernels detect_kernels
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
  cli/run_options.c)
target_link_libraries(saccade_program PRIVATE saccade_library Threads::Threads m)
set_target_properties(saccade_program PROPERTIES
  OUTPUT_NAME saccade RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} BUILD_RPATH_USE_ORIGIN ON)
