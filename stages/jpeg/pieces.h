/* Finds where every luma block's bits begin. Each piece of the bits is read from a guessed state,
 * and again from its predecessor's end until none changes: Huffman codes fall into step by
 * themselves, so that takes few rounds. */
#ifndef SACCADE_CAPTURE_JPEG_PIECES_H
#define SACCADE_CAPTURE_JPEG_PIECES_H

#include "stages/jpeg/bit_reader.h"
#include "stages/jpeg/luma.h"

#include <assert.h>
#include <stddef.h>

enum {
    /* These bound the time that any bits can take. A round reads up to ROUND_PIECES pieces. */
    GROUP_ROUNDS = 48,
    JOIN_ROUNDS = 128,
    ROUND_PIECES = 1024,
    MAX_FLAT_SHIFT = 64,
    SKIM_TURNS = 4
};

typedef struct {
    const uint32_t *words; /* of its piece */
    uint32_t at;           /* the bit in those */
    uint32_t coefficient;  /* in its block */
    /* The lower half counts blocks, since the start of the MCU that it began in. The upper half is
     * the share of its own MCU that is past, and so wraps by itself. */
    uint32_t blocks;
    const code_lookup *lookup; /* for its next code */
} scan_cursor;

/* What a group reads most often, in the team's own memory. A piece is a column, so that each thread
 * has a bank to itself. A cursor may look at the two words after its piece. */
typedef struct {
    code_lookup lookups[TABLE_COUNT];
    uint32_t words[PIECE_WORDS + 2][GROUP_PIECES];
} group_input;

static_assert(PIECE_BITS % 64 == 0, "pieces are whole pairs of words");
static_assert(SCAN_PADDING_BYTES >= PIECE_BITS / 8 + 16, "the last piece can be read whole");

/* What reading takes. */
typedef struct {
    const jpeg_scan *scan;
    const code_lookup *lookups;
    const uint32_t *words; /* from the start of `first_piece` */
    uint32_t first_piece, piece_step, word_step;
    uint32_t mcu_blocks, luma_blocks;
    uint32_t block_step, luma_end; /* in a cursor's `blocks` */
} scan_view;

TEAM_STEP uint32_t piece_count(const jpeg_scan *scan) {
    return (scan->bit_count + PIECE_BITS - 1) / PIECE_BITS;
}

TEAM_STEP scan_view view_scan(team crew, const jpeg_scan *scan, code_lookup *lookups) {
    team_copy(crew, lookups, scan->codes.lookups, sizeof scan->codes.lookups);
    /* Rounded up, by too little to add up to a block within a piece. */
    const uint32_t block_share = (UINT16_MAX / scan->mcu_blocks + 1) << 16;
    const scan_view view = {.scan = scan,
                            .lookups = lookups,
                            .words = scan_words(scan),
                            .first_piece = 0,
                            .piece_step = PIECE_WORDS,
                            .word_step = 1,
                            .mcu_blocks = scan->mcu_blocks,
                            .luma_blocks = scan->luma_blocks,
                            .block_step = block_share + 1,
                            .luma_end = scan->luma_blocks * block_share - 1};
    team_wait();
    return view;
}

TEAM_STEP scan_view view_group(team crew, const jpeg_scan *scan, uint32_t first_piece,
                               uint32_t count, group_input *input) {
    FOR_SHARE_OF(crew, slot, count) {
        const eight_bytes *from =
            (const eight_bytes *)(scan_words(scan) + (size_t)(first_piece + slot) * PIECE_WORDS);
        eight_bytes pairs[PIECE_WORDS / 2 + 1];
        UNROLLED
        for (int pair = 0; pair <= PIECE_WORDS / 2; pair++)
            pairs[pair] = from[pair];
        UNROLLED
        for (int word = 0; word < PIECE_WORDS + 2; word++)
            input->words[word][slot] = pairs[word / 2].words[word % 2];
    }
    scan_view view = view_scan(crew, scan, input->lookups);
    view.words = (const uint32_t *)input->words;
    view.first_piece = first_piece;
    view.piece_step = 1;
    view.word_step = GROUP_PIECES;
    return view;
}

TEAM_STEP const uint32_t *piece_words(const scan_view *view, uint32_t piece) {
    return view->words + (size_t)(piece - view->first_piece) * view->piece_step;
}

TEAM_STEP uint32_t cursor_blocks(const scan_cursor *cursor) {
    return cursor->blocks & UINT16_MAX;
}

TEAM_STEP uint32_t cursor_window(const scan_view *view, const scan_cursor *cursor) {
    return window_at(cursor->words, view->word_step, cursor->at);
}

