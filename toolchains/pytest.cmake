# Adds each file of tests/e2e to CTest. Cases marked gpu or managed run apart, under those labels.

if(CMAKE_CROSSCOMPILING)
  return()
endif()

# The first python3 on the PATH is often not the one that has the distribution's packages.
set(SACCADE_PYTHON "" CACHE FILEPATH "A Python with pytest, Pillow and numpy; empty to search")
foreach(candidate ${SACCADE_PYTHON} /usr/bin/python3 python3)
  execute_process(COMMAND ${candidate} -c "import pytest, PIL, numpy"
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(status EQUAL 0)
    set(python ${candidate})
    break()
  endif()
endforeach()
if(NOT python)
  message(STATUS "No Python has pytest, Pillow and numpy: the end-to-end tests will be skipped")
  add_test(NAME e2e COMMAND sh -c "echo 'no pytest: run toolchains/setup'; exit 77")
  saccade_label_test(e2e e2e)
  return()
endif()

function(saccade_add_pytest name file markers)
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${python} -B ${PROJECT_SOURCE_DIR}/toolchains/pytest_for_ctest.py -m ${markers} ${file})
  saccade_label_test(${name} ${ARGN})
  set_property(TEST ${name} APPEND PROPERTY
    ENVIRONMENT SACCADE_PROGRAM=${PROJECT_BINARY_DIR}/saccade)
endfunction()

file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/e2e/test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "e2e_\\1" name ${file})
  file(STRINGS ${file} whole_file_needs_gpu REGEX "^pytestmark.*mark\\.(gpu|managed)")
  if(NOT whole_file_needs_gpu)
    saccade_add_pytest(${name} ${file} "not gpu and not managed" e2e)
  endif()
  file(READ ${file} source)
  if(SACCADE_HAS_CUDA AND source MATCHES "mark\\.gpu|import BACKENDS")
    saccade_add_pytest(${name}_gpu ${file} "gpu and not managed" e2e gpu)
  endif()
  if(SACCADE_HAS_CUDA AND source MATCHES "mark\\.managed")
    saccade_add_pytest(${name}_managed ${file} managed e2e managed)
  endif()
endforeach()

# A sanitized library cannot be loaded by a plain program, such as the example.
if(NOT SACCADE_SANITIZE AND NOT SACCADE_FUZZ)
  foreach(name install toolchains)
    saccade_add_pytest(${name} tests/install/test_${name}.py "not gpu" install)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT SACCADE_CMAKE=${CMAKE_COMMAND})
  endforeach()
endif()

if(SACCADE_HAS_CUDA AND NOT SACCADE_SANITIZE)
  add_test(NAME python_tensors
    COMMAND ${python} -B ${PROJECT_SOURCE_DIR}/tests/adapters/gpu_tensors.py)
  saccade_label_test(python_tensors tensors)
  set_property(TEST python_tensors APPEND PROPERTY
    ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
