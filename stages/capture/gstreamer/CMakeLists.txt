# More of the module `capture`. Only GStreamer's headers are needed: library.c loads the rest.
target_sources(capture PRIVATE csi.c name.c ../nvmm/board.c ../nvmm/reader.c ../nvmm/surface.c)
target_link_libraries(capture PUBLIC ${CMAKE_DL_LIBS})
if(SACCADE_HAS_GSTREAMER)
  target_sources(capture PRIVATE launch.c library.c source.c)
  target_link_libraries(capture PRIVATE gstreamer::headers)
else()
  target_sources(capture PRIVATE absent.c)
endif()
