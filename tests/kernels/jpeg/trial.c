#include "tests/kernels/jpeg/trial.h"

#include "stages/capture/picture/picture.h"
#include "stages/jpeg/packer.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum {
    POISON = 0xa5,
    MAX_TRIAL_PIXELS = 3840 * 2160
};

/* No larger than asked, so that a sanitizer sees the first byte past the end. */
static void *poisoned(size_t size) {
    void *memory = memalign(ARENA_ALIGNMENT, size);
    if (!memory)
        abort();
    return memset(memory, POISON, size);
}

bool decode_on_host(const trial_input *input) {
    jpeg_luma_job job =
        jpeg_luma_place(input->width, input->height, input->reduce, &(arena){0}, &(arena){0});
    const jpeg_scan *packed = job.packed = input->packed;
    const size_t pieces = ((size_t)packed->bit_count + PIECE_BITS - 1) / PIECE_BITS;
    if (pieces > job.most_pieces || packed->mcu_count * packed->luma_blocks > job.most_blocks)
        abort();
    uint32_t rejected = POISON;
    luma_progress progress;
    uint32_t **const arrays[] = {&job.pieces.starts, &job.pieces.ends, &job.pieces.mcus,
                                 &job.pieces.stale, &job.dc_sums};
    for (size_t index = 0; index < COUNT_OF(arrays); index++)
        *arrays[index] = poisoned(pieces * sizeof(uint32_t));
    job.blocks = poisoned(sizeof *job.blocks * packed->mcu_count * packed->luma_blocks);
    job.scan = poisoned(packed->packed_bytes);
    job.rejected = &rejected;
    job.progress = &progress;
    job.gray = input->gray;
    jpeg_luma_run(&job);
    for (size_t index = 0; index < COUNT_OF(arrays); index++)
        free(*arrays[index]);
    free(job.blocks);
    free(job.scan);
    return !rejected;
}

static bool libjpeg_agrees(const uint8_t *data, size_t size, int reduce, plane gray) {
    static jpeg_reader *reader;
    source_frame frame = {.reduce = reduce};
    const saccade_image *image = &frame.pixels.image;
    bool agrees = jpeg_decode(&reader, data, size, false, &frame, NULL) == SACCADE_OK &&
                  image->width == gray.width && image->height == gray.height;
    for (int y = 0; agrees && y < gray.height; y++)
        agrees = memcmp(plane_row(gray, y), image->data + (size_t)y * image->stride,
                        (size_t)gray.width) == 0;
    source_frame_free(&frame);
    return agrees;
}

trial_outcome try_picture(luma_decoder decode, const uint8_t *data, size_t size, int reduce) {
    static jpeg_packer *packer;
    if (!packer && !(packer = jpeg_packer_create()))
        abort();
    trial_input input = {.reduce = reduce};
    if (!jpeg_packer_read_header(packer, data, size, &input.width, &input.height) ||
        input.width * input.height > MAX_TRIAL_PIXELS)
        return OUTCOME_DECLINED;
    const size_t capacity = jpeg_packed_capacity(input.width, input.height);
    jpeg_scan *packed = poisoned(capacity);
    input.packed = packed;
    input.gray = jpeg_luma_place(input.width, input.height, reduce, &(arena){0}, &(arena){0}).gray;
    input.gray.data = poisoned(input.gray.stride * (size_t)input.gray.height);
    const trial_outcome outcome = !jpeg_packer_pack(packer, packed, capacity) ? OUTCOME_DECLINED
                                  : !decode(&input)                           ? OUTCOME_REJECTED
                                  : libjpeg_agrees(data, size, reduce, input.gray) ? OUTCOME_EQUAL
                                                                                   : OUTCOME_WRONG;
    free(input.gray.data);
    free(packed);
    return outcome;
}
