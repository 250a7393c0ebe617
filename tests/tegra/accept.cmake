saccade_add_tegra_test(accept portrait_camera.c ../unit/board/board_trees.c ${program_sources})
target_link_libraries(test_tegra_accept PRIVATE camera_stand_in)
target_compile_definitions(test_tegra_accept PRIVATE MAKES_CLIPS=$<BOOL:${SACCADE_HAS_FFMPEG}>)
foreach(name IN ITEMS main camera_open kernel_reach kernel_reach_plane cudaMallocManaged
    cudaStreamAttachMemAsync jpeg_luma_run saccade_pipeline_push)
  target_link_options(test_tegra_accept PRIVATE LINKER:--wrap=${name})
endforeach()
