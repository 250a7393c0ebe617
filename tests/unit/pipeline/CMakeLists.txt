set(settings_modules settings report frame_log platform)
set(all_modules ${SACCADE_HOST_MODULES} ${SACCADE_DEVICE_MODULES})

# The shipped pipeline, with its clock, its threads, its sources and its engine linked to stand-ins.
set(simulated clock_now_ns clock_thread_cpu_ns event_fd_signal event_fd_clear event_fd_wait
  monitor_wait monitor_leave_and_wake thread_start thread_join preemption_read_ns sensors_start
  source_open model_load network_free backend_open_cpu engine_open engine_close engine_set_use
  engine_plan engine_stream engine_warm_up engine_submit engine_collect)
list(TRANSFORM simulated PREPEND LINKER:--wrap=)
saccade_add_module(simulation SOURCES simulation/engine.c simulation/run.c simulation/source.c
  simulation/virtual_time.c LIBRARIES system::cmocka)
foreach(name policies sharing)
  if(SACCADE_SANITIZE MATCHES thread)
    add_test(NAME ${name} COMMAND sh -c "echo 'its threads are coroutines, which TSan cannot follow'; exit 77")
    saccade_label_test(${name})
  else()
    saccade_add_test(${name} SOURCES test_${name}.c MODULES simulation ${all_modules})
    target_link_options(test_${name} PRIVATE ${simulated})
  endif()
endforeach()

saccade_add_test(warp SOURCES test_warp.c MODULES ${all_modules})
saccade_add_test(timetable SOURCES test_timetable.c MODULES ${all_modules})
saccade_add_test(settings SOURCES test_settings.c MODULES ${settings_modules})
saccade_add_fuzzer(settings SOURCES fuzz_settings.c MODULES ${settings_modules})
saccade_add_test(workers SOURCES test_workers.c MODULES platform)
saccade_add_test(pipeline_sinks SOURCES test_sinks.c ../board/board_trees.c MODULES ${all_modules})
saccade_add_test(pipeline_faults SOURCES test_faults.c ../board/board_trees.c MODULES ${all_modules})
target_link_options(test_pipeline_faults PRIVATE
  LINKER:--wrap=engine_submit,--wrap=source_read,--wrap=source_take_event)

add_subdirectory(../../api ${PROJECT_BINARY_DIR}/tests/api)
