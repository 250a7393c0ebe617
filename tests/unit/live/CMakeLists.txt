foreach(name access broker figures)
  saccade_add_test(live_${name} SOURCES test_${name}.c
    MODULES live report frame_log platform)
endforeach()
target_link_options(test_live_access PRIVATE -Wl,--wrap=getaddrinfo)
