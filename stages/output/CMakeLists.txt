saccade_add_module(frame_log SOURCES frame_log.c frame_log_names.c visit_json.c)
saccade_add_module(pictures SOURCES align.c annotate.c annotate_draw.c dump.c encode.c masks.c
  redact.c LIBRARIES system::jpeg system::png)
saccade_add_module(recorder SOURCES recorder.c)
