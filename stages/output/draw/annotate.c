#include "stages/output/draw/annotate.h"

#include "platform/base/inline.h"
#include "platform/image/box.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    GLYPH_WIDTH = 5,
    GLYPH_HEIGHT = 7,
    GLYPH_PITCH = GLYPH_WIDTH + 1,
    LABEL_HEIGHT = GLYPH_HEIGHT + 2,
    PIXELS_PER_DOT = 320,  /* of the picture's longer side, so that marks look alike at any size */
    MIN_LANDMARK_DOTS = 12 /* on a smaller face, landmarks would only hide it */
};

/* Only the characters that labels use, row by row. */
static const char *const GLYPHS[128] = {
    ['0'] = ".###. #...# #..## #.#.# ##..# #...# .###.",
    ['1'] = "..#.. .##.. ..#.. ..#.. ..#.. ..#.. .###.",
    ['2'] = ".###. #...# ....# ..##. .#... #.... #####",
    ['3'] = "####. ....# ....# .###. ....# ....# ####.",
    ['4'] = "#...# #...# #...# ##### ....# ....# ....#",
    ['5'] = "##### #.... ####. ....# ....# #...# .###.",
    ['6'] = ".###. #.... #.... ####. #...# #...# .###.",
    ['7'] = "##### ....# ...#. ..#.. ..#.. ..#.. ..#..",
    ['8'] = ".###. #...# #...# .###. #...# #...# .###.",
    ['9'] = ".###. #...# #...# .#### ....# ....# .###.",
    ['.'] = "..... ..... ..... ..... ..... .##.. .##..",
    ['#'] = ".#.#. .#.#. ##### .#.#. ##### .#.#. .#.#.",
    ['A'] = ".###. #...# #...# ##### #...# #...# #...#",
    ['C'] = ".#### #.... #.... #.... #.... #.... .####",
    ['D'] = "####. #...# #...# #...# #...# #...# ####.",
    ['E'] = "##### #.... #.... ####. #.... #.... #####",
    ['F'] = "##### #.... #.... ####. #.... #.... #....",
    ['I'] = ".###. ..#.. ..#.. ..#.. ..#.. ..#.. .###.",
    ['L'] = "#.... #.... #.... #.... #.... #.... #####",
    ['M'] = "#...# ##.## #.#.# #.#.# #...# #...# #...#",
    ['N'] = "#...# ##..# #.#.# #..## #...# #...# #...#",
    ['O'] = ".###. #...# #...# #...# #...# #...# .###.",
    ['P'] = "####. #...# #...# ####. #.... #.... #....",
    ['R'] = "####. #...# #...# ####. #..#. #...# #...#",
    ['S'] = ".#### #.... #.... .###. ....# ....# ####.",
    ['T'] = "##### ..#.. ..#.. ..#.. ..#.. ..#.. ..#..",
};

typedef struct {
    uint8_t rgb[3];
} colour;

static const colour BLACK = {{0, 0, 0}}, GREEN = {{40, 230, 80}}, RED = {{255, 90, 70}},
                    YELLOW = {{255, 225, 0}}, BLUE = {{70, 190, 255}};

typedef struct {
    uint8_t *rgb;
    int width, height;
    int dot; /* the side of a glyph's dot, in pixels */
} canvas;

typedef struct {
    int left, top, width, height, line;
} pixel_box;

static void fill(const canvas *page, int left, int top, int width, int height, colour paint) {
    const int right = min_int(left + width, page->width);
    const int bottom = min_int(top + height, page->height);
    for (int y = max_int(top, 0); y < bottom; y++)
        for (int x = max_int(left, 0); x < right; x++)
            memcpy(page->rgb + ((size_t)y * (size_t)page->width + (size_t)x) * 3, paint.rgb, 3);
}

static int label_dots(const char *text) {
    return (int)strlen(text) * GLYPH_PITCH + 1;
}

/* It moves as far as it must to stay in the picture. */
static void draw_label(const canvas *page, int left, int top, int dot, const char *text,
                       colour paint) {
    const int width = label_dots(text) * dot, height = LABEL_HEIGHT * dot;
    left = max_int(min_int(left, page->width - width), 0);
    top = max_int(min_int(top, page->height - height), 0);
    fill(page, left, top, width, height, BLACK);
    for (; *text; text++, left += GLYPH_PITCH * dot) {
        const char *glyph = GLYPHS[*text & 127];
        for (int at = 0; glyph && glyph[at]; at++)
            if (glyph[at] == '#')
                fill(page, left + (1 + at % GLYPH_PITCH) * dot, top + (1 + at / GLYPH_PITCH) * dot,
                     dot, dot, paint);
    }
}

