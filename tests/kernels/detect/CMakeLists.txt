saccade_add_test(network_cpu SOURCES test_network_cpu.c trial.c MODULES platform detect)
saccade_add_fuzzer(model SOURCES fuzz_model.c MODULES platform detect)

if(SACCADE_HAS_CUDA)
  saccade_add_test(shares SOURCES test_shares.c MODULES platform detect detect_jobs)
  saccade_add_test(tensor_reuse SOURCES test_tensor_reuse.c trial.c
    MODULES platform detect detect_jobs)
  saccade_add_test(network_cuda SOURCES test_network_cuda.c trial.c
    MODULES platform detect detect_jobs gpu gpu_kernels detect_kernels cuda::runtime LABELS gpu)
endif()
