# More of the module `capture`: what goes through FFmpeg.
target_sources(capture PRIVATE container/metadata.c)
if(SACCADE_HAS_FFMPEG)
  target_sources(capture PRIVATE container/continuity.c container/decoder.c container/demuxer.c
    network/connection.c container/muxer.c
    container/replay.c container/still.c container/video.c container/video_picture.c
    container/truncation.c network/live.c network/receiver.c network/url.c)
  target_include_directories(capture SYSTEM PRIVATE ${avformat_INCLUDE_DIR} ${swscale_INCLUDE_DIR})
else()
  target_sources(capture PRIVATE container/absent.c)
endif()
