/* Finds where every luma block's bits begin. Each piece of the bits is read from a guessed state,
 * and again from its predecessor's end until none changes: Huffman codes fall into step by
 * themselves, so that takes few rounds. */
#ifndef SACCADE_CAPTURE_JPEG_PIECES_H
#define SACCADE_CAPTURE_JPEG_PIECES_H

#include "stages/capture/jpeg/bit_reader.h"
#include "stages/capture/jpeg/luma.h"

enum {
    /* These bound the time that any bits can take. A round reads up to ROUND_PIECES pieces. */
    GROUP_ROUNDS = 48,
    JOIN_ROUNDS = 128,
    ROUND_PIECES = 1024,
    MAX_FLAT_SHIFT = 64
};

typedef struct {
    bit_reader reader;
    uint32_t block;       /* in its MCU */
    uint32_t coefficient; /* in its block */
} scan_cursor;

/* What reading takes, with the lookups in the team's own memory. */
typedef struct {
    const jpeg_scan *scan;
    const code_lookup *lookups;
    const uint32_t *words;
    uint32_t bit_count, mcu_blocks, luma_blocks;
} scan_view;

TEAM_STEP uint32_t piece_count(const jpeg_scan *scan) {
    return (scan->bit_count + PIECE_BITS - 1) / PIECE_BITS;
}

TEAM_STEP scan_view view_scan(team crew, const jpeg_scan *scan, code_lookup *lookups) {
    team_copy(crew, lookups, scan->codes.lookups, sizeof scan->codes.lookups);
    team_wait();
    const scan_view view = {.scan = scan,
                            .lookups = lookups,
                            .words = scan_words(scan),
                            .bit_count = scan->bit_count,
                            .mcu_blocks = scan->mcu_blocks,
                            .luma_blocks = scan->luma_blocks};
    return view;
}

TEAM_STEP uint32_t piece_end(const scan_view *view, uint32_t piece) {
    const uint32_t end = (piece + 1) * PIECE_BITS;
    return end < view->bit_count ? end : view->bit_count;
}

/* A state counts its bit from the start of the piece that it leads into. */
TEAM_STEP uint32_t cursor_state(const scan_cursor *cursor) {
    return cursor->reader.at % PIECE_BITS | cursor->block << 16 | cursor->coefficient << 24;
}

TEAM_STEP scan_cursor cursor_from(const scan_view *view, uint32_t piece, uint32_t state) {
    const scan_cursor cursor = {.reader =
                                    reader_at(view->words, piece * PIECE_BITS + (state & 0xffff)),
                                .block = state >> 16 & 0xff,
                                .coefficient = state >> 24};
    return cursor;
}

TEAM_STEP int cursor_table(const scan_view *view, const scan_cursor *cursor) {
    return (cursor->block < view->luma_blocks ? TABLE_LUMA_DC : TABLE_CHROMA_DC) +
           (cursor->coefficient > 0);
}

/* The next symbol or stride, which begins before the bit `end`; 0 if the lookup has none. */
TEAM_STEP uint32_t cursor_symbol(const scan_view *view, const scan_cursor *cursor, uint32_t end) {
    const uint32_t window = reader_window(&cursor->reader);
    const int table = cursor_table(view, cursor);
    const bool may_stride = cursor->coefficient < BLOCK_COEFFICIENTS - STRIDE_COEFFICIENTS &&
                            (int)cursor->reader.at < (int)end - LOOKUP_BITS;
    return view->lookups[table + (may_stride ? STRIDE_TABLES : 0)].symbols[lookup_index(window)];
}

/* Where the lookup gives 0. */
TEAM_STEP uint32_t cursor_long_symbol(const scan_view *view, const scan_cursor *cursor) {
    return search_long_codes(&view->scan->codes.lists[cursor_table(view, cursor)],
                             reader_window(&cursor->reader));
}

/* True if the symbol ends an MCU. */
TEAM_STEP bool cursor_pass(const scan_view *view, scan_cursor *cursor, uint32_t symbol) {
    reader_skip(&cursor->reader, symbol_bits(symbol));
    const uint32_t coefficient = cursor->coefficient + symbol_coefficients(symbol);
    const bool ends_block = coefficient >= BLOCK_COEFFICIENTS;
    const uint32_t block = cursor->block + ends_block;
    const bool ends_mcu = block == view->mcu_blocks;
    cursor->coefficient = ends_block ? 0 : coefficient;
    cursor->block = ends_mcu ? 0 : block;
    return ends_mcu;
}

/* Bits that are no code are taken for a restart marker, and the padding before it. Returns the
 * symbol that passes them and ends an MCU once more, which is not to be counted. */
TEAM_STEP uint32_t cursor_restart(const scan_view *view, scan_cursor *cursor) {
    cursor->block = view->mcu_blocks - 1;
    return symbol_make((int)((0 - cursor->reader.at) % 8 + RESTART_BITS), 0, BLOCK_COEFFICIENTS);
}

/* A featureless area repeats one MCU, where a wrong guess would stay wrong. So look for that MCU.
 */
TEAM_STEP uint32_t guess_state(const scan_view *view, uint32_t piece) {
    const uint32_t flat_bits = view->scan->flat_bits;
    const int shifts = piece ? min_int((int)view->scan->flat_bit_count, MAX_FLAT_SHIFT) : 0;
    bit_reader reader = reader_at(view->words, piece * PIECE_BITS);
    for (int shift = 0; shift < shifts; shift++, reader_skip(&reader, 1))
        if (reader_window(&reader) == flat_bits)
            return (uint32_t)shift;
    return 0;
}

