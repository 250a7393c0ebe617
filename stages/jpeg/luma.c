#include "stages/jpeg/blocks.h"
#include "stages/jpeg/packer.h"

enum {
    MAX_MCU_SIDE = 4 /* in blocks */
};

jpeg_luma_job jpeg_luma_place(int width, int height, int reduce, arena *work, arena *results) {
    const size_t capacity = jpeg_packed_capacity(width, height);
    const size_t pieces =
        round_up_size((capacity - sizeof(jpeg_scan)) * 8 / PIECE_BITS + 1, SUMMED_TOGETHER);
    const size_t blocks = (size_t)(divide_up(width, BLOCK_SIDE) + MAX_MCU_SIDE - 1) *
                          (size_t)(divide_up(height, BLOCK_SIDE) + MAX_MCU_SIDE - 1);
    jpeg_luma_job job = {.block_side = BLOCK_SIDE / reduce,
                         .most_pieces = (uint32_t)pieces,
                         .most_blocks = (uint32_t)blocks};
    job.rejected = arena_take(results, sizeof *job.rejected);
    job.gray = arena_take_plane(work, divide_up(width, reduce), divide_up(height, reduce));
    job.progress = arena_take(work, sizeof *job.progress);
    job.pieces.starts = arena_take(work, pieces * sizeof(uint32_t));
    job.pieces.ends = arena_take(work, pieces * sizeof(uint32_t));
    job.pieces.mcus = arena_take(work, pieces * sizeof(uint32_t));
    job.pieces.stale = arena_take(work, pieces * sizeof(uint32_t));
    job.dc_sums = arena_take(work, pieces * sizeof *job.dc_sums);
    job.blocks = arena_take(work, blocks * sizeof *job.blocks);
    job.scan = arena_take(work, capacity);
    return job;
}

void jpeg_luma_run(const jpeg_luma_job *job) {
    const team alone = {.rank = 0, .size = 1};
    group_memory group;
    batch_memory batch;
    load_scan(alone, job);
    for (uint32_t index = 0; index * OWN_PIECES < job->most_pieces; index++)
        settle_group(alone, job, index, &group);
    join_groups(alone, job, group.input.lookups, &group.stale_total);
    for (uint32_t index = 0; index * GROUP_PIECES < job->most_pieces; index++)
        index_group(alone, job, index, &group.input);
    conclude_index(alone, job);
    for (uint32_t index = 0; index * BATCH_BLOCKS < luma_block_count(job); index++)
        decode_batch(alone, job, index, job->block_side, &batch);
}
