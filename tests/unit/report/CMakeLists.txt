set(modules report frame_log platform)
foreach(name budget forms group load statistics visit_history)
  saccade_add_test(report_${name} SOURCES test_${name}.c records.c MODULES ${modules})
endforeach()
saccade_add_test(frame_log SOURCES test_frame_log.c records.c MODULES ${modules})
saccade_add_test(report_locale SOURCES test_locale.c records.c MODULES ${modules})
saccade_add_fuzzer(frame_log SOURCES fuzz_frame_log.c records.c MODULES ${modules} system::cmocka)

# Few machines have a locale with a decimal comma installed, but many can compile one.
find_program(LOCALEDEF localedef)
if(LOCALEDEF AND EXISTS /usr/share/i18n/locales/de_DE AND NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET test_report_locale POST_BUILD
    COMMAND ${LOCALEDEF} -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/de_DE)
  set_tests_properties(report_locale PROPERTIES ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})
endif()
