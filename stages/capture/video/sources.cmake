# More of the module `capture`: what goes through FFmpeg.
target_sources(capture PRIVATE recording/metadata.c)
if(SACCADE_HAS_FFMPEG)
  target_sources(capture PRIVATE
    network/connection.c network/live.c network/receiver.c network/tls.c network/url.c
    recording/muxer.c recording/replay.c
    video/clip_writer.c video/codec_ffmpeg.c video/continuity.c video/converter.c video/decoder.c
    video/demuxer.c video/ledger.c video/still.c video/truncation.c video/video.c)
  # ThreadSanitizer cannot see GStreamer's locks.
  if(SACCADE_HAS_GSTREAMER AND NOT SACCADE_SANITIZE MATCHES thread)
    target_sources(capture PRIVATE network/rtsp.c video/access_unit.c video/codec_jetson.c)
  else()
    target_sources(capture PRIVATE video/without_gstreamer.c)
  endif()
  target_include_directories(capture SYSTEM PRIVATE ${avformat_INCLUDE_DIR} ${swscale_INCLUDE_DIR})
else()
  target_sources(capture PRIVATE video/absent.c)
endif()
