#include "pipeline/engine/gpu_jpeg.h"

#include "platform/base/error.h"
#include "stages/capture/picture/picture.h"
#include "stages/jpeg/packer.h"

static jpeg_luma_job lay_out(const source_frame *like, arena *work, arena *shared) {
    jpeg_luma_job job = jpeg_luma_place(like->full_width, like->full_height,
                                        max_int(like->reduce, 1), work, shared);
    job.packed = arena_take(shared, jpeg_packed_capacity(like->full_width, like->full_height));
    return job;
}

saccade_status gpu_jpeg_reserve(gpu_jpeg *decoder, const source_frame *like, saccade_error *error) {
    if (!decoder->packer && !(decoder->packer = jpeg_packer_create()))
        return FAIL_MEMORY(error, "the JPEG decoder");
    arena shared = {0};
    lay_out(like, &(arena){0}, &shared);
    return shared_buffer_reserve(&decoder->shared, shared.used, error);
}

void gpu_jpeg_place(gpu_jpeg *decoder, const source_frame *like, arena *work) {
    decoder->job = lay_out(like, work, &(arena){.base = decoder->shared.host});
}

bool gpu_jpeg_pack(gpu_jpeg *decoder, const source_frame *picture) {
    const byte_buffer *bytes = &picture->encoded;
    int width = 0, height = 0;
    return jpeg_packer_read_header(decoder->packer, bytes->data, bytes->size, &width, &height) &&
           width == picture->full_width && height == picture->full_height &&
           jpeg_packer_pack(decoder->packer, (jpeg_scan *)decoder->job.packed,
                            jpeg_packed_capacity(width, height));
}

saccade_status gpu_jpeg_decode_on_host(gpu_jpeg *decoder, source_frame *picture,
                                       saccade_error *error) {
    const saccade_range chosen_range = picture->pixels.image.range;
    const bool gpu_takes_jpeg = picture->gpu_takes_jpeg;
    picture->gpu_takes_jpeg = false;
    const saccade_status status = jpeg_decode(&decoder->reader, picture->encoded.data,
                                              picture->encoded.size, false, picture, error);
    picture->gpu_takes_jpeg = gpu_takes_jpeg;
    picture->pixels.image.range = chosen_range;
    return status;
}

void gpu_jpeg_free(gpu_jpeg *decoder) {
    jpeg_packer_free(decoder->packer);
    jpeg_reader_free(decoder->reader);
    shared_buffer_free(&decoder->shared);
}