/* `pieces` holds `piece` at `slot`. */
TEAM_STEP void skim_piece(const scan_view *view, piece_arrays pieces, uint32_t slot,
                          uint32_t piece) {
    scan_cursor cursor = cursor_from(view, piece, pieces.starts[slot]);
    uint32_t mcus = 0;
    for (const uint32_t end = piece_end(view, piece); cursor.reader.at < end;) {
        uint32_t symbol = cursor_symbol(view, &cursor, end);
        if (RARELY(!symbol) && !(symbol = cursor_long_symbol(view, &cursor))) {
            symbol = cursor_restart(view, &cursor);
            mcus--;
        }
        mcus += cursor_pass(view, &cursor, symbol);
    }
    pieces.ends[slot] = cursor_state(&cursor);
    pieces.mcus[slot] = mcus;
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
    team_copy(everyone, job->scan, job->packed, job->packed->packed_bytes);
    if (everyone.rank == 0) {
        const luma_progress none = {.rejected = 0};
        *job->progress = none;
        *job->rejected = 0;
    }
}

typedef struct {
    code_lookup lookups[LOOKUP_COUNT];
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
    const scan_view view = view_scan(crew, job->scan, memory->lookups);
    const piece_arrays pieces = {.starts = memory->starts,
                                 .ends = memory->ends,
                                 .mcus = memory->mcus,
                                 .stale = memory->stale};
    FOR_SHARE_OF(crew, slot, count) {
        pieces.starts[slot] = guess_state(&view, first + slot);
        skim_piece(&view, pieces, slot, first + slot);
    }
    settle_pieces(crew, &view, pieces, first, count, GROUP_ROUNDS, &memory->stale_total);
    FOR_SHARE_OF(crew, slot, count) {
        if (first + slot >= own) {
            job->pieces.starts[first + slot] = pieces.starts[slot];
            job->pieces.ends[first + slot] = pieces.ends[slot];
            job->pieces.mcus[first + slot] = pieces.mcus[slot];
        }
    }
}

/* Step 3. One team settles what the groups left, and numbers the MCUs. */
TEAM_STEP void join_groups(team crew, const jpeg_luma_job *job, code_lookup *lookups,
                           uint32_t *stale_total) {
    const uint32_t total = piece_count(job->scan);
    const scan_view view = view_scan(crew, job->scan, lookups);
    if (total && settle_pieces(crew, &view, job->pieces, 0, total, JOIN_ROUNDS, stale_total))
        team_prefix_sums(crew, job->pieces.mcus, total);
    else if (crew.rank == 0)
        reject(job);
}

/* True if a restart marker is due before this MCU, and lies here. */
TEAM_STEP bool is_at_restart(const jpeg_scan *scan, const scan_cursor *cursor, uint32_t mcu) {
    return !cursor->block && !cursor->coefficient && mcu && mcu % scan->restart_interval == 0 &&
           scan_restarts(scan)[mcu / scan->restart_interval - 1] == (cursor->reader.at + 7) / 8;
}

TEAM_STEP void index_piece(const scan_view *view, const jpeg_luma_job *job, uint32_t piece) {
    scan_cursor cursor = cursor_from(view, piece, job->pieces.starts[piece]);
    const uint32_t end = piece_end(view, piece), mcu_count = view->scan->mcu_count;
    const uint32_t first_mcu = job->pieces.mcus[piece];
    uint32_t mcu = first_mcu, dc_sum = 0;
    while (cursor.reader.at < end && mcu < mcu_count) {
        uint32_t symbol = cursor_symbol(view, &cursor, end);
        bool starts_luma = !cursor.coefficient && cursor.block < view->luma_blocks;
        if (RARELY(!symbol) && !(symbol = cursor_long_symbol(view, &cursor))) {
            if (!is_at_restart(view->scan, &cursor, mcu))
                break;
            team_count_up(&job->progress->restarts_met);
            symbol = cursor_restart(view, &cursor);
            starts_luma = false;
            mcu--;
        }
        if (starts_luma) {
            dc_sum += (uint32_t)symbol_value(symbol, reader_window(&cursor.reader));
            const block_entry entry = {.at = cursor.reader.at,
                                       .dc_bits = (uint16_t)symbol_bits(symbol),
                                       .dc_sum = (uint16_t)dc_sum};
            job->blocks[mcu * view->luma_blocks + cursor.block] = entry;
        }
        mcu += cursor_pass(view, &cursor, symbol);
    }
    job->dc_sums[piece] = dc_sum;
    if (mcu < mcu_count && cursor.reader.at < end)
        job->progress->met_damage = 1;
    if (first_mcu < mcu_count && mcu == mcu_count && cursor.reader.at <= view->bit_count)
        job->progress->met_last_block = 1;
}

/* Step 4, for each group of GROUP_PIECES. */
TEAM_STEP void index_group(team crew, const jpeg_luma_job *job, uint32_t group,
                           code_lookup *lookups) {
    const uint32_t total = piece_count(job->scan), first = group * GROUP_PIECES;
    if (first >= total || job->progress->rejected)
        return;
    const scan_view view = view_scan(crew, job->scan, lookups);
    FOR_SHARE_OF(crew, slot, GROUP_PIECES) {
        if (first + slot < total)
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
