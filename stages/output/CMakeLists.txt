saccade_add_module(frame_log SOURCES frame_log.c frame_log_names.c visit_json.c)
saccade_add_module(pictures SOURCES align.c annotate_draw.c crop_folder.c dump.c encode.c
  picture_writer.c warp.c FOLDERS encode redact LIBRARIES system::jpeg system::png)
add_library(recorder INTERFACE)
saccade_add_kernels(warp_kernels warp_cuda.cu)

if(SACCADE_HAS_FFMPEG)
  target_sources(pictures PRIVATE video/encoder.c video/original.c video/plain_mp4.c video/sound.c
    video/writer.c)
  target_include_directories(pictures SYSTEM PRIVATE ${avformat_INCLUDE_DIR} ${swscale_INCLUDE_DIR})
else()
  target_sources(pictures PRIVATE video/absent.c)
endif()
