# One program, built against a release's own headers and against today's, on today's library.
saccade_add_test(released_binary SOURCES program.c MODULES saccade_library m LABELS api)
target_include_directories(test_released_binary BEFORE PRIVATE 0dd0033/include)
target_compile_definitions(test_released_binary PRIVATE WITH_RELEASED_HEADERS)
saccade_add_test(released_source SOURCES program.c MODULES saccade_library m LABELS api)
set_tests_properties(released_binary released_source PROPERTIES
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/0dd0033)

saccade_add_test(released_visits SOURCES visits_program.c MODULES saccade_library LABELS api)
target_include_directories(test_released_visits BEFORE PRIVATE bf79522/include)
set_tests_properties(released_visits PROPERTIES
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/bf79522)
