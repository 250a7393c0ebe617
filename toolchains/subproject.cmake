# Saccade inside another project, by FetchContent or add_subdirectory. It gets a build of its own,
# so its targets, flags, languages and cache never meet the parent's, which gains saccade::saccade.

if(TARGET saccade::saccade)
  return()
endif()

# Appends the variable to `settings`, the inner build's first cache, if it has a value.
function(saccade_pass_on name value)
  if(NOT value STREQUAL "" AND NOT value MATCHES "-NOTFOUND$")
    set(settings "${settings}set(${name} [==[${value}]==] CACHE STRING \"\" FORCE)\n" PARENT_SCOPE)
  endif()
endfunction()

set(settings "")
saccade_pass_on(CMAKE_BUILD_TYPE Release) # unoptimised, the detector would miss its deadlines
saccade_pass_on(CMAKE_BUILD_TYPE "${SACCADE_BUILD_TYPE}")
saccade_pass_on(SACCADE_GSTREAMER_PLUGIN OFF)

get_cmake_property(options VARIABLES)
list(FILTER options INCLUDE REGEX "^SACCADE_")
set(tools CMAKE_C_COMPILER CMAKE_C_COMPILER_TARGET CMAKE_C_COMPILER_LAUNCHER CMAKE_CUDA_COMPILER
  CMAKE_CUDA_COMPILER_LAUNCHER CMAKE_CUDA_HOST_COMPILER CMAKE_MAKE_PROGRAM CMAKE_PREFIX_PATH
  CMAKE_SYSROOT CMAKE_FIND_ROOT_PATH)
if(CMAKE_CROSSCOMPILING)
  list(APPEND tools CMAKE_SYSTEM_NAME CMAKE_SYSTEM_PROCESSOR)
endif()
foreach(name IN LISTS options tools)
  saccade_pass_on(${name} "${${name}}")
endforeach()
saccade_pass_on(SACCADE_TESTS OFF)

# From the cache: those are the user's, while the variables also hold the parent's own additions.
foreach(name CMAKE_C_FLAGS CMAKE_CUDA_FLAGS CMAKE_EXE_LINKER_FLAGS CMAKE_SHARED_LINKER_FLAGS)
  saccade_pass_on(${name} "$CACHE{${name}}")
endforeach()
if(CMAKE_TOOLCHAIN_FILE)
  set(base ${CMAKE_BINARY_DIR})
  if(NOT EXISTS ${base}/${CMAKE_TOOLCHAIN_FILE})
    set(base ${CMAKE_SOURCE_DIR})
  endif()
  get_filename_component(toolchain ${CMAKE_TOOLCHAIN_FILE} ABSOLUTE BASE_DIR ${base})
  saccade_pass_on(CMAKE_TOOLCHAIN_FILE ${toolchain})
endif()

# The hash is in the file's name so that a changed option configures the inner build again.
string(MD5 settings_hash "${settings}")
set(settings_file ${CMAKE_CURRENT_BINARY_DIR}/settings-${settings_hash}.cmake)
if(NOT EXISTS ${settings_file})
  file(WRITE ${settings_file} "${settings}")
endif()

set(inner ${CMAKE_CURRENT_BINARY_DIR}/build)
string(REGEX MATCH "^[0-9]+" major ${saccade_version})
set(library ${inner}/libsaccade.so.${saccade_version})
string(REPLACE " Multi-Config" "" generator "${CMAKE_GENERATOR}")

include(ExternalProject)
ExternalProject_Add(saccade_build
  SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR} BINARY_DIR ${inner} PREFIX ${CMAKE_CURRENT_BINARY_DIR}/steps
  CMAKE_GENERATOR ${generator} CMAKE_ARGS -USACCADE_* -C${settings_file}
  BUILD_ALWAYS ON BUILD_BYPRODUCTS ${library} INSTALL_COMMAND "" EXCLUDE_FROM_ALL ON)

add_library(saccade::saccade SHARED IMPORTED GLOBAL)
add_dependencies(saccade::saccade saccade_build)
set(headers ${CMAKE_CURRENT_SOURCE_DIR}/platform/include ${CMAKE_CURRENT_SOURCE_DIR}/pipeline/include)
set_target_properties(saccade::saccade PROPERTIES IMPORTED_LOCATION ${library}
  IMPORTED_SONAME libsaccade.so.${major} INTERFACE_INCLUDE_DIRECTORIES "${headers}")
