saccade_add_module(capture_samples SOURCES samples.c LIBRARIES system::jpeg system::png)
set(modules capture_samples capture platform)

saccade_add_test(stills SOURCES test_stills.c MODULES ${modules})
saccade_add_test(streams SOURCES test_streams.c MODULES ${modules})
saccade_add_test(source_timing SOURCES test_timing.c MODULES capture platform)
saccade_add_test(picture_sinks SOURCES test_sinks.c MODULES ${modules} pictures)
saccade_add_test(recording SOURCES test_recording.c ../pipeline/recording_rig.c
  MODULES capture_samples ${SACCADE_HOST_MODULES} ${SACCADE_DEVICE_MODULES})

saccade_add_fuzzer(source SOURCES fuzz_source.c MODULES ${modules})
saccade_add_fuzzer(picture SOURCES fuzz_picture.c MODULES ${modules})
saccade_add_fuzzer(metadata SOURCES fuzz_metadata.c MODULES capture platform)
