cmake_minimum_required(VERSION 3.16)
set(saccade_version 0.2.0)

# Before project(), which would give its version to a parent that has none.
if(NOT CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  include(toolchains/subproject.cmake)
  return()
endif()

project(saccade VERSION ${saccade_version} LANGUAGES C
  DESCRIPTION "Real-time face detection for NVIDIA Jetson")

option(SACCADE_TESTS "Build the tests" ON)
option(SACCADE_WERROR "Treat warnings as errors" OFF)
option(SACCADE_FUZZ "Link the fuzz targets to libFuzzer (needs clang)" OFF)
set(SACCADE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
set(SACCADE_TEST_DATA ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Models and pictures for tests")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(toolchains/cuda.cmake)
include(toolchains/gstreamer.cmake)
include(toolchains/modules.cmake)

add_subdirectory(platform)
add_subdirectory(stages/capture)
add_subdirectory(stages/jpeg)
add_subdirectory(stages/capture/gstreamer)
add_subdirectory(stages/grayscale)
add_subdirectory(stages/binarize)
add_subdirectory(stages/gradient)
add_subdirectory(stages/gate)
add_subdirectory(stages/detect)
add_subdirectory(stages/output)
add_subdirectory(pipeline/report)
add_subdirectory(pipeline/doctor)
add_subdirectory(pipeline)
add_subdirectory(pipeline/adapters)

include(toolchains/package/library.cmake)
if(NOT SKBUILD) # a wheel has its own layout
  include(toolchains/package/install.cmake)
  include(toolchains/package/deb.cmake)
endif()

if(SACCADE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
