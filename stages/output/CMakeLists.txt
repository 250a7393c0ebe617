saccade_add_module(frame_log SOURCES frame_log.c frame_log_names.c)
saccade_add_module(pictures SOURCES annotate.c annotate_draw.c dump.c LIBRARIES system::jpeg)
saccade_add_module(recorder SOURCES recorder.c)
