# It has only the public headers to include.
add_library(saccade_element OBJECT draw.c element.c orientation.c pictures.c properties.c
  results.c)
target_link_libraries(saccade_element PUBLIC gstreamer::libraries m)
target_include_directories(saccade_element PRIVATE
  $<TARGET_PROPERTY:saccade_library,INTERFACE_INCLUDE_DIRECTORIES>)

# From GStreamer 1.24.
find_library(gstanalytics_LIBRARY gstanalytics-1.0)
if(gstanalytics_LIBRARY AND EXISTS ${gstreamer_INCLUDE_DIR}/gst/analytics/analytics.h)
  target_compile_definitions(saccade_element PUBLIC WITH_ANALYTICS GST_USE_UNSTABLE_API)
  target_link_libraries(saccade_element PUBLIC ${gstanalytics_LIBRARY})
endif()

add_library(gstsaccade MODULE plugin.c)
target_link_libraries(gstsaccade PRIVATE saccade_element saccade_library)
target_compile_definitions(gstsaccade PRIVATE VERSION="${PROJECT_VERSION}")
set_target_properties(gstsaccade PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} BUILD_RPATH_USE_ORIGIN ON)
