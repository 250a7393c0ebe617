#include "tests/kernels/image/compare.h"

#include "tests/support/check.h"
#include "tests/support/random.h"

enum {
    FORMATS = SACCADE_FORMAT_BAYER16 + 1,
    GUARD_BYTES = 64,
    GUARD = 0xa5
};

static size_t first_difference(const uint8_t *a, const uint8_t *b, size_t size) {
    size_t at = 0;
    while (at < size && a[at] == b[at])
        at++;
    return at;
}

/* Mostly small, often at or beside a multiple of 16, and sometimes up to `largest`. */
static int random_side(uint64_t *seed, int largest) {
    switch (random_between(seed, 0, 4)) {
    case 0:
        return random_between(seed, 1, 20);
    case 1:
        return 16 * random_between(seed, 1, largest / 16);
    case 2:
        return 16 * random_between(seed, 1, 8) + random_between(seed, -1, 1);
    default:
        return random_between(seed, 1, largest);
    }
}

static int random_scaled(uint64_t *seed, int side) {
    switch (random_between(seed, 0, 3)) {
    case 0:
        return random_between(seed, side, 4 * side);
    case 1:
        return divide_up(side, random_between(seed, 1, 4));
    case 2:
        return divide_up(side, random_between(seed, 1, 64));
    default:
        return random_between(seed, divide_up(side, 4), side);
    }
}

typedef struct {
    saccade_image source;
    size_t offset; /* of the source from an aligned address */
    int quarter_turns;
    plane gray;
} grayscale_case;

static grayscale_case random_grayscale_case(uint64_t *seed, int round) {
    const bool wide = round % 7 == 0;
    saccade_image source = {.format = (saccade_format)(round % FORMATS)};
    source.width = random_side(seed, wide ? 5000 : 600);
    source.height = random_side(seed, wide ? 16 : 70);
    source.range = (saccade_range)random_between(seed, 0, 2);
    if (random_between(seed, 0, 3)) {
        const int word_bits = source.format == SACCADE_FORMAT_BAYER8 ? 8 : 16;
        source.raw.bits = random_between(seed, 6, word_bits);
        source.raw.shift = random_between(seed, 0, word_bits - source.raw.bits);
        source.raw.black_level = random_between(seed, 0, 1 << (source.raw.bits - 2));
        source.raw.gamma = 2 + random_signed(seed);
    }
    static const size_t ALIGNMENTS[] = {1, 4, 16, 16};
    const size_t alignment = ALIGNMENTS[random_between(seed, 0, 3)];
    source.stride = round_up_size(format_row_bytes(source.format, source.width), alignment);
    source.stride += alignment * (size_t)random_between(seed, 0, 3);

    grayscale_case made = {.source = source,
                           .offset = alignment * (size_t)random_between(seed, 0, 3)};
    made.quarter_turns = random_between(seed, 0, 2) ? 0 : random_between(seed, 1, 3);
    made.gray.width = made.quarter_turns % 2 ? source.height : source.width;
    made.gray.height = made.quarter_turns % 2 ? source.width : source.height;
    if (random_between(seed, 0, 1)) {
        made.gray.width = random_scaled(seed, made.gray.width);
        made.gray.height = random_scaled(seed, made.gray.height);
    }
    made.gray.stride = (size_t)round_up(made.gray.width + random_between(seed, 0, 20), 16);
    return made;
}

/* As a coarse pass shrinks a plane. */
static grayscale_case random_coarse_case(uint64_t *seed) {
    const int zoom = 4 << random_between(seed, 0, 1);
    const int width = 16 * random_between(seed, 1, 70), rows = random_between(seed, 1, 20);
    return (grayscale_case){.source = {.format = SACCADE_FORMAT_GREY,
                                       .range = SACCADE_RANGE_FULL,
                                       .width = width,
                                       .height = zoom * rows,
                                       .stride = (size_t)(width + 16 * random_between(seed, 0, 2))},
                            .gray = {.width = width / zoom,
                                     .height = rows,
                                     .stride = (size_t)round_up(width / zoom, 16)}};
}

static size_t guarded_size(plane gray) {
    return GUARD_BYTES + gray.stride * (size_t)gray.height + GUARD_BYTES;
}

/* The source ends where its allocation does, so that sanitizers see a read past it. */
static uint8_t *run_grayscale(image_variant variant, grayscale_case job_case,
                              const uint8_t *pixels) {
    const size_t source_size = image_luma_bytes(&job_case.source),
                 size = guarded_size(job_case.gray);
    uint8_t *source = variant.allocate(job_case.offset + source_size);
    uint8_t *gray = variant.allocate(size), *result = malloc(size);
    require(result);
    memset(result, GUARD, size);
    variant.copy(gray, result, size);
    variant.copy(source + job_case.offset, pixels, source_size);
    job_case.source.data = source + job_case.offset;
    job_case.gray.data = gray + GUARD_BYTES;

    grayscale_job job;
    grayscale_prepare(&job, &job_case.source, job_case.quarter_turns, job_case.gray);
    variant.grayscale(variant.isa, &job);
    variant.copy(result, gray, size);
    variant.release(gray);
    variant.release(source);
    return result;
}

