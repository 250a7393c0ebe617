# The adapters see only the public headers. ros2/ is a package of its own, which colcon builds.
add_subdirectory(python)
if(SACCADE_HAS_GSTREAMER AND SACCADE_GSTREAMER_PLUGIN)
  add_subdirectory(gstreamer)
endif()
