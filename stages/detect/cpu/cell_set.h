/* Some of the cells in a row of a piece, as a bit for each. */
#ifndef SACCADE_DETECT_CPU_CELL_SET_H
#define SACCADE_DETECT_CPU_CELL_SET_H

#include "platform/base/inline.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    SET_WORDS = 3,
    SET_CELLS = 64 * SET_WORDS
};

typedef struct {
    uint64_t words[SET_WORDS];
} cell_set;

/* Neighbouring cells, from `first` to just before `end`. */
typedef struct {
    int first, end;
} cell_run;

static inline uint64_t bits_below(int count) {
    return count <= 0 ? 0 : count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static inline void set_add(cell_set *set, cell_run run) {
    for (int word = 0; word < SET_WORDS; word++)
        set->words[word] |= bits_below(run.end - 64 * word) & ~bits_below(run.first - 64 * word);
}

static inline bool set_contains(const cell_set *set, const cell_set *part) {
    uint64_t missing = 0;
    for (int word = 0; word < SET_WORDS; word++)
        missing |= part->words[word] & ~set->words[word];
    return !missing;
}

/* The cells of the middle row that touch a cell of any of the three, if only by a corner. */
static inline cell_set set_around(const cell_set *above, const cell_set *own,
                                  const cell_set *below) {
    uint64_t any[SET_WORDS + 2] = {0};
    for (int word = 0; word < SET_WORDS; word++)
        any[word + 1] = above->words[word] | own->words[word] | below->words[word];
    cell_set wider;
    for (int word = 0; word < SET_WORDS; word++)
        wider.words[word] = any[word] >> 63 | any[word + 1] << 1 | any[word + 1] |
                            any[word + 1] >> 1 | any[word + 2] << 63;
    return wider;
}

/* The first cell from `from` on that is in the set, or that is not; else SET_CELLS. */
static inline int set_find(const cell_set *set, int from, bool member) {
    for (int word = from / 64; word < SET_WORDS; word++) {
        const uint64_t bits =
            (member ? set->words[word] : ~set->words[word]) & ~bits_below(from - 64 * word);
        if (bits)
            return 64 * word + __builtin_ctzll(bits);
    }
    return SET_CELLS;
}

/* Moves on to the set's next run, from all zeros to its first. False if there is none. */
static inline bool set_next_run(const cell_set *set, cell_run *run) {
    run->first = set_find(set, run->end, true);
    run->end = set_find(set, run->first, false);
    return run->first < run->end;
}

#endif
