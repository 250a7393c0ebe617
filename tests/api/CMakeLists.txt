foreach(name allocation hold locale push several source visits)
  saccade_add_test(api_${name} SOURCES test_${name}.c client.c
    MODULES saccade_library Threads::Threads m LABELS api)
endforeach()

if(SACCADE_HAS_CUDA)
  saccade_add_test(api_cuda_frames SOURCES test_cuda_frames.c client.c
    MODULES saccade_library cuda::headers cuda::runtime LABELS api gpu)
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
