saccade_add_module(jpeg_luma SOURCES codes.c luma.c packer.c stuffing.c LIBRARIES system::jpeg)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(jpeg_luma PRIVATE stuffing_avx512.c)
  set_source_files_properties(stuffing_avx512.c PROPERTIES
    COMPILE_OPTIONS "-mavx512bw;-mavx512vbmi2;-mpopcnt")
endif()
saccade_add_kernels(jpeg_kernels luma_cuda.cu)
