saccade_find_library(cmocka cmocka.h cmocka libcmocka-dev)

# Real managed memory is what a Jetson uses. On a discrete GPU it is a different, paged thing.
saccade_jetson_sm(jetson_sm)
set(gpu_is_integrated OFF)
if(jetson_sm OR SACCADE_FOR_JETSON)
  set(gpu_is_integrated ON)
endif()
option(SACCADE_TEST_MANAGED "Run the tests that use real managed memory" ${gpu_is_integrated})
option(SACCADE_REQUIRE_GPU "Fail a test labelled gpu or managed if it skips" OFF)
if(SACCADE_REQUIRE_GPU AND NOT SACCADE_HAS_CUDA)
  message(FATAL_ERROR "SACCADE_REQUIRE_GPU needs a build with CUDA")
endif()

find_file(SACCADE_PORTRAIT astronaut.png PATHS /usr/lib/python3/dist-packages
  PATH_SUFFIXES imageio/resources/images skimage/data NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)

# A test may not skip for want of one of these.
set(features)
foreach(feature CUDA FFMPEG GSTREAMER SERVE MQTT)
  if(SACCADE_HAS_${feature})
    string(APPEND features " ${feature}")
  endif()
endforeach()

# Gives a test its labels, and what follows from them. A test exits 77 if it cannot run here.
function(saccade_label_test name)
  set(labels ${ARGN})
  set(environment SACCADE_TEST_DATA=${SACCADE_TEST_DATA} SACCADE_PORTRAIT=${SACCADE_PORTRAIT}
    "SACCADE_BUILT_WITH=${features}")
  if("managed" IN_LIST labels)
    list(REMOVE_ITEM labels gpu) # so that `ctest -L gpu` never allocates managed memory
    if(NOT SACCADE_TEST_MANAGED)
      set_tests_properties(${name} PROPERTIES DISABLED ON)
    endif()
    list(APPEND environment SACCADE_TEST_MANAGED=1)
  endif()
  if(SACCADE_REQUIRE_GPU AND ("gpu" IN_LIST labels OR "managed" IN_LIST labels))
    list(APPEND environment SACCADE_REQUIRE_GPU=1)
    set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
  else()
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 600 LABELS "${labels}" ENVIRONMENT "${environment}")
endfunction()

# A cmocka program.
function(saccade_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;MODULES;LABELS")
  add_executable(test_${name} ${test_SOURCES})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(test_${name} PRIVATE ${test_MODULES} system::cmocka)
  add_test(NAME ${name} COMMAND test_${name})
  saccade_label_test(${name} ${test_LABELS})
endfunction()

set(SACCADE_FUZZ_SECONDS 10 CACHE STRING "How long CTest runs each libFuzzer target")
add_custom_target(fuzzers)

# A fuzz target, as support/fuzz.h describes it.
function(saccade_add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" "SOURCES;MODULES")
  add_executable(fuzz_${name} ${fuzzer_SOURCES} ${PROJECT_SOURCE_DIR}/tests/support/fuzz.c)
  target_link_libraries(fuzz_${name} PRIVATE ${fuzzer_MODULES})
  if(SACCADE_FUZZ)
    target_compile_definitions(fuzz_${name} PRIVATE WITH_LIBFUZZER)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -max_total_time=${SACCADE_FUZZ_SECONDS}
      -max_len=65536)
  else()
    add_test(NAME fuzz_${name} COMMAND fuzz_${name})
  endif()
  add_dependencies(fuzzers fuzz_${name})
  saccade_label_test(fuzz_${name} fuzz)
endfunction()

add_subdirectory(unit/board)
add_subdirectory(unit/capture)
add_subdirectory(unit/live)
add_subdirectory(unit/output)
add_subdirectory(unit/people)
add_subdirectory(unit/report)
add_subdirectory(unit/pipeline)
add_subdirectory(kernels/image)
add_subdirectory(kernels/detect)
add_subdirectory(kernels/jpeg)
add_subdirectory(camera)
add_subdirectory(tegra)
add_subdirectory(adapters)
add_subdirectory(compatibility)
add_subdirectory(bench)

if(TARGET saccade_program)
  include(${PROJECT_SOURCE_DIR}/toolchains/pytest.cmake)
endif()
