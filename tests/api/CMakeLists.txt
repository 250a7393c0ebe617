foreach(name allocation hold locale push several source stages visits)
  saccade_add_test(api_${name} SOURCES test_${name}.c client.c
    MODULES saccade_library Threads::Threads m LABELS api)
endforeach()

if(SACCADE_HAS_CUDA)
  foreach(name cuda_frames cuda_stages)
    saccade_add_test(api_${name} SOURCES test_${name}.c client.c
      MODULES saccade_library cuda::headers cuda::runtime LABELS api gpu)
  endforeach()

  # The manual's example of a plugin, which tests/e2e/test_examples.py runs.
  add_library(brightness MODULE ${PROJECT_SOURCE_DIR}/docs/examples/brightness.cu)
  target_link_libraries(brightness PRIVATE saccade_library cuda::runtime)
  set_target_properties(brightness PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples BUILD_RPATH_USE_ORIGIN ON)
endif()

if(SACCADE_SANITIZE OR SACCADE_FUZZ)
  target_compile_definitions(test_api_allocation PRIVATE SANITIZED)
endif()

# Building the report's test compiles a locale with a decimal comma, where that can be done.
add_dependencies(test_api_locale test_report_locale)
get_target_property(locale_folder test_report_locale BINARY_DIR)
if(LOCALEDEF AND EXISTS /usr/share/i18n/locales/de_DE AND NOT CMAKE_CROSSCOMPILING)
  set_property(TEST api_locale APPEND PROPERTY ENVIRONMENT LOCPATH=${locale_folder})
endif()
