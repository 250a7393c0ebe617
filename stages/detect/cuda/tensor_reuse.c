/* Without the gate no tensor outlives its frame, so a later one can take the memory of an earlier.
 */
#include "stages/detect/cuda/gpu_network.h"

enum {
    WORD_BITS = 64,
    CHAIN_WORDS = MAX_UNITS / WORD_BITS
};

typedef struct {
    uint64_t words[CHAIN_WORDS];
} chain_set;

typedef struct {
    chain_set before[MAX_UNITS]; /* that have ended when a chain starts; others may run beside it */
    chain_set users[MAX_TENSORS]; /* that write or read a tensor */
    int makers[MAX_TENSORS];
    bool is_kept[MAX_TENSORS]; /* its memory goes to no later tensor */
    size_t room_bytes[MAX_TENSORS];
} tensor_lives;

static void add_chain(chain_set *set, int chain) {
    set->words[chain / WORD_BITS] |= UINT64_C(1) << chain % WORD_BITS;
}

static bool is_within(const chain_set *part, const chain_set *whole) {
    uint64_t outside = 0;
    for (int word = 0; word < CHAIN_WORDS; word++)
        outside |= part->words[word] & ~whole->words[word];
    return !outside;
}

static void note_read(tensor_lives *lives, int chain, int tensor) {
    if (tensor == NO_TENSOR || tensor == STEM_TENSOR || lives->makers[tensor] == chain)
        return;
    const int maker = lives->makers[tensor];
    add_chain(&lives->users[tensor], chain);
    add_chain(&lives->before[chain], maker);
    for (int word = 0; word < CHAIN_WORDS; word++)
        lives->before[chain].words[word] |= lives->before[maker].words[word];
}

static void note_write(tensor_lives *lives, int chain, int tensor) {
    if (tensor == NO_TENSOR)
        return;
    lives->makers[tensor] = chain;
    add_chain(&lives->users[tensor], chain);
}

static void trace_lives(tensor_lives *lives, const network *net) {
    for (int chain = 0; chain < net->chain_count; chain++) {
        const network_unit *first = &net->units[net->chains[chain].first];
        for (const network_unit *unit = first; unit < first + net->chains[chain].count; unit++) {
            note_read(lives, chain, unit->input.fine);
            note_read(lives, chain, unit->input.coarse);
            note_read(lives, chain, unit->residual);
            note_write(lives, chain, unit->output);
            note_write(lives, chain, unit->pooled);
        }
    }
    for (int tensor = 0; tensor < net->tensor_count; tensor++)
        lives->is_kept[tensor] = network_predicts_from(net, tensor);
}

/* The smallest that is large enough and is done with, or NO_TENSOR. */
static int find_donor(const tensor_lives *lives, const network *net, int chain, size_t size) {
    int best = NO_TENSOR;
    for (int tensor = 0; tensor < net->tensor_count; tensor++)
        if (!lives->is_kept[tensor] && lives->room_bytes[tensor] >= size &&
            is_within(&lives->users[tensor], &lives->before[chain]) &&
            (best == NO_TENSOR || lives->room_bytes[tensor] < lives->room_bytes[best]))
            best = tensor;
    return best;
}

static void place_tensor(gpu_tensors *placed, tensor_lives *lives, const network *net, int index,
                         arena *work) {
    half_tensor *tensor = &placed->tensors[index];
    const size_t size = half_index(*tensor, 0, 0, net->tensors[index].channels) * sizeof(uint16_t);
    /* The cell that pads an odd row is never written, and stays zero. */
    const bool is_padded = tensor->width % 2;
    const int donor = is_padded ? NO_TENSOR : find_donor(lives, net, lives->makers[index], size);
    lives->is_kept[index] |= is_padded;
    if (donor == NO_TENSOR) {
        tensor->data = arena_take(work, size);
        lives->room_bytes[index] = size;
        return;
    }
    tensor->data = placed->tensors[donor].data;
    lives->room_bytes[index] = lives->room_bytes[donor];
    lives->room_bytes[donor] = 0;
}

void gpu_tensors_place_reusing(gpu_tensors *placed, const network *net, int width, int height,
                               arena *work) {
    tensor_lives lives = {0};
    trace_lives(&lives, net);
    gpu_tensors_place(placed, net, width, height, &(arena){0});
    for (int chain = 0; chain < net->chain_count; chain++)
        for (int index = 0; index < net->tensor_count; index++)
            if (net->tensors[index].stored && lives.makers[index] == chain)
                place_tensor(placed, &lives, net, index, work);
    placed->counters = arena_take(work, 2 * sizeof *placed->counters);
}
