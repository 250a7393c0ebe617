saccade_add_module(gate SOURCES gate.c gate_doubt.c gate_schedule.c)
saccade_add_kernels(gate_kernels gate_cuda.cu)
