#include "tests/kernels/jpeg/pictures.h"

#include "platform/base/inline.h"
#include "tests/support/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

enum {
    PATCH_SIDE = 21
};

picture_recipe random_recipe(uint64_t *seed, int longest_side) {
    picture_recipe recipe = {.seed = random_next(seed)};
    recipe.width = random_between(seed, 1, longest_side);
    recipe.height = random_between(seed, 1, longest_side);
    recipe.quality = random_between(seed, 1, 97);
    recipe.sampling = (jpeg_sampling)random_between(seed, 0, SAMPLING_COUNT - 1);
    recipe.tables = (jpeg_tables)random_between(seed, 0, TABLES_COUNT - 1);
    recipe.restart_interval = random_between(seed, 0, 2) ? 0 : random_between(seed, 1, 40);
    return recipe;
}

picture_recipe slow_recipe(bool slowest) {
    return (picture_recipe){.width = 640,
                            .height = 480,
                            .quality = slowest ? 88 : 76,
                            .sampling = SAMPLING_422,
                            .tables = TABLES_OPTIMISED,
                            .content = CONTENT_NOISE};
}

static uint8_t draw_sample(const picture_recipe *recipe, int x, int y, int channel,
                           uint64_t *noise) {
    if (recipe->content != CONTENT_PATCHES)
        return (uint8_t)(recipe->content == CONTENT_FLAT ? recipe->seed : random_next(noise));
    uint64_t patch =
        (recipe->seed + (uint64_t)(x / PATCH_SIDE * 977 + y / PATCH_SIDE)) * 0x9e3779b97f4a7c15U;
    const int base = random_between(&patch, -40, 295), slope = random_between(&patch, -6, 6);
    const int tint = random_between(&patch, -30, 30), grain = random_between(&patch, -60, 30);
    const int level = base + slope * (x % PATCH_SIDE - y % PATCH_SIDE) + tint * channel;
    return (uint8_t)clamp_int(level + (grain > 0 ? random_between(noise, -grain, grain) : 0), 0,
                              255);
}

/* Keeps the first three symbols short. */
static void lengthen_codes(JHUFF_TBL *table) {
    int count = 0;
    for (int length = 1; length <= 16; length++)
        count += table->bits[length];
    memset(table->bits, 0, sizeof table->bits);
    table->bits[2] = table->bits[3] = table->bits[4] = 1;
    table->bits[11] = (UINT8)(count / 2);
    table->bits[14] = (UINT8)(count - count / 2 - 3);
}

static void apply_recipe(struct jpeg_compress_struct *codec, const picture_recipe *recipe) {
    static const struct {
        int across, down, chroma_down;
    } FACTORS[SAMPLING_COUNT] = {
        [SAMPLING_GRAY] = {2, 2, 1},    [SAMPLING_420] = {2, 2, 1}, [SAMPLING_422] = {2, 1, 1},
        [SAMPLING_444] = {1, 1, 1},     [SAMPLING_440] = {1, 2, 1}, [SAMPLING_411] = {4, 1, 1},
        [SAMPLING_422_TALL] = {2, 2, 2}};
    codec->image_width = (JDIMENSION)recipe->width;
    codec->image_height = (JDIMENSION)recipe->height;
    codec->input_components = 3;
    codec->in_color_space = JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_colorspace(codec, recipe->sampling == SAMPLING_GRAY ? JCS_GRAYSCALE : JCS_YCbCr);
    jpeg_set_quality(codec, recipe->quality, FALSE);
    codec->comp_info[0].h_samp_factor = FACTORS[recipe->sampling].across;
    codec->comp_info[0].v_samp_factor = FACTORS[recipe->sampling].down;
    for (int chroma = 1; chroma < codec->num_components; chroma++)
        codec->comp_info[chroma].v_samp_factor = FACTORS[recipe->sampling].chroma_down;
    codec->optimize_coding = recipe->tables == TABLES_OPTIMISED;
    codec->restart_interval = (unsigned)recipe->restart_interval;
    for (int table = 0; table < 2; table++) {
        JHUFF_TBL *dc = codec->dc_huff_tbl_ptrs[table], *ac = codec->ac_huff_tbl_ptrs[table];
        dc->sent_table = ac->sent_table = recipe->tables == TABLES_LEFT_OUT;
        if (recipe->tables == TABLES_LONG_CODES && table == 0) {
            lengthen_codes(dc);
            lengthen_codes(ac);
        }
    }
}

/* libjpeg remarks on quantisation tables of 16 bits, which low qualities have. */
static void keep_quiet(j_common_ptr codec) {
    (void)codec;
}

void make_picture(byte_buffer *bytes, picture_recipe recipe) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&errors)};
    uint8_t *data = NULL, *row = malloc((size_t)recipe.width * 3);
    unsigned long size = 0;
    uint64_t noise = recipe.seed;
    if (!row)
        abort();
    errors.output_message = keep_quiet;
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &data, &size);
    apply_recipe(&codec, &recipe);
    jpeg_start_compress(&codec, FALSE);
    for (int y = 0; y < recipe.height; y++) {
        for (int at = 0; at < recipe.width * 3; at++)
            row[at] = draw_sample(&recipe, at / 3, y, at % 3, &noise);
        jpeg_write_scanlines(&codec, &row, 1);
    }
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    bytes_clear(bytes);
    bytes_append(bytes, data, size);
    free(data);
    free(row);
}

static size_t find_bits(const byte_buffer *bytes) {
    size_t at = 2;
    for (bool is_last = false; !is_last;) {
        is_last = bytes->data[at + 1] == 0xda;
        at += 2 + (size_t)(bytes->data[at + 2] << 8 | bytes->data[at + 3]);
    }
    return at;
}

void damage_scan(byte_buffer *bytes, uint64_t *seed) {
    static const uint8_t AFTER_MARKER[] = {0, 0xff, 0xd0, 0xd1, 0xd2, 0xd9, 0xc4, 1};
    const size_t first = find_bits(bytes);
    const size_t at = first + random_next(seed) % (bytes->size - 2 - first);
    uint8_t *byte = bytes->data + at;
    switch (random_between(seed, 0, 6)) {
    case 0:
        bytes->size = random_between(seed, 0, 1) ? at : bytes->size - 1 - random_next(seed) % 3;
        break;
    case 1:
        memmove(byte, byte + 1, --bytes->size - at);
        break;
    case 2:
        byte[0] = 0xff;
        byte[1] = AFTER_MARKER[random_next(seed) % sizeof AFTER_MARKER];
        break;
    case 3:
        memset(byte, random_between(seed, 0, 254), bytes->size - 2 - at);
        break;
    default:
        *byte ^= (uint8_t)(1 << random_between(seed, 0, 7));
    }
}
