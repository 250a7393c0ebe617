# The element and NVMM in C, so that the sanitizers reach them. tests/e2e has the rest.

add_library(push_timer SHARED ../bench/push_timer.c)
target_include_directories(push_timer PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(push_timer PUBLIC saccade_library)
set_target_properties(push_timer PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} BUILD_RPATH_USE_ORIGIN ON)

function(saccade_skip_adapter_test name reason)
  saccade_add_test(${name} SOURCES ../tegra/skipped.c LABELS gstreamer)
  target_compile_definitions(test_${name} PRIVATE "SKIP_REASON=\"${reason}\"")
endfunction()

find_library(gstcheck_LIBRARY gstcheck-1.0)
if(NOT TARGET saccade_element OR NOT gstcheck_LIBRARY OR SACCADE_SANITIZE MATCHES thread)
  saccade_skip_adapter_test(element "it needs GStreamer, whose locks ThreadSanitizer cannot see")
  return()
endif()

saccade_add_test(element SOURCES test_element.c ../tegra/portrait.c LABELS gstreamer
  MODULES saccade_element ${SACCADE_HOST_MODULES} ${SACCADE_DEVICE_MODULES} ${gstcheck_LIBRARY})
set(glib_leaks LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/support/leaks.supp)
set_property(TEST element APPEND PROPERTY ENVIRONMENT ${glib_leaks})

add_executable(element_time ../bench/element_time.c)
target_link_libraries(element_time PRIVATE saccade_element push_timer ${gstcheck_LIBRARY})

find_path(egl_INCLUDE_DIR EGL/egl.h)
if(NOT SACCADE_HAS_CUDA OR NOT egl_INCLUDE_DIR OR NOT EXISTS ${cudart_INCLUDE_DIR}/cudaEGL.h)
  saccade_skip_adapter_test(nvmm "the stand-in needs the headers of CUDA and of EGL")
  return()
endif()

saccade_add_test(nvmm SOURCES test_nvmm.c nvmm_board.c nvmm_camera.c LABELS gstreamer tegra
  MODULES saccade_element ${SACCADE_HOST_MODULES} cuda_stand_in tegra_trial)
set_property(TEST nvmm APPEND PROPERTY ENVIRONMENT ${glib_leaks})
set_target_properties(test_nvmm PROPERTIES ENABLE_EXPORTS ON)
target_link_options(test_nvmm PRIVATE LINKER:--wrap=dlopen)

# The program on a stand-in board, for tests/e2e/test_hardware_decoding.py.
if(SACCADE_HAS_FFMPEG)
  get_target_property(program_sources saccade_program SOURCES)
  list(TRANSFORM program_sources PREPEND ${PROJECT_SOURCE_DIR}/pipeline/)
  add_executable(saccade_with_jetson_decoder nvmm_decoder.c nvmm_board.c ${program_sources})
  target_link_libraries(saccade_with_jetson_decoder PRIVATE ${SACCADE_HOST_MODULES} cuda_stand_in
    gstreamer::libraries)
  target_include_directories(saccade_with_jetson_decoder SYSTEM PRIVATE ${avformat_INCLUDE_DIR})
  set_target_properties(saccade_with_jetson_decoder PROPERTIES ENABLE_EXPORTS ON)
  target_link_options(saccade_with_jetson_decoder PRIVATE LINKER:--wrap=dlopen,--wrap=main)
endif()
