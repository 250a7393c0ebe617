saccade_add_module(jpeg_luma SOURCES codes.c luma.c packer.c stuffing.c LIBRARIES system::jpeg)
saccade_add_kernels(jpeg_kernels luma_cuda.cu)
