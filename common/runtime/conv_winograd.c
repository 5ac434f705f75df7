#include "common/runtime/conv_winograd.h"

#include <glib.h>

enum { TAPS = 9 };

/* One value for each output of a panel. Training transforms every weight at every step. */
typedef float Line __attribute__((vector_size(PANEL * sizeof(float))));

/* Along one axis, from three taps to six points, each `step` apart. */
static void spread_taps(const Line *taps, Line *points, size_t step) {
    Line even_1 = (taps[0] + taps[2 * step]) * (-1.0f / 6), odd_1 = taps[step] * (-1.0f / 6);
    Line even_2 = taps[0] * (1.0f / 24) + taps[2 * step] * (1.0f / 6), odd_2 = taps[step] * (1.0f / 12);
    points[0] = taps[0] * 0.25f;
    points[step] = even_1 + odd_1;
    points[2 * step] = even_1 - odd_1;
    points[3 * step] = even_2 + odd_2;
    points[4 * step] = even_2 - odd_2;
    points[5 * step] = taps[2 * step];
}

/* The transpose of that. */
static void gather_taps(const Line *points, Line *taps, size_t step) {
    Line sum_1 = points[step] + points[2 * step], sum_2 = points[3 * step] + points[4 * step];
    taps[0] = points[0] * 0.25f - sum_1 * (1.0f / 6) + sum_2 * (1.0f / 24);
    taps[step] =
        (points[2 * step] - points[step]) * (1.0f / 6) + (points[3 * step] - points[4 * step]) * (1.0f / 12);
    taps[2 * step] = (sum_2 - sum_1) * (1.0f / 6) + points[5 * step];
}

float *winograd_points_new(size_t inputs, size_t outputs) {
    return g_aligned_alloc0(WINOGRAD_POINTS * panel_columns(outputs) / PANEL * inputs, sizeof(Line),
                            sizeof(Line));
}

float *winograd_points_from(const ConvWeights *weights, bool reversed) {
    const size_t inputs = reversed ? weights->outputs : weights->inputs;
    const size_t outputs = reversed ? weights->inputs : weights->outputs;
    const size_t input_stride = reversed ? outputs * TAPS : TAPS,
                 output_stride = reversed ? TAPS : inputs * TAPS;
    const size_t lines = panel_columns(outputs) / PANEL * inputs;
    Line *points = (Line *)winograd_points_new(inputs, outputs);
    for (size_t line = 0; line < lines; line++) {
        const size_t first = line / inputs * PANEL;
        const float *kernel = weights->weight + first * output_stride + line % inputs * input_stride;
        Line taps[TAPS] = {}, half[6 * 3], whole[6];
        for (size_t out = 0; out < MIN(PANEL, outputs - first); out++, kernel += output_stride)
            for (size_t tap = 0; tap < TAPS; tap++)
                taps[tap][out] = kernel[reversed ? TAPS - 1 - tap : tap];
        for (size_t column = 0; column < 3; column++)
            spread_taps(taps + column, half + column, 3);
        for (size_t row = 0; row < 6; row++) {
            spread_taps(half + 3 * row, whole, 1);
            for (size_t column = 0; column < 6; column++)
                points[(6 * row + column) * lines + line] = whole[column];
        }
    }
    return (float *)points;
}

void winograd_weight_gradient(const float *points, size_t inputs, size_t outputs, float *gradient) {
    const size_t lines = panel_columns(outputs) / PANEL * inputs;
    for (size_t line = 0; line < lines; line++) {
        Line taps[TAPS], half[6 * 3], whole[6];
        for (size_t row = 0; row < 6; row++) {
            for (size_t column = 0; column < 6; column++)
                whole[column] = ((const Line *)points)[(6 * row + column) * lines + line];
            gather_taps(whole, half + 3 * row, 1);
        }
        for (size_t column = 0; column < 3; column++)
            gather_taps(half + column, taps + column, 3);
        const size_t first = line / inputs * PANEL;
        for (size_t out = 0; out < MIN(PANEL, outputs - first); out++)
            for (size_t tap = 0; tap < TAPS; tap++)
                gradient[((first + out) * inputs + line % inputs) * TAPS + tap] = taps[tap][out];
    }
}
