/* Draws faces from ellipses, so that the self-test needs no picture of a person. */
#include "pipeline/doctor/self_test.h"

#include "platform/base/inline.h"

#include <math.h>

/* In units of the face's half-height, from its centre. Those off the middle are mirrored. */
typedef struct {
    float x, y, radius_x, radius_y;
    float gray;
    float softness; /* the share of the radius over which it fades out */
} ellipse;

static const ellipse FACE[] = {
    {0, 2.2F, 1.7F, 1.0F, 70, 0.05F},           /* shoulders */
    {0, 1.0F, 0.42F, 0.5F, 140, 0.1F},          /* neck */
    {0, -0.3F, 0.88F, 0.95F, 35, 0.08F},        /* hair */
    {0, 0.05F, 0.76F, 0.98F, 160, 0.06F},       /* skin */
    {0, -0.05F, 0.7F, 0.9F, 200, 0.7F},         /* light on it */
    {0.31F, -0.16F, 0.28F, 0.19F, 135, 0.9F},   /* eye socket */
    {0.32F, -0.33F, 0.22F, 0.05F, 55, 0.6F},    /* brow */
    {0.31F, -0.15F, 0.16F, 0.075F, 60, 0.3F},   /* lashes */
    {0.31F, -0.135F, 0.135F, 0.05F, 205, 0.3F}, /* white */
    {0.31F, -0.145F, 0.065F, 0.065F, 25, 0.3F}, /* iris */
    {0, 0.27F, 0.22F, 0.12F, 130, 0.8F},        /* shadow of the nose */
    {0, 0.08F, 0.1F, 0.26F, 220, 0.9F},         /* its ridge */
    {0.09F, 0.29F, 0.055F, 0.035F, 65, 0.6F},   /* nostril */
    {0, 0.57F, 0.31F, 0.11F, 115, 0.5F},        /* lips */
    {0, 0.555F, 0.31F, 0.03F, 45, 0.6F},        /* the line between them */
};

static float paint_face(float gray, float x, float y) {
    for (size_t i = 0; i < COUNT_OF(FACE); i++) {
        const ellipse *part = &FACE[i];
        const float dx = (fabsf(x) - part->x) / part->radius_x, dy = (y - part->y) / part->radius_y;
        const float squared = dx * dx + dy * dy;
        if (squared < 1)
            gray += (part->gray - gray) * fminf((1 - sqrtf(squared)) / part->softness, 1);
    }
    return gray;
}

void saccade_doctor_draw_scene(uint8_t *gray, int width, int height, size_t stride) {
    /* Shares of the frame's width and height. The sizes reach each level of the network. */
    static const struct {
        float x, y, half_height;
    } places[] = {{0.25F, 0.45F, 0.2F}, {0.62F, 0.3F, 0.1F}, {0.85F, 0.65F, 0.05F}};

    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            float value = 95 + 40 * (float)x / (float)width;
            for (size_t i = 0; i < COUNT_OF(places); i++) {
                const float unit = places[i].half_height * (float)height;
                const float face_x = ((float)x - places[i].x * (float)width) / unit;
                const float face_y = ((float)y - places[i].y * (float)height) / unit;
                if (fabsf(face_x) < 1.7F && face_y > -1.3F && face_y < 3.2F)
                    value = paint_face(value, face_x, face_y);
            }
            gray[(size_t)y * stride + (size_t)x] = (uint8_t)value;
        }
    }
}

void scene_draw_grainy(uint8_t *rgb, int width, int height) {
    enum {
        GRAIN_LEVELS = 23 /* which costs about as many bytes as a camera's picture of a room */
    };
    saccade_doctor_draw_scene(rgb, width, height, (size_t)width);
    uint32_t noise = 1;
    for (size_t at = 3 * (size_t)width * (size_t)height; at-- > 0;) {
        noise = noise * 1664525 + 1013904223;
        const int grain = (int)((noise >> 16) % GRAIN_LEVELS) - GRAIN_LEVELS / 2;
        rgb[at] = (uint8_t)clamp_int(rgb[at / 3] + grain, 0, 255);
    }
}
