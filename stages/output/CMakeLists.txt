saccade_add_module(frame_log SOURCES frame_log.c frame_log_names.c visit_json.c)
saccade_add_module(pictures SOURCES align.c annotate_draw.c crop_folder.c dump.c
  encode.c masks.c picture_writer.c redact.c redactor.c LIBRARIES system::jpeg system::png)
saccade_add_module(recorder SOURCES recorder.c)

# Only the headers are needed: video/libav.c loads the libraries when they are first used.
if(SACCADE_HAS_FFMPEG)
  target_sources(pictures PRIVATE video/encoder.c video/libav.c video/original.c video/writer.c)
  target_include_directories(pictures SYSTEM PRIVATE ${avformat_INCLUDE_DIR} ${swscale_INCLUDE_DIR})
  target_link_libraries(pictures PUBLIC ${CMAKE_DL_LIBS})
else()
  target_sources(pictures PRIVATE video/absent.c)
endif()
