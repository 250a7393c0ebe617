saccade_add_test(align SOURCES test_align.c MODULES pictures platform)
saccade_add_test(redact SOURCES test_redact.c MODULES pictures platform)
saccade_add_test(visit_json SOURCES test_visit_json.c MODULES frame_log platform)
saccade_add_test(polygon SOURCES test_polygon.c MODULES platform)
