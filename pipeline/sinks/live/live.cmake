# The module `live`: what the sinks serve and mqtt do without frames or a network.

set(folder ${CMAKE_CURRENT_LIST_DIR})
saccade_add_module(live LIBRARIES system::cjson SOURCES
  ${folder}/endpoint.c ${folder}/live_state.c ${folder}/secret.c ${folder}/tally.c)
target_link_libraries(sinks PUBLIC ${CMAKE_DL_LIBS} system::cjson)
target_sources(sinks PRIVATE ${folder}/follower.c ${folder}/thumbnails.c)
foreach(module live sinks)
  target_compile_definitions(${module} PRIVATE SACCADE_VERSION_TEXT="${PROJECT_VERSION}")
endforeach()

# Builds the sink NAME with the option SACCADE_<NAME>. Only the library's header is needed, since
# the library is loaded when it is first used.
function(saccade_add_network_sink name header package)
  cmake_parse_arguments(PARSE_ARGV 3 sink "" "" "ALWAYS;WITH_LIBRARY")
  string(TOUPPER ${name} upper)
  set(SACCADE_${upper} AUTO CACHE STRING "--${name}, with ${package}: AUTO, ON or OFF")
  set_property(CACHE SACCADE_${upper} PROPERTY STRINGS AUTO ON OFF)
  list(TRANSFORM sink_ALWAYS PREPEND sinks/${name}/)
  list(TRANSFORM sink_WITH_LIBRARY PREPEND sinks/${name}/)
  target_sources(live PRIVATE ${sink_ALWAYS})
  set(is_built OFF)
  if(SACCADE_${upper})
    find_path(${name}_INCLUDE_DIR ${header})
    if(${name}_INCLUDE_DIR)
      set(is_built ON)
      target_sources(sinks PRIVATE ${sink_WITH_LIBRARY})
      target_compile_definitions(sinks PRIVATE WITH_${upper})
      target_include_directories(sinks SYSTEM PRIVATE ${${name}_INCLUDE_DIR})
    elseif(NOT SACCADE_${upper} STREQUAL "AUTO")
      message(FATAL_ERROR "${header} is missing: install ${package}")
    endif()
  endif()
  set(SACCADE_HAS_${upper} ${is_built} CACHE INTERNAL "This build has --${name}")
  message(STATUS "--${name} (${package}): ${is_built}")
endfunction()

saccade_add_network_sink(serve microhttpd.h libmicrohttpd-dev
  ALWAYS access.c metrics.c status.c
  WITH_LIBRARY feeds.c history.c reply.c routes.c server.c)
saccade_add_network_sink(mqtt mosquitto.h libmosquitto-dev
  ALWAYS broker.c topics.c
  WITH_LIBRARY link.c publisher.c session.c)

set(page ${CMAKE_CURRENT_SOURCE_DIR}/sinks/serve/page)
file(GLOB page_files CONFIGURE_DEPENDS ${page}/*)
set_source_files_properties(sinks/serve/routes.c PROPERTIES
  COMPILE_OPTIONS "-Xassembler;-I${page}" OBJECT_DEPENDS "${page_files}")
