saccade_add_module(platform SOURCES bytes.c clock.c cpu.c doorbell.c error.c event.c file.c image.c
  json.c memory.c number.c output_file.c output_guard.c
  pixels.c polygon.c profile_range.c queue.c realtime.c thread.c workers.c
  LIBRARIES ${CMAKE_DL_LIBS})
include(ffmpeg.cmake)

if(SACCADE_HAS_CUDA)
  saccade_add_module(gpu SOURCES gpu.c external_memory.c gpu_partition.c memory_cuda.c
    LIBRARIES cuda::headers)
  if(EXISTS ${cudart_INCLUDE_DIR}/nvtx3/nvToolsExt.h)
    target_compile_definitions(platform PRIVATE WITH_NVTX)
    target_link_libraries(platform PRIVATE cuda::headers)
  endif()
else()
  saccade_add_module(gpu SOURCES gpu_absent.c)
endif()
saccade_add_kernels(gpu_kernels checksum_cuda.cu)