/* A state counts its bit from the start of the piece that it leads into. */
TEAM_STEP uint32_t cursor_state(const scan_view *view, const scan_cursor *cursor) {
    return (cursor->at - PIECE_BITS) | cursor_blocks(cursor) % view->mcu_blocks << 16 |
           cursor->coefficient << 24;
}

TEAM_STEP const code_lookup *lookup_for(const scan_view *view, uint32_t blocks, bool is_dc) {
    const code_lookup *ac =
        blocks <= view->luma_end ? &view->lookups[TABLE_LUMA_AC] : &view->lookups[TABLE_CHROMA_AC];
    return is_dc ? ac - 1 : ac;
}

TEAM_STEP scan_cursor cursor_from(const scan_view *view, uint32_t piece, uint32_t state) {
    const uint32_t blocks = (state >> 16 & 0xff) * view->block_step, coefficient = state >> 24;
    const scan_cursor cursor = {.words = piece_words(view, piece),
                                .at = state & 0xffff,
                                .coefficient = coefficient,
                                .blocks = blocks,
                                .lookup = lookup_for(view, blocks, !coefficient)};
    return cursor;
}

/* The next symbol or stride; 0 if the lookup has none. */
TEAM_STEP uint32_t cursor_symbol(const scan_cursor *cursor, uint32_t window) {
    const bool may_stride = cursor->coefficient < BLOCK_COEFFICIENTS - STRIDE_COEFFICIENTS &&
                            cursor->at < PIECE_BITS - LOOKUP_BITS;
    return (may_stride ? cursor->lookup->strides : cursor->lookup->symbols)[lookup_index(window)];
}

/* Where the lookup gives 0. */
TEAM_STEP uint32_t cursor_long_symbol(const scan_view *view, const scan_cursor *cursor,
                                      uint32_t window) {
    const int table =
        (cursor->blocks <= view->luma_end ? TABLE_LUMA_AC : TABLE_CHROMA_AC) - !cursor->coefficient;
    return search_long_codes(&view->scan->codes.lists[table], window);
}

/* Passing 0 changes nothing. */
TEAM_STEP void cursor_pass(const scan_view *view, scan_cursor *cursor, uint32_t symbol) {
    cursor->at += symbol_bits(symbol);
    cursor->coefficient += symbol_coefficients(symbol);
    const bool ended = cursor->coefficient >= BLOCK_COEFFICIENTS;
    if (ended) {
        cursor->coefficient = 0;
        cursor->blocks += view->block_step;
    }
    cursor->lookup = lookup_for(view, cursor->blocks, !cursor->coefficient);
}

/* Bits that are no code are taken for a restart marker, and the padding before it. Returns the
 * symbol that passes them and begins the cursor's MCU anew. */
TEAM_STEP uint32_t cursor_restart(const scan_view *view, scan_cursor *cursor) {
    const uint32_t blocks = cursor_blocks(cursor);
    cursor->blocks = blocks - blocks % view->mcu_blocks - view->block_step;
    return symbol_make((int)((0 - cursor->at) % 8 + RESTART_BITS), 0, BLOCK_COEFFICIENTS);
}

/* A featureless area repeats one MCU, where a wrong guess would stay wrong. So look for that MCU.
 */
TEAM_STEP uint32_t guess_state(const scan_view *view, uint32_t piece) {
    const uint32_t flat_bits = view->scan->flat_bits, *words = piece_words(view, piece);
    const int shifts = piece ? min_int((int)view->scan->flat_bit_count, MAX_FLAT_SHIFT) : 0;
    for (uint32_t shift = 0; (int)shift < shifts; shift++)
        if (window_at(words, view->word_step, shift) == flat_bits)
            return shift;
    return 0;
}

/* `pieces` holds `piece` at `slot`. */
TEAM_STEP void skim_piece(const scan_view *view, piece_arrays pieces, uint32_t slot,
                          uint32_t piece) {
    scan_cursor cursor = cursor_from(view, piece, pieces.starts[slot]);
    /* Branches take longer than lookups. So a few symbols are read with none, and the cursor stays
     * where it finds no symbol or has left its piece. */
    while (cursor.at < PIECE_BITS) {
        uint32_t window = 0, symbol = 0;
        UNROLLED
        for (int turn = 0; turn < SKIM_TURNS; turn++) {
            window = cursor_window(view, &cursor);
            symbol = cursor_symbol(&cursor, window);
            cursor_pass(view, &cursor, cursor.at < PIECE_BITS ? symbol : 0);
        }
        if (RARELY(!symbol && cursor.at < PIECE_BITS)) {
            symbol = cursor_long_symbol(view, &cursor, window);
            cursor_pass(view, &cursor, symbol ? symbol : cursor_restart(view, &cursor));
        }
    }
    pieces.ends[slot] = cursor_state(view, &cursor);
    pieces.mcus[slot] = cursor_blocks(&cursor) / view->mcu_blocks;
}

