saccade_add_module(board SOURCES platform/board.c platform/gpu_processes.c platform/telemetry.c)
