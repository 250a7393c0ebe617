#include "stages/jpeg/codes.h"

#include <stdbool.h>
#include <string.h>

enum {
    SIXTEEN_ZEROS = 0xf0
};

static jpeg_symbol meaning_of(bool is_dc, int length, int value) {
    const int zeros = value >> 4, value_bits = value & 15;
    if (is_dc)
        return symbol_make(length, value_bits, 1);
    const bool ends_block = !value_bits && value != SIXTEEN_ZEROS;
    return symbol_make(length, value_bits, ends_block ? BLOCK_COEFFICIENTS : zeros + 1);
}

static void enter_code(code_lookup *lookup, uint32_t code, int length, jpeg_symbol symbol) {
    const uint32_t first = code << (32 - length), last = first | UINT32_MAX >> length;
    if (length > LOOKUP_BITS && first >> (32 - MAX_CODE_BITS) < FIRST_LONG_CODE)
        return;
    for (int index = lookup_index(first); index <= lookup_index(last); index++)
        lookup->symbols[index] = symbol;
}

void codes_build(jpeg_codes *codes, int table, const JHUFF_TBL *given) {
    const bool is_dc = table == TABLE_LUMA_DC || table == TABLE_CHROMA_DC;
    code_lookup *lookup = &codes->lookups[table];
    code_list *list = &codes->lists[table];
    memset(lookup, 0, sizeof *lookup);
    int code = 0, index = 0;
    for (int length = 1; length <= MAX_CODE_BITS; length++, code *= 2) {
        list->to_index[length] = index - code;
        for (int left = given->bits[length]; left > 0; left--, code++, index++) {
            list->symbols[index] = meaning_of(is_dc, length, given->huffval[index]);
            enter_code(lookup, (uint32_t)code, length, (jpeg_symbol)list->symbols[index]);
        }
        list->end[length] = code;
    }
}

/* `first` begins at the top of `window`, of which LOOKUP_BITS are known. */
static jpeg_symbol stride_from(jpeg_symbol first, uint32_t window, const code_lookup *ac) {
    uint32_t bits = symbol_bits(first), coefficients = symbol_coefficients(first);
    while (first && bits < LOOKUP_BITS && coefficients <= STRIDE_COEFFICIENTS) {
        const jpeg_symbol next = ac->symbols[lookup_index(window << bits)];
        if (!next || bits + symbol_bits(next) - symbol_value_bits(next) > LOOKUP_BITS)
            break;
        bits += symbol_bits(next);
        coefficients += symbol_coefficients(next);
    }
    return symbol_make((int)bits, 0, (int)coefficients);
}

void codes_build_strides(jpeg_codes *codes) {
    for (int table = 0; table < TABLE_COUNT; table++) {
        const code_lookup *ac =
            &codes->lookups[table < TABLE_CHROMA_DC ? TABLE_LUMA_AC : TABLE_CHROMA_AC];
        code_lookup *own = &codes->lookups[table];
        memcpy(own->strides, own->symbols, sizeof own->strides);
        for (uint32_t index = 0; index < SHORT_CODE_ENTRIES; index++)
            own->strides[index] = stride_from(own->symbols[index], index << (32 - LOOKUP_BITS), ac);
    }
}

/* The code of the value 0: an unchanged DC, or the end of a block. Its length is 0 if it has none.
 */
static uint32_t find_zero(const JHUFF_TBL *given, uint32_t *length) {
    uint32_t code = 0, index = 0;
    for (*length = 1; *length <= MAX_CODE_BITS; ++*length, code *= 2)
        for (int left = given->bits[*length]; left > 0; left--, code++)
            if (given->huffval[index++] == 0)
                return code;
    return *length = 0;
}

void codes_describe_flat_mcu(const JHUFF_TBL *huffman, jpeg_scan *scan) {
    uint32_t zeros[TABLE_COUNT], lengths[TABLE_COUNT];
    scan->flat_bit_count = 0;
    for (int table = 0; table < TABLE_COUNT; table++) {
        zeros[table] = find_zero(&huffman[table], &lengths[table]);
        if (!lengths[table])
            return;
    }
    uint64_t bits = 0;
    uint32_t bit_count = 0;
    for (uint32_t symbol = 0; bit_count < 32; symbol++) {
        const bool is_luma = symbol / 2 % scan->mcu_blocks < scan->luma_blocks;
        const uint32_t table = (is_luma ? TABLE_LUMA_DC : TABLE_CHROMA_DC) + symbol % 2;
        bits = bits << lengths[table] | zeros[table];
        bit_count += lengths[table];
    }
    scan->flat_bits = (uint32_t)(bits >> (bit_count - 32));
    scan->flat_bit_count = scan->luma_blocks * (lengths[TABLE_LUMA_DC] + lengths[TABLE_LUMA_AC]) +
                           (scan->mcu_blocks - scan->luma_blocks) *
                               (lengths[TABLE_CHROMA_DC] + lengths[TABLE_CHROMA_AC]);
}
