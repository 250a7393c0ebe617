/* The definition that the other variants are tested against. */
#include "stages/detect/cpu/rows.h"

static float larger(float first, float second) {
    return first > second ? first : second;
}

static void stem(const network *net, float *const pixels[3], cell_row out, int count) {
    for (int x = 0; x < count; x++)
        for (int channel = 0; channel < net->tensors[STEM_TENSOR].channels; channel++) {
            float sum = net->stem_bias[channel];
            for (int tap = 0; tap < TAPS; tap++)
                sum += net->stem[tap][channel] * pixels[tap / 3][2 * x + tap % 3];
            *row_value(out, x, channel) = net->stem_relu ? larger(sum, 0) : sum;
        }
}

static void pointwise(const network_unit *unit, cell_row in, cell_row out, int count,
                      const coming_row coming[COMING_ROWS]) {
    (void)coming;
    for (int x = 0; x < count; x++)
        for (int first = 0; first < unit->out_channels; first += SLICE) {
            float sums[SLICE] = {0};
            for (int source = 0; source < unit->in_channels; source++) {
                const float *weights = unit->pointwise + pointwise_index(unit, first, source);
                const float value = *row_value(in, x, source);
                for (int channel = 0; channel < SLICE; channel++)
                    sums[channel] += weights[channel] * value;
            }
            for (int channel = 0; channel < SLICE; channel++)
                *row_value(out, x, first + channel) =
                    sums[channel] + unit->pointwise_bias[first + channel];
        }
}

static float sum_taps(const network_unit *unit, const cell_row rows[3], ptrdiff_t x, int channel) {
    float sum = unit->depthwise_bias[channel];
    for (int tap = 0; tap < TAPS; tap++)
        sum += unit->depthwise[tap * unit->out_channels + channel] *
               *row_value(rows[tap / 3], x + tap % 3, channel);
    return sum;
}

static void depthwise(const network_unit *unit, const cell_row rows[3], cell_row residual,
                      cell_row out, int count) {
    for (int channel = 0; channel < unit->out_channels; channel++)
        for (int x = 0; x < count; x++) {
            float sum = sum_taps(unit, rows, x, channel);
            if (residual.data)
                sum += *row_value(residual, x, channel);
            *row_value(out, x, channel) = unit->relu ? larger(sum, 0) : sum;
        }
}

static void pool(cell_row in, cell_row out, int out_count, int channels, bool first) {
    for (int channel = 0; channel < channels; channel++)
        for (ptrdiff_t x = 0; x < out_count; x++) {
            const float across =
                larger(*row_value(in, 2 * x, channel), *row_value(in, 2 * x + 1, channel));
            float *pooled = row_value(out, x, channel);
            *pooled = first ? across : larger(across, *pooled);
        }
}

static void pooled_depthwise(const network_unit *unit, const cell_row rows[3], cell_row out,
                             int out_count, bool first) {
    for (int channel = 0; channel < unit->out_channels; channel++)
        for (ptrdiff_t x = 0; x < out_count; x++) {
            float largest = larger(sum_taps(unit, rows, 2 * x, channel),
                                   sum_taps(unit, rows, 2 * x + 1, channel));
            if (unit->relu)
                largest = larger(largest, 0);
            float *pooled = row_value(out, x, channel);
            *pooled = first ? largest : larger(largest, *pooled);
        }
}

static void add_enlarged(cell_row fine, cell_row coarse, int odd, cell_row out, int count,
                         int channels) {
    for (int channel = 0; channel < channels; channel++)
        for (int x = 0; x < count; x++)
            *row_value(out, x, channel) =
                *row_value(fine, x, channel) + *row_value(coarse, (x + odd) / 2, channel);
}

const row_kernels ROWS_SCALAR = {.stem = stem,
                                 .pointwise = pointwise,
                                 .depthwise = depthwise,
                                 .pool = pool,
                                 .pooled_depthwise = pooled_depthwise,
                                 .add_enlarged = add_enlarged};
