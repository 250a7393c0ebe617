# What `cmake --install` lays down. Everything in it works from any prefix.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH program_to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
# One path serves the build and the installation. CMake would pad a path that it has to rewrite with
# empty entries, which stand for the working folder.
set_target_properties(saccade_program saccade_library PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
set_target_properties(saccade_program PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/${program_to_library}")
# The folder of a shared CUDA runtime, if there is one.
set_target_properties(saccade_library PROPERTIES INSTALL_RPATH "${CMAKE_BUILD_RPATH}")

install(TARGETS saccade_program saccade_library)
if(TARGET gstsaccade)
  # Where Debian's GStreamer looks, if the prefix is /usr as the package's is.
  string(REPLACE "//" "/" plugins lib/${CMAKE_LIBRARY_ARCHITECTURE}/gstreamer-1.0)
  file(RELATIVE_PATH plugin_to_library ${CMAKE_INSTALL_PREFIX}/${plugins} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(gstsaccade PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;$ORIGIN/${plugin_to_library}")
  add_dependencies(saccade_program gstsaccade) # so that a build of the program can be installed
  install(TARGETS gstsaccade DESTINATION ${plugins})
endif()
install(DIRECTORY platform/include/saccade pipeline/include/saccade TYPE INCLUDE)
install(DIRECTORY config/ DESTINATION ${CMAKE_INSTALL_DATADIR}/saccade
  FILES_MATCHING PATTERN *.ini PATTERN *.service)
install(DIRECTORY docs/ TYPE DOC FILES_MATCHING PATTERN *.md PATTERN *.png PATTERN *.svg
  PATTERN *.py PATTERN *.cu)
install(FILES CHANGELOG.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES config/model/NOTICE TYPE DOC RENAME model-notice OPTIONAL)

# The package files are templates, since the library's public face is one file and one folder.
file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH prefix_to_headers ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(generated ${PROJECT_BINARY_DIR}/package)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/saccade)
configure_file(${CMAKE_CURRENT_LIST_DIR}/saccade.pc.in ${generated}/saccade.pc @ONLY)
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/saccadeConfig.cmake.in
  ${generated}/saccadeConfig.cmake INSTALL_DESTINATION ${cmake_folder}
  PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(${generated}/saccadeConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/saccade.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${generated}/saccadeConfig.cmake ${generated}/saccadeConfigVersion.cmake
  DESTINATION ${cmake_folder})
install(CODE "set(program ${CMAKE_CROSSCOMPILING_EMULATOR} \"${PROJECT_BINARY_DIR}/saccade\")
  set(template \"${CMAKE_CURRENT_LIST_DIR}/saccade.1.in\")
  set(page \"${generated}/saccade.1\")
  include(\"${CMAKE_CURRENT_LIST_DIR}/manual.cmake\")")
install(FILES ${generated}/saccade.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
