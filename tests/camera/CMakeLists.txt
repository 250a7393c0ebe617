# Against the stand-in for the kernel. run-in-qemu has the tests that need a real driver.
saccade_add_module(camera_stand_in SOURCES fake_controls.c fake_driver.c fake_formats.c scene.c
  LIBRARIES system::cmocka)

foreach(topic IN ITEMS buffers faults modes raw_sensor timing)
  saccade_add_test(camera_${topic} SOURCES test_${topic}.c
    MODULES camera_stand_in capture platform LABELS camera)
endforeach()

# The program with a scripted camera, for tests/e2e/test_verdicts.py.
get_target_property(program_sources saccade_program SOURCES)
list(TRANSFORM program_sources PREPEND ${PROJECT_SOURCE_DIR}/pipeline/)
add_executable(saccade_with_faulty_camera faulty_camera.c ${program_sources})
target_link_libraries(saccade_with_faulty_camera PRIVATE camera_stand_in ${SACCADE_HOST_MODULES}
  ${SACCADE_DEVICE_MODULES})
target_link_options(saccade_with_faulty_camera PRIVATE LINKER:--wrap=camera_open)
