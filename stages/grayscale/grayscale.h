/* Any pixel format to a full-range gray plane, scaled to the plane's size and turned upright. */
#ifndef SACCADE_GRAYSCALE_GRAYSCALE_H
#define SACCADE_GRAYSCALE_GRAYSCALE_H

#include "platform/image/image.h"
#include "platform/os/cpu.h"

/* How the pixels along one of the source's axes are averaged. Positions are in source pixels. */
typedef struct {
    int size;            /* pixels after scaling */
    int max_taps;        /* no footprint touches more source pixels */
    int64_t origin_q32;  /* where the first footprint starts */
    int64_t pitch_q32;   /* from one footprint to the next */
    uint32_t weight_q24; /* the share of a footprint that a whole source pixel takes */
} grayscale_axis;

enum {
    GRAYSCALE_TONE_WORDS = 497 /* a word can be read at any of its 1984 entries */
};

/* Plain data, which a kernel takes by value. */
typedef struct {
    saccade_image source; /* `data` may be changed between runs */
    plane gray;
    int quarter_turns; /* clockwise, 0 to 3 */

    /* What grayscale_prepare derives. */
    bool limited_range;
    bool direct; /* neither scaled nor turned */
    grayscale_axis across, down;
    uint32_t sample_mask; /* source.raw.bits ones */
    int level_shift;      /* left, to bring the sum of four samples to 18 bits */
    /* Gray for each raw level, as bytes. Kernels copy it by words. */
    uint32_t tone[GRAYSCALE_TONE_WORDS];
} grayscale_job;

/* `gray` is from 1/64 to 4 times the turned source's size. Its data and stride are multiples of
 * 16; the source's need not be. */
void grayscale_prepare(grayscale_job *job, const saccade_image *source, int quarter_turns,
                       plane gray);

/* Threads may fill different rows at once. */
void grayscale_rows(instruction_set isa, const grayscale_job *job, int first_row, int end_row);

C_LINKAGE void grayscale_launch(const grayscale_job *job, gpu_stream stream);

#endif
