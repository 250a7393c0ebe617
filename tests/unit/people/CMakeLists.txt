foreach(name boxes camera_motion heads lines pose tracks visits)
  saccade_add_test(${name} SOURCES test_${name}.c MODULES platform detect frame_log)
endforeach()
