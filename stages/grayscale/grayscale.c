#include "stages/grayscale/grayscale_variants.h"

#include <math.h>

static grayscale_axis plan_axis(int source_size, int size) {
    const int64_t one_q32 = (int64_t)1 << 32;
    const int64_t pitch_q32 = (source_size * one_q32 + size / 2) / size;
    const int64_t span_q32 = pitch_q32 > one_q32 ? pitch_q32 : one_q32;
    /* Rounding the weight up lets no footprint run longer than its span. */
    const uint32_t weight_q24 = (uint32_t)(((one_q32 << 24) + span_q32 - 1) / span_q32);
    return (grayscale_axis){
        .size = size,
        .max_taps = divide_up(source_size, size) + (source_size % size != 0),
        .origin_q32 = (pitch_q32 - span_q32) / 2,
        .pitch_q32 = pitch_q32,
        .weight_q24 = weight_q24,
    };
}

/* Fills in the defaults, and keeps every shift and index in range whatever was asked. */
static saccade_raw settle_raw(saccade_raw raw, int word_bits) {
    raw.shift = clamp_int(raw.shift, 0, word_bits - 1);
    if (raw.bits < 1 || raw.bits > word_bits - raw.shift)
        raw.bits = word_bits - raw.shift;
    raw.black_level = clamp_int(raw.black_level, 0, (1 << raw.bits) - 2);
    if (!(raw.gamma > 0) || isinf(raw.gamma))
        raw.gamma = 1;
    return raw;
}

static void plan_tone(grayscale_job *job) {
    const saccade_raw raw =
        settle_raw(job->source.raw, job->source.format == SACCADE_FORMAT_BAYER8 ? 8 : 16);
    job->source.raw = raw;
    job->sample_mask = (1U << raw.bits) - 1;
    job->level_shift = 16 - raw.bits;

    const double white = ldexp(4.0 * ((int)job->sample_mask - raw.black_level),
                               job->level_shift - TONE_LEVEL_DROP_BITS);
    const int white_index = tone_index(job, 4 * job->sample_mask);
    uint8_t *tone = (uint8_t *)job->tone;
    for (int index = 1; index < (int)sizeof job->tone; index++) {
        const int level =
            index < TONE_FINE_LEVELS ? index : (index - TONE_COARSE_OFFSET) << TONE_COARSE_BITS;
        tone[index] =
            index >= white_index ? 255 : (uint8_t)lround(255 * pow(level / white, 1.0 / raw.gamma));
    }
}

void grayscale_prepare(grayscale_job *job, const saccade_image *source, int quarter_turns,
                       plane gray) {
    const bool sideways = quarter_turns % 2;
    *job = (grayscale_job){
        .source = *source,
        .gray = gray,
        .quarter_turns = quarter_turns,
        .direct = !quarter_turns && gray.width == source->width && gray.height == source->height,
        .across = plan_axis(source->width, sideways ? gray.height : gray.width),
        .down = plan_axis(source->height, sideways ? gray.width : gray.height),
    };
    if (format_uses_tone(source->format))
        plan_tone(job);
    else
        job->limited_range = image_is_limited_range(source);
}

/* The part of the picture that turning brings to these rows. */
static grayscale_region region_of_rows(const grayscale_job *job, int first_row, int end_row) {
    const bool from_bottom = job->quarter_turns >= 2;
    const int first = from_bottom ? job->gray.height - end_row : first_row;
    const int end = first + end_row - first_row;
    return job->quarter_turns % 2 ? (grayscale_region){first, 0, end, job->down.size}
                                  : (grayscale_region){0, first, job->across.size, end};
}

static const grayscale_vectors *const VECTORS[ISA_COUNT] = {
    [ISA_SCALAR] = NULL,
#if defined(__x86_64__)
    [ISA_AVX2] = &GRAYSCALE_AVX2,
    [ISA_AVX512] = &GRAYSCALE_AVX2,
#elif defined(__aarch64__)
    [ISA_NEON] = &GRAYSCALE_NEON,
#endif
};

void grayscale_rows(instruction_set isa, const grayscale_job *job, int first_row, int end_row) {
    const grayscale_region region = region_of_rows(job, first_row, end_row);
    if (VECTORS[isa])
        grayscale_region_vector(VECTORS[isa], job, region);
    else
        grayscale_region_scalar(job, region);
}