/* Reads again each of `count` pieces, from `first` on, that does not start where the one before it
 * ends. False if some are left when the rounds run out. */
TEAM_STEP bool settle_pieces(team crew, const scan_view *view, piece_arrays pieces, uint32_t first,
                             uint32_t count, uint32_t rounds, uint32_t *stale_total) {
    if (crew.rank == 0)
        *stale_total = 0;
    for (uint32_t listed = 0;;) {
        team_wait();
        FOR_SHARE_OF(crew, before, count - 1) {
            if (pieces.starts[before + 1] != pieces.ends[before])
                pieces.stale[team_count_up(stale_total) - listed] = before + 1;
        }
        team_wait();
        const uint32_t stale_count = *stale_total - listed;
        const uint32_t cost = (stale_count + ROUND_PIECES - 1) / ROUND_PIECES;
        if (!stale_count || cost > rounds)
            return !stale_count;
        rounds -= cost;
        listed += stale_count;
        FOR_SHARE_OF(crew, index, stale_count) {
            pieces.starts[pieces.stale[index]] = pieces.ends[pieces.stale[index] - 1];
        }
        team_wait();
        FOR_SHARE_OF(crew, index, stale_count) {
            skim_piece(view, pieces, pieces.stale[index], first + pieces.stale[index]);
        }
    }
}

TEAM_STEP void reject(const jpeg_luma_job *job) {
    job->progress->rejected = *job->rejected = 1;
}

/* Step 1. The GPU does not cache what the host wrote, so it reads that once. */
TEAM_STEP void load_scan(team everyone, const jpeg_luma_job *job) {
    const uint32_t header_vectors = job->packed->bits_offset / sizeof(sixteen_bytes),
                   vectors = job->packed->packed_bytes / sizeof(sixteen_bytes);
    FOR_SHARE_OF(everyone, index, vectors) {
        sixteen_bytes vector = ((const sixteen_bytes *)job->packed)[index];
        UNROLLED
        for (int word = 0; word < 4; word++)
            if (index >= header_vectors)
                vector.words[word] = first_byte_highest(vector.words[word]);
        ((sixteen_bytes *)job->scan)[index] = vector;
    }
    if (everyone.rank == 0) {
        const luma_progress none = {.rejected = 0};
        *job->progress = none;
        *job->rejected = 0;
    }
}

typedef struct {
    group_input input;
    uint32_t starts[GROUP_PIECES], ends[GROUP_PIECES], mcus[GROUP_PIECES], stale[GROUP_PIECES];
    uint32_t stale_total;
} group_memory;

/* Step 2, for each group of OWN_PIECES. */
TEAM_STEP void settle_group(team crew, const jpeg_luma_job *job, uint32_t group,
                            group_memory *memory) {
    const uint32_t total = piece_count(job->scan), own = group * OWN_PIECES;
    if (own >= total)
        return;
    const uint32_t first = group ? own - RUN_UP_PIECES : 0;
    const uint32_t count = (own + OWN_PIECES < total ? own + OWN_PIECES : total) - first;
    const scan_view view = view_group(crew, job->scan, first, count, &memory->input);
    const piece_arrays pieces = {.starts = memory->starts,
                                 .ends = memory->ends,
                                 .mcus = memory->mcus,
                                 .stale = memory->stale};
    FOR_SHARE_OF(crew, slot, count) {
        pieces.starts[slot] = guess_state(&view, first + slot);
        skim_piece(&view, pieces, slot, first + slot);
    }
    if (!settle_pieces(crew, &view, pieces, first, count, GROUP_ROUNDS, &memory->stale_total))
        job->progress->left_unsettled = 1;
    FOR_SHARE_OF(crew, slot, count) {
        if (first + slot >= own) {
            job->pieces.starts[first + slot] = pieces.starts[slot];
            job->pieces.ends[first + slot] = pieces.ends[slot];
            job->pieces.mcus[first + slot] = pieces.mcus[slot];
        }
    }
}

/* Mostly every group's run-up has put it in step. */
TEAM_STEP bool is_any_stale(team crew, const jpeg_luma_job *job, uint32_t total) {
    bool found = job->progress->left_unsettled;
    FOR_SHARE_OF(crew, seam, (total - 1) / OWN_PIECES) {
        const uint32_t piece = (seam + 1) * OWN_PIECES;
        found |= job->pieces.starts[piece] != job->pieces.ends[piece - 1];
    }
    return team_any(found);
}

