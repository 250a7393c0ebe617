file(GLOB capture_sources CONFIGURE_DEPENDS *.c)
saccade_add_module(capture SOURCES ${capture_sources} ${PROJECT_SOURCE_DIR}/platform/board/tegra.c
  FOLDERS camera files picture timing
  LIBRARIES system::jpeg system::png ${CMAKE_DL_LIBS})
include(video/sources.cmake)
