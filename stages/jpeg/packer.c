/* libjpeg reads the header, so that both decoders take it to mean the same. */
#include "stages/jpeg/packer.h"

#include "platform/image/image.h"
#include "stages/capture/picture/jpeg_inspect.h"
#include "stages/jpeg/codes.h"
#include "stages/jpeg/stuffing.h"

#include <stdlib.h>
#include <string.h>

enum {
    RESTART_NUMBERS = 8
};

struct jpeg_packer {
    jpeg_reader *reader;
    int width, height;
    JHUFF_TBL huffman[TABLE_COUNT]; /* of `header.codes`, which are kept while these stay */
    jpeg_scan header;
    const uint8_t *bits, *end;
};

/* The scan takes a block's diagonals in turn, going up the even ones and down the odd. */
static void trace_zigzag(coefficient_rule *rule) {
    for (int diagonal = 0; diagonal < 2 * BLOCK_SIDE - 1; diagonal++)
        for (int step = 0; step <= diagonal; step++) {
            const int row = diagonal % 2 ? step : diagonal - step, column = diagonal - row;
            if (row < BLOCK_SIDE && column < BLOCK_SIDE)
                rule++->position = (uint16_t)(row * BLOCK_SIDE + column);
        }
}

jpeg_packer *jpeg_packer_create(void) {
    jpeg_packer *packer = calloc(1, sizeof *packer);
    if (packer)
        trace_zigzag(packer->header.rules);
    return packer;
}

void jpeg_packer_free(jpeg_packer *packer) {
    if (!packer)
        return;
    jpeg_reader_free(packer->reader);
    free(packer);
}

/* True if it is not the one before. */
static bool take_table(jpeg_packer *packer, int table, const JHUFF_TBL *given) {
    JHUFF_TBL *kept = &packer->huffman[table];
    if (memcmp(kept->bits, given->bits, sizeof kept->bits) == 0 &&
        memcmp(kept->huffval, given->huffval, sizeof kept->huffval) == 0)
        return false;
    *kept = *given;
    codes_build(&packer->header.codes, table, given);
    return true;
}

static void take_header(jpeg_packer *packer, const struct jpeg_decompress_struct *codec) {
    const jpeg_component_info *luma = codec->cur_comp_info[0],
                              *chroma = codec->cur_comp_info[codec->comps_in_scan - 1];
    jpeg_scan *scan = &packer->header;
    scan->mcus_across = codec->MCUs_per_row;
    scan->mcu_count = codec->MCUs_per_row * codec->MCU_rows_in_scan;
    scan->mcu_blocks = (uint32_t)codec->blocks_in_MCU;
    scan->luma_blocks = (uint32_t)luma->MCU_blocks;
    scan->luma_across = (uint32_t)luma->MCU_width;
    scan->luma_down = (uint32_t)luma->MCU_height;
    scan->restart_interval = codec->restart_interval ? codec->restart_interval : scan->mcu_count;
    scan->restart_count = (scan->mcu_count - 1) / scan->restart_interval;
    scan->bits_offset =
        (uint32_t)round_up_size(sizeof *scan + scan->restart_count * sizeof(uint32_t), 16);
    for (coefficient_rule *rule = scan->rules; rule < scan->rules + BLOCK_COEFFICIENTS; rule++)
        rule->factor = luma->quant_table->quantval[rule->position];
    const JHUFF_TBL *const tables[TABLE_COUNT] = {
        [TABLE_LUMA_DC] = codec->dc_huff_tbl_ptrs[luma->dc_tbl_no],
        [TABLE_LUMA_AC] = codec->ac_huff_tbl_ptrs[luma->ac_tbl_no],
        [TABLE_CHROMA_DC] = codec->dc_huff_tbl_ptrs[chroma->dc_tbl_no],
        [TABLE_CHROMA_AC] = codec->ac_huff_tbl_ptrs[chroma->ac_tbl_no]};
    bool changed = false;
    for (int table = 0; table < TABLE_COUNT; table++)
        changed |= take_table(packer, table, tables[table]);
    if (changed)
        codes_build_strides(&scan->codes);
    codes_describe_flat_mcu(packer->huffman, scan);
    packer->width = (int)codec->image_width;
    packer->height = (int)codec->image_height;
    packer->bits = codec->src->next_input_byte;
    packer->end = packer->bits + codec->src->bytes_in_buffer;
}

static bool inspect(j_decompress_ptr codec, void *packer) {
    /* Starting checks the tables, supplies those that MJPEG leaves out, and reads no bits. */
    codec->out_color_space = JCS_GRAYSCALE;
    jpeg_start_decompress(codec);
    take_header(packer, codec);
    return true;
}

bool jpeg_packer_read_header(jpeg_packer *packer, const uint8_t *data, size_t size, int *width,
                             int *height) {
    const bool suits = jpeg_inspect(&packer->reader, data, size, inspect, packer);
    *width = packer->width;
    *height = packer->height;
    return suits;
}

size_t jpeg_packed_capacity(int width, int height) {
    const size_t most_mcus =
        (size_t)divide_up(width, BLOCK_SIDE) * (size_t)divide_up(height, BLOCK_SIDE);
    return round_up_size(sizeof(jpeg_scan) + most_mcus * sizeof(uint32_t), 16) +
           round_up_size(jpeg_most_plain_bytes(width, height), 16) + SCAN_PADDING_BYTES;
}

/* Copies the bits up to the first marker that is not the next restart, without the zero that
 * follows each 0xff. Returns their end, which is no further from `bits` than the input is long. */
static uint8_t *unstuff(const jpeg_packer *packer, uint8_t *bits, uint32_t *restarts,
                        uint32_t *restart_count) {
    const uint8_t *from = packer->bits, *const end = packer->end;
    uint8_t *to = bits;
    const instruction_set isa = cpu_best_isa();
    for (;;) {
        copy_without_stuffing(isa, &from, end, &to);
        while (from < end && *from == MARKER)
            from++;
        const bool is_restart = from < end && *restart_count < packer->header.restart_count &&
                                *from == JPEG_RST0 + *restart_count % RESTART_NUMBERS;
        if (!is_restart)
            return to;
        restarts[(*restart_count)++] = (uint32_t)(to - bits);
        *to++ = MARKER;
        *to++ = MARKER;
        from++;
    }
}

bool jpeg_packer_pack(const jpeg_packer *packer, jpeg_scan *packed, size_t capacity) {
    const jpeg_scan *header = &packer->header;
    const size_t most_bytes = round_up_size((size_t)(packer->end - packer->bits), 16);
    if (header->bits_offset + most_bytes + SCAN_PADDING_BYTES > capacity)
        return false;
    uint8_t *bits = (uint8_t *)packed + header->bits_offset;
    uint32_t restart_count = 0;
    const size_t size =
        (size_t)(unstuff(packer, bits, (uint32_t *)(packed + 1), &restart_count) - bits);
    const size_t padded_size = round_up_size(size, 16) + SCAN_PADDING_BYTES;
    memset(bits + size, 0, padded_size - size);
    *packed = *header;
    packed->bit_count = (uint32_t)size * 8;
    packed->packed_bytes = header->bits_offset + (uint32_t)padded_size;
    return restart_count == header->restart_count;
}
