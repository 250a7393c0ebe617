set(gathering event_list.c gather.c histogram.c report.c run_info.c statistics.c streaks.c timeline.c
  user_text.c worst_frames.c)
set(reading face_match.c json_span.c line_reader.c load.c log_line.c log_parts.c replay.c
  trace_file.c)
set(showing baseline.c charts.c form_html.c form_json.c form_text.c forms.c group.c page.c plot.c
  quantity.c tables.c trace.c verdict.c warnings.c)
saccade_add_module(report SOURCES ${gathering} ${reading} ${showing} budget.c doubts.c
  LIBRARIES system::cjson)
