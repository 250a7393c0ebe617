# Compiler settings, and the two functions that every folder's CMakeLists.txt uses.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(c_options -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(SACCADE_WERROR)
  list(APPEND c_options -Werror)
endif()
if(SACCADE_SANITIZE)
  list(APPEND c_options -fsanitize=${SACCADE_SANITIZE} -fno-sanitize-recover=all -g)
  add_link_options(-fsanitize=${SACCADE_SANITIZE})
endif()
if(SACCADE_FUZZ)
  list(APPEND c_options -fsanitize=fuzzer-no-link)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_options}>")
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

# Makes the target system::NAME. It looks for files, since cross builds often have no pkg-config.
function(saccade_find_library name header library package)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${library})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    # Not fatal at once, so that one run names every package.
    message(SEND_ERROR "${header} or lib${library} is missing: install ${package}, "
                       "or run toolchains/setup")
  endif()
  add_library(system::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(system::${name} PROPERTIES
    IMPORTED_LOCATION "${${name}_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
endfunction()

saccade_find_library(jpeg jpeglib.h jpeg libjpeg-dev)
saccade_find_library(png png.h png libpng-dev)
saccade_find_library(cjson cjson/cJSON.h cjson libcjson-dev)
saccade_find_library(inih ini.h inih libinih-dev)

# An object library, so that libsaccade and the tests link the very same code.
# FOLDERS gives it every C file under them.
function(saccade_add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "SOURCES;FOLDERS;LIBRARIES")
  foreach(folder IN LISTS module_FOLDERS)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.c)
    list(APPEND module_SOURCES ${files})
  endforeach()
  add_library(${name} OBJECT ${module_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}
    ${PROJECT_SOURCE_DIR}/platform/include ${PROJECT_SOURCE_DIR}/pipeline/include)
  target_link_libraries(${name} PUBLIC ${module_LIBRARIES} Threads::Threads m)
endfunction()

# Adds the files that only one instruction set compiles: STEM_avx2.c or STEM_neon.c.
function(saccade_add_vector_sources name)
  foreach(stem IN LISTS ARGN)
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
      target_sources(${name} PRIVATE ${stem}_avx2.c)
      set_source_files_properties(${stem}_avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
    elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
      target_sources(${name} PRIVATE ${stem}_neon.c)
    endif()
  endforeach()
endfunction()

# Kernels and their launchers, apart from the module, so that tests can link stand-ins instead.
function(saccade_add_kernels name)
  if(SACCADE_HAS_CUDA)
    saccade_add_module(${name} SOURCES ${ARGN} LIBRARIES cuda::headers)
  endif()
endfunction()
