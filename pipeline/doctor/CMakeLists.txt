saccade_add_module(doctor SOURCES agreement.c bench.c check_board.c check_gpu.c check_scheduling.c
  doctor.c findings.c scene.c self_test.c)