void compare_grayscale(image_variant variant, int rounds) {
    uint64_t seed = 1;
    for (int round = 0; round < rounds; round++) {
        const grayscale_case job =
            round % 13 == 12 ? random_coarse_case(&seed) : random_grayscale_case(&seed, round);
        const size_t source_size = image_luma_bytes(&job.source), size = guarded_size(job.gray);
        uint8_t *pixels = malloc(source_size);
        require(pixels);
        random_fill(&seed, pixels, source_size);
        /* White gives the largest sums. */
        if (round % 5 == 0)
            memset(pixels, 255, source_size / 2);
        uint8_t *expected = run_grayscale(cpu_variant(ISA_SCALAR), job, pixels);
        uint8_t *actual = run_grayscale(variant, job, pixels);
        const size_t at = first_difference(expected, actual, size);
        free(pixels);
        free(expected);
        free(actual);
        if (at < size)
            fail_msg("round %d, %s %dx%d to %dx%d, %d turns: byte %zu differs", round,
                     format_name(job.source.format), job.source.width, job.source.height,
                     job.gray.width, job.gray.height, job.quarter_turns, at - GUARD_BYTES);
    }
}

/* Noise of any strength about any level, or black and white. It may cover the rows' spare bytes. */
static void paint_patch(uint64_t *seed, plane picture, int left, int top, int width, int height) {
    static const int SPREADS[] = {0, 1, 4, 12, 40, 255, 4000};
    const int level = random_between(seed, -20, 275);
    const int spread = SPREADS[random_next(seed) % COUNT_OF(SPREADS)];
    for (int y = top; y < min_int(top + height, picture.height); y++)
        for (int x = left; x < min_int(left + width, (int)picture.stride); x++)
            plane_row(picture, y)[x] =
                (uint8_t)clamp_int(level + random_between(seed, -spread, spread), 0, 255);
}

static void paint_frame(uint64_t *seed, plane picture, bool anew) {
    if (anew)
        paint_patch(seed, picture, 0, 0, (int)picture.stride, picture.height);
    const int patches = 1 + picture.width * picture.height / (anew ? 2000 : 30000);
    for (int patch = 0; patch < patches; patch++) {
        const int left = random_between(seed, 0, picture.width - 1);
        const int top = random_between(seed, 0, picture.height - 1);
        const int side = random_between(seed, 1, 60);
        paint_patch(seed, picture, left, top, side, side);
    }
    const int gain_percent = random_between(seed, 90, 110);
    for (size_t at = 0; at < picture.stride * (size_t)picture.height; at++)
        picture.data[at] = (uint8_t)min_int(picture.data[at] * gain_percent / 100, 255);
}

void compare_tile_stages_on(image_variant variant, tile_setup setup, int frames) {
    uint64_t seed = (uint64_t)setup.width * 65536 + (uint64_t)setup.height;
    tile_rig expected = tile_rig_open(cpu_variant(ISA_SCALAR), setup);
    tile_rig actual = tile_rig_open(variant, setup);
    plane picture = expected.binarize.gray;
    picture.data = calloc(picture.stride, (size_t)picture.height);
    uint8_t *fetched = malloc(actual.size);
    require(picture.data && fetched);

    size_t at = expected.size;
    int frame = 0;
    for (; frame < frames && at == expected.size; frame++) {
        paint_frame(&seed, picture, frame % 4 == 0);
        gate_exchange orders = {.refresh_all = frame == 0};
        orders.band_first = random_between(&seed, 0, expected.gate.tiles.rows - 1);
        orders.band_end = orders.band_first + random_between(&seed, 0, 2);
        const uint16_t corner = (uint16_t)random_between(&seed, 0, 4);
        orders.doubted[frame % GATE_MOST_DOUBTS] = (tile_box){corner, corner / 2, corner + 3, 3};
        tile_rig_run(&expected, picture.data, orders);
        tile_rig_run(&actual, picture.data, orders);
        variant.copy(fetched, actual.memory, actual.size);
        at = first_difference(expected.memory, fetched, expected.size);
    }
    free(fetched);
    free(picture.data);
    tile_rig_close(&actual);
    tile_rig_close(&expected);
    if (at < expected.size)
        fail_msg("%dx%d, method %d, gate %d, frame %d: byte %zu of %zu differs", setup.width,
                 setup.height, setup.method, setup.gate_on, frame - 1, at, expected.size);
}

void compare_tile_stages(image_variant variant, int rounds) {
    uint64_t seed = 2;
    for (int round = 0; round < rounds; round++) {
        tile_setup setup = {.method =
                                round % 2 ? (binarize_method)(round / 2 % 3) : BINARIZE_ADAPTIVE};
        setup.width = random_side(&seed, round % 5 ? 300 : 1200);
        setup.height = random_side(&seed, 160);
        setup.spare_bytes = 16 * random_between(&seed, 0, 2);
        setup.threshold = clamp_int(random_between(&seed, -30, 285), 0, 255);
        setup.draws_binary = random_between(&seed, 0, 2) == 0;
        setup.draws_magnitude = random_between(&seed, 0, 2) == 0;
        setup.gate_on = random_between(&seed, 0, 2) > 0;
        compare_tile_stages_on(variant, setup, 5);
    }
}
