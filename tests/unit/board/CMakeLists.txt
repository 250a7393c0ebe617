saccade_add_test(board SOURCES test_board.c board_trees.c MODULES board platform)

# Only the checks: the rest of the module needs a whole pipeline, and tests/e2e runs it.
set(checks agreement.c checks.c)
list(TRANSFORM checks PREPEND ${PROJECT_SOURCE_DIR}/pipeline/doctor/)
saccade_add_test(doctor SOURCES test_doctor.c board_trees.c ${checks} MODULES board platform)

saccade_add_test(gpu_processes SOURCES test_gpu_processes.c MODULES board platform)
foreach(library IN ITEMS cuda nvidia-ml)
  add_library(fake_${library} SHARED fake_nvml.c)
  set_target_properties(fake_${library} PROPERTIES OUTPUT_NAME ${library} SOVERSION 1)
  add_dependencies(test_gpu_processes fake_${library})
endforeach()
target_compile_definitions(test_gpu_processes PRIVATE
  FAKE_CUDA="$<TARGET_FILE:fake_cuda>" FAKE_NVML="$<TARGET_FILE:fake_nvidia-ml>")
