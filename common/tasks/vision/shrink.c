#include "common/tasks/vision/shrink.h"

#include <math.h>

static void add_row(const Image *frame, size_t row, float weight, float *restrict sums) {
    const size_t columns = frame->columns, first = row * columns;
    const Image copy = *frame; /* so that the compiler lifts the choice of type out of the loop */
    for (size_t i = 0; i < columns; i++)
        sums[i] += weight * image_at(&copy, first + i);
}

void shrink(const Image *frame, Image *small) {
    const double height = (double)frame->rows / (double)small->rows;
    const float area = (float)image_pixels(frame) / (float)image_pixels(small);
    float sums[IMAGE_MOST_SIDE + 1];
    for (size_t row = 0; row < small->rows; row++) {
        const double top = (double)row * height, bottom = top + height;
        memset(sums, 0, (frame->columns + 1) * sizeof(float));
        for (size_t from = (size_t)top; from < frame->rows && (double)from < bottom; from++)
            add_row(frame, from, (float)(MIN(bottom, (double)from + 1) - MAX(top, (double)from)) / area,
                    sums);

        /* Positions are counted in steps that divide both grids. */
        const float step = 1 / (float)small->columns;
        size_t from = 0, ahead = 0;
        float carried = 0;
        for (size_t column = 0; column < small->columns; column++) {
            float sum = -carried;
            for (ahead += frame->columns; ahead >= small->columns; ahead -= small->columns)
                sum += sums[from++];
            carried = sums[from] * (float)ahead * step;
            small->f32[row * small->columns + column] = sum + carried;
        }
    }
}

Levels standardise(Image *image) {
    enum { RUNS = 8 }; /* of sums, so that they need not wait for each other */
    const size_t count = image_pixels(image);
    float *values = image->f32;
    double sums[RUNS] = {}, squares[RUNS] = {}, mean = 0, mean_square = 0;
    for (size_t first = 0; first + RUNS <= count; first += RUNS)
        for (size_t i = 0; i < RUNS; i++) {
            sums[i] += values[first + i];
            squares[i] += (double)values[first + i] * values[first + i];
        }
    for (size_t i = 0; i < RUNS; i++) {
        mean += sums[i] / (double)count;
        mean_square += squares[i] / (double)count;
    }
    /* The floor keeps the rounding errors of a blank frame from being blown up into a picture. */
    const Levels levels = {(float)mean,
                           (float)sqrt(fabs(mean_square - mean * mean) + 1e-8 * mean_square + 1e-30)};
    const float gain = 1 / levels.deviation;
    for (size_t i = 0; i < count; i++)
        values[i] = (values[i] - levels.mean) * gain;
    return levels;
}
