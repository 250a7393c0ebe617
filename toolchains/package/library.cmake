# libsaccade's version and exports, however it is delivered.

set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(saccade_library PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
# Not LINKER:, which CMake 3.16 gets wrong for a target with CUDA in it.
target_link_options(saccade_library PRIVATE
  -Wl,--version-script=${exports} -Wl,--as-needed -Wl,-z,relro,-z,now)
if(NOT SACCADE_SANITIZE AND NOT SACCADE_FUZZ) # clang links their runtimes into programs only
  target_link_options(saccade_library PRIVATE -Wl,--no-undefined)
endif()
