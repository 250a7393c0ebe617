saccade_add_module(frame_log SOURCES frame_log.c frame_log_names.c visit_json.c)
saccade_add_module(pictures SOURCES encode/colour_profile.c encode/dump.c encode/encode.c
  encode/picture_writer.c FOLDERS crop draw redact LIBRARIES system::jpeg system::png)
saccade_add_kernels(warp_kernels crop/warp_cuda.cu)

if(SACCADE_HAS_FFMPEG)
  target_sources(pictures PRIVATE encode/video/encoder.c encode/video/original.c
    encode/video/plain_mp4.c encode/video/sound.c encode/video/writer.c)
  target_include_directories(pictures SYSTEM PRIVATE ${avformat_INCLUDE_DIR} ${swscale_INCLUDE_DIR})
else()
  target_sources(pictures PRIVATE encode/video/absent.c)
endif()
