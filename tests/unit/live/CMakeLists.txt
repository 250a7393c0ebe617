foreach(name access broker figures)
  saccade_add_test(live_${name} SOURCES test_${name}.c
    MODULES live report frame_log platform)
endforeach()