/* Step 3. One team settles what the groups left, and numbers the MCUs. */
TEAM_STEP void join_groups(team crew, const jpeg_luma_job *job, code_lookup *lookups,
                           uint32_t *stale_total) {
    const uint32_t total = piece_count(job->scan);
    bool is_settled = total > 0;
    if (total && is_any_stale(crew, job, total)) {
        const scan_view view = view_scan(crew, job->scan, lookups);
        is_settled = settle_pieces(crew, &view, job->pieces, 0, total, JOIN_ROUNDS, stale_total);
    }
    if (is_settled)
        team_prefix_sums(crew, job->pieces.mcus, total);
    else if (crew.rank == 0)
        reject(job);
}

/* True if a restart marker is due before this MCU, and lies at this bit. */
TEAM_STEP bool is_at_restart(const jpeg_scan *scan, uint32_t mcu, uint32_t bit) {
    return mcu && mcu % scan->restart_interval == 0 &&
           scan_restarts(scan)[mcu / scan->restart_interval - 1] == (bit + 7) / 8;
}

TEAM_STEP void index_piece(const scan_view *view, const jpeg_luma_job *job, uint32_t piece) {
    const jpeg_scan *scan = view->scan;
    const uint32_t first_bit = piece * PIECE_BITS, first_mcu = job->pieces.mcus[piece];
    job->dc_sums[piece] = 0;
    if (first_mcu >= scan->mcu_count)
        return;
    scan_cursor cursor = cursor_from(view, piece, job->pieces.starts[piece]);
    const uint32_t end_block = (scan->mcu_count - first_mcu) * view->mcu_blocks;
    uint32_t entry = first_mcu * view->luma_blocks +
                     (uint32_t)min_int((int)cursor_blocks(&cursor) + (cursor.coefficient > 0),
                                       (int)view->luma_blocks);
    uint32_t dc_sum = 0;
    while (cursor.at < PIECE_BITS && cursor_blocks(&cursor) < end_block) {
        const uint32_t window = cursor_window(view, &cursor);
        const bool starts_luma = cursor.lookup == &view->lookups[TABLE_LUMA_DC];
        uint32_t symbol = cursor_symbol(&cursor, window);
        uint32_t dc = starts_luma ? view->lookups[TABLE_LUMA_DC].symbols[lookup_index(window)] : 0;
        if (RARELY(!symbol)) {
            symbol = cursor_long_symbol(view, &cursor, window);
            dc = starts_luma ? symbol : 0;
            if (!symbol) {
                const uint32_t mcu = first_mcu + cursor_blocks(&cursor) / view->mcu_blocks;
                if (cursor_blocks(&cursor) % view->mcu_blocks == 0 && !cursor.coefficient &&
                    is_at_restart(scan, mcu, first_bit + cursor.at))
                    team_count_up(&job->progress->restarts_met);
                else
                    job->progress->met_damage = 1;
                entry = mcu * view->luma_blocks;
                symbol = cursor_restart(view, &cursor);
            }
        }
        if (dc) {
            dc_sum += (uint32_t)symbol_value(dc, window);
            const block_entry found = {.at = first_bit + cursor.at,
                                       .dc = (dc_sum << DC_SUM_SHIFT) + dc};
            job->blocks[entry++] = found;
        }
        cursor_pass(view, &cursor, symbol);
    }
    job->dc_sums[piece] = dc_sum;
    if (cursor_blocks(&cursor) == end_block && first_bit + cursor.at <= scan->bit_count)
        job->progress->met_last_block = 1;
}

/* Step 4, for each group of GROUP_PIECES. */
TEAM_STEP void index_group(team crew, const jpeg_luma_job *job, uint32_t group,
                           group_input *input) {
    const uint32_t total = piece_count(job->scan), first = group * GROUP_PIECES;
    if (first >= total || job->progress->rejected)
        return;
    const uint32_t count = total - first < GROUP_PIECES ? total - first : (uint32_t)GROUP_PIECES;
    const scan_view view = view_group(crew, job->scan, first, count, input);
    FOR_SHARE_OF(crew, slot, count) {
        index_piece(&view, job, first + slot);
    }
}

/* True if every luma block has its entry. */
TEAM_STEP bool is_indexed(const jpeg_luma_job *job) {
    const luma_progress *progress = job->progress;
    return progress->met_last_block && !progress->met_damage &&
           progress->restarts_met == job->scan->restart_count;
}

/* Step 5, by one team. */
TEAM_STEP void conclude_index(team crew, const jpeg_luma_job *job) {
    if (is_indexed(job))
        team_prefix_sums(crew, job->dc_sums, piece_count(job->scan));
    else if (crew.rank == 0)
        reject(job);
}

#endif
