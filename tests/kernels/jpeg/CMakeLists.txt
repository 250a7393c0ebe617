saccade_add_module(jpeg_trial SOURCES pictures.c trial.c LIBRARIES system::jpeg)
set(modules jpeg_trial jpeg_luma capture platform)

saccade_add_test(jpeg_luma SOURCES test_jpeg_luma.c MODULES ${modules} capture_samples)
saccade_add_fuzzer(jpeg_luma SOURCES fuzz_jpeg_luma.c MODULES ${modules})

if(SACCADE_HAS_CUDA)
  saccade_add_test(jpeg_cuda SOURCES test_jpeg_cuda.c
    MODULES ${modules} jpeg_kernels cuda::runtime LABELS gpu)
endif()