/* A model can put a box anywhere, even at no number. */
static int to_pixel(float coordinate) {
    return (int)lroundf(fminf(fmaxf(coordinate, -SACCADE_MAX_SIDE), 2 * SACCADE_MAX_SIDE));
}

static pixel_box to_pixels(const canvas *page, float x, float y, float width, float height) {
    pixel_box box = {.left = to_pixel(x), .top = to_pixel(y)};
    box.width = to_pixel(x + width) - box.left;
    box.height = to_pixel(y + height) - box.top;
    box.line = clamp_int(box.width / 24, 1, page->dot);
    return box;
}

static void draw_outline(const canvas *page, pixel_box box, colour paint) {
    const int line = box.line;
    fill(page, box.left - line, box.top - line, box.width + 2 * line, line, paint);
    fill(page, box.left - line, box.top + box.height, box.width + 2 * line, line, paint);
    fill(page, box.left - line, box.top, line, box.height, paint);
    fill(page, box.left + box.width, box.top, line, box.height, paint);
}

static void draw_name(const canvas *page, pixel_box box, uint32_t id, float score, colour paint) {
    char text[64];
    if (id)
        snprintf(text, sizeof text, "#%" PRIu32 " %.2f", id, score);
    else
        snprintf(text, sizeof text, "%.2f", score);
    /* In a crowd, labels much wider than their boxes would cover the neighbours. */
    const int dot = min_int(2 * box.width / label_dots(text), page->dot);
    if (dot > 0)
        draw_label(page, box.left - box.line, box.top - box.line - LABEL_HEIGHT * dot, dot, text,
                   paint);
}

static void draw_face(const canvas *page, const saccade_face *face) {
    const pixel_box box = to_pixels(page, face->x, face->y, face->width, face->height);
    const int line = box.line;
    draw_outline(page, box, GREEN);
    for (int index = 0; index < SACCADE_LANDMARKS && box.width >= MIN_LANDMARK_DOTS * line; index++)
        if (face->landmarks[index][0] != 0 || face->landmarks[index][1] != 0)
            fill(page, to_pixel(face->landmarks[index][0]) - line,
                 to_pixel(face->landmarks[index][1]) - line, 2 * line, 2 * line, YELLOW);
    draw_name(page, box, face->id, face->score, GREEN);
}

/* A head that shows its face goes by that face's label. */
static void draw_head(const canvas *page, const saccade_head *head, const saccade_result *result) {
    const pixel_box box = to_pixels(page, head->x, head->y, head->width, head->height);
    draw_outline(page, box, BLUE);
    for (size_t index = 0; index < result->face_count; index++) {
        const saccade_face *face = &result->faces[index];
        if (box_shared_area(BOX_OF(head), BOX_OF(face)) > face->width * face->height / 2)
            return;
    }
    draw_name(page, box, head->id, head->score, BLUE);
}

static void draw_status(const canvas *page, const saccade_result *result) {
    static const char *const OUTCOMES[SACCADE_OUTCOME_COUNT] = {"ON TIME", "LATE", "DROPPED",
                                                                "FAILED"};
    char latency[32] = "", text[128];
    if (result->latency_ns >= 0)
        snprintf(latency, sizeof latency, "  %.2f MS", (double)result->latency_ns / 1e6);
    snprintf(text, sizeof text, "FRAME %" PRIu64 "  %s%s  %zu FACE%s", result->frame,
             OUTCOMES[result->status], latency, result->face_count,
             result->face_count == 1 ? "" : "S");
    draw_label(page, 0, page->height, clamp_int(page->width / label_dots(text), 1, page->dot), text,
               result->status == SACCADE_ON_TIME ? GREEN : RED);
}

void annotate_draw(uint8_t *rgb, const saccade_result *result) {
    const int longer_side = max_int(result->width, result->height);
    canvas page = {.width = result->width,
                   .height = result->height,
                   .dot = max_int((longer_side + PIXELS_PER_DOT / 2) / PIXELS_PER_DOT, 1)};
    page.rgb = rgb;
    for (size_t index = result->head_count; index > 0; index--)
        draw_head(&page, &result->heads[index - 1], result);
    /* The best face comes last, on top of the others. */
    for (size_t index = result->face_count; index > 0; index--)
        draw_face(&page, &result->faces[index - 1]);
    draw_status(&page, result);
}
