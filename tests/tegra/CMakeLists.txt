# The product's host objects, linked to a stand-in for CUDA that enforces Tegra's rules.

function(saccade_skip_tegra_test name reason)
  saccade_add_test(${name} SOURCES skipped.c LABELS tegra)
  target_compile_definitions(test_${name} PRIVATE "SKIP_REASON=\"${reason}\"")
endfunction()

if(NOT SACCADE_HAS_CUDA)
  saccade_skip_tegra_test(tegra "the stand-in runtime needs a build with CUDA, for its headers")
  return()
endif()

saccade_add_module(cuda_stand_in SOURCES stand_in/attachment.c stand_in/branches.c stand_in/device.c
  stand_in/graphs.c stand_in/image_kernels.c stand_in/network_kernels.c stand_in/regions.c
  stand_in/streams.c stand_in/transfers.c stand_in/warp_kernel.c stand_in/work.c
  LIBRARIES cuda::headers)
# It checks the range of each pointer itself, and a sanitizer would make it most of the tests' time.
set_source_files_properties(stand_in/network_kernels.c PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-sanitize=all")

saccade_add_module(tegra_trial SOURCES portrait.c trial.c LIBRARIES system::cmocka)
target_compile_definitions(tegra_trial PRIVATE
  MODEL_IN_CHECKOUT="${PROJECT_SOURCE_DIR}/config/model/saccade-face.onnx")

function(saccade_add_tegra_test topic)
  saccade_add_test(tegra_${topic} SOURCES test_${topic}.c ${ARGN}
    MODULES ${SACCADE_HOST_MODULES} cuda_stand_in tegra_trial LABELS tegra)
endfunction()

saccade_add_tegra_test(rules)
saccade_add_tegra_test(hand_over)

saccade_add_tegra_test(sharing)
target_link_options(test_tegra_sharing PRIVATE LINKER:--wrap=gate_launch)

saccade_add_tegra_test(tuning)
target_link_options(test_tegra_tuning PRIVATE
  LINKER:--wrap=chain_launch,--wrap=cudaEventElapsedTime)

foreach(topic IN ITEMS capture several)
  saccade_add_tegra_test(${topic} portrait_camera.c)
  target_link_libraries(test_tegra_${topic} PRIVATE camera_stand_in)
  target_link_options(test_tegra_${topic} PRIVATE LINKER:--wrap=camera_open)
endforeach()
target_link_options(test_tegra_several PRIVATE LINKER:--wrap=chain_launch)

foreach(name IN ITEMS cuda_frames cuda_stages)
  saccade_add_test(tegra_${name} SOURCES ../api/test_${name}.c ../api/client.c
    MODULES ${SACCADE_HOST_MODULES} cuda_stand_in LABELS tegra)
  target_compile_definitions(test_tegra_${name} PRIVATE ON_STAND_IN)
endforeach()

if(SACCADE_SANITIZE MATCHES thread)
  foreach(topic IN ITEMS failures frames jpeg commands accept)
    saccade_skip_tegra_test(tegra_${topic} "slow under TSan, and the others cover the threads")
  endforeach()
  return()
endif()

saccade_add_tegra_test(failures loaded_once.c)
target_link_options(test_tegra_failures PRIVATE LINKER:--wrap=network_from_onnx,--wrap=network_free)

foreach(topic IN ITEMS frames jpeg)
  saccade_add_tegra_test(${topic} allocation_count.c)
  target_link_options(test_tegra_${topic} PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)
endforeach()
target_link_libraries(test_tegra_jpeg PRIVATE capture_samples)

get_target_property(program_sources saccade_program SOURCES)
list(TRANSFORM program_sources PREPEND ${PROJECT_SOURCE_DIR}/pipeline/)
saccade_add_tegra_test(commands ${program_sources})
target_link_options(test_tegra_commands PRIVATE LINKER:--wrap=main)

include(accept.cmake)
