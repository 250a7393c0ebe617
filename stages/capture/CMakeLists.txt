set(capture_sources
  byte_stream.c events.c frame.c frame_levels.c frame_rgb.c picture_splitter.c picture_stream.c
  public_name.c raw.c source.c source_open.c stills.c unused_options.c y4m.c
  picture/aspect.c picture/headers.c picture/heif.c picture/jpeg_decode.c picture/jpeg_pool.c
  picture/jpeg_walk.c picture/levels.c picture/orientation.c picture/packed.c picture/picture.c
  picture/png.c picture/pnm.c timing/arrival.c timing/cadence.c timing/media_clock.c
  container/metadata.c)
include(camera/sources.cmake OPTIONAL RESULT_VARIABLE camera_list)
saccade_add_module(capture SOURCES ${capture_sources} LIBRARIES system::jpeg system::png
  ${CMAKE_DL_LIBS})
if(camera_list)
  target_compile_definitions(capture PRIVATE SACCADE_HAS_CAMERA)
endif()

if(SACCADE_HAS_FFMPEG)
  target_sources(capture PRIVATE container/continuity.c container/decoder.c container/demuxer.c
    container/demuxer_facts.c container/demuxer_url.c container/muxer.c
    container/replay.c container/still.c container/video.c container/video_picture.c
    container/wholeness.c network/live.c network/receiver.c network/url.c)
  target_include_directories(capture SYSTEM PRIVATE ${avformat_INCLUDE_DIR} ${swscale_INCLUDE_DIR})
else()
  target_sources(capture PRIVATE container/absent.c)
endif()
