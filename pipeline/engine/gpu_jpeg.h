/* The host's side of decoding JPEG on the GPU: packing a picture, or decoding it after all. */
#ifndef SACCADE_PIPELINE_GPU_JPEG_H
#define SACCADE_PIPELINE_GPU_JPEG_H

#include "stages/capture/source.h"
#include "stages/jpeg/luma.h"

/* All zeros, with a kind for `shared`, is a new one. */
typedef struct {
    struct jpeg_packer *packer;
    struct jpeg_reader *reader;
    shared_buffer shared; /* the packed picture, and whether it was rejected */
    jpeg_luma_job job;
} gpu_jpeg;

/* Gives it the memory that the host shares, for pictures like this one. */
saccade_status gpu_jpeg_reserve(gpu_jpeg *decoder, const source_frame *like, saccade_error *error);

/* Lays out `job`, after gpu_jpeg_reserve. */
void gpu_jpeg_place(gpu_jpeg *decoder, const source_frame *like, arena *work);

/* False if the picture is not for the GPU after all. */
bool gpu_jpeg_pack(gpu_jpeg *decoder, const source_frame *picture);

/* Gives the picture its pixels, or the error that its input would have met. */
saccade_status gpu_jpeg_decode_on_host(gpu_jpeg *decoder, source_frame *picture,
                                       saccade_error *error);

void gpu_jpeg_free(gpu_jpeg *decoder);

#endif
