#include "stages/capture/planes.h"

frame_planes planes_shape(const pixel_layout *layout, int width, int height) {
    const size_t row_bytes = format_row_bytes(layout->format, width);
    const plane chroma = {.width = (int)layout_chroma_stride(layout, row_bytes),
                          .height = divide_up(height, 1 << layout->chroma_shift_y)};
    const int chroma_planes = layout->format == SACCADE_FORMAT_I420 ? 2 : chroma.width > 0;
    return (frame_planes){.layout = layout,
                          .width = width,
                          .height = height,
                          .count = 1 + chroma_planes,
                          .each = {{.width = (int)row_bytes, .height = height}, chroma, chroma}};
}

bool planes_fit_strides(const frame_planes *planes) {
    for (const plane *one = planes->each; one < planes->each + planes->count; one++)
        if (one->stride < (size_t)one->width || one->stride > INT32_MAX / (size_t)one->height)
            return false;
    return true;
}

size_t planes_pack(frame_planes *planes, uint8_t *memory, size_t row_alignment) {
    size_t size = 0;
    for (plane *one = planes->each; one < planes->each + planes->count; one++) {
        one->data = memory ? memory + size : NULL;
        one->stride = round_up_size((size_t)one->width, row_alignment);
        size += one->stride * (size_t)one->height;
    }
    return size;
}

saccade_image planes_image(const frame_planes *planes, const uint8_t *chroma[2],
                           size_t *chroma_stride) {
    const bool swapped = planes->count == 3 && planes->layout->red_first;
    chroma[swapped] = planes->count > 1 ? planes->each[1].data : NULL;
    chroma[!swapped] = planes->count > 2 ? planes->each[2].data : NULL;
    *chroma_stride = planes->count > 1 ? planes->each[1].stride : 0;
    return (saccade_image){.data = planes->each[0].data,
                           .width = planes->width,
                           .height = planes->height,
                           .stride = planes->each[0].stride,
                           .format = planes->layout->format,
                           .range = planes->range};
}
