#include "common/tasks/vision/segmentation.h"

#include <math.h>

Segmentation segmentation_from_mask(const Image *mask, size_t classes) {
    float *shares = g_new0(float, classes *image_pixels(mask));
    for (size_t i = 0; i < image_pixels(mask); i++)
        shares[i * classes + mask->u8[i]] = 1;
    return (Segmentation){mask->rows, mask->columns, classes, shares};
}

/* The two cells whose centres lie around a pixel's. */
typedef struct {
    size_t before;
    size_t after;
    float onward;
} Between;

static Between between(size_t pixel, size_t pixels, size_t cells) {
    float at = ((float)pixel + 0.5f) * (float)cells / (float)pixels - 0.5f;
    at = CLAMP(at, 0, (float)cells - 1);
    return (Between){(size_t)at, MIN((size_t)at + 1, cells - 1), at - floorf(at)};
}

static float blend(const float *values, Between at, size_t stride) {
    return values[at.before * stride] + at.onward * (values[at.after * stride] - values[at.before * stride]);
}

Image *segmentation_to_mask(const Segmentation *segmentation, size_t rows, size_t columns) {
    const size_t classes = segmentation->classes, length = segmentation->columns * classes;
    g_autofree float *line = g_new0(float, length);
    g_autofree Between *across = g_new(Between, columns);
    for (size_t column = 0; column < columns; column++)
        across[column] = between(column, columns, segmentation->columns);
    Image *mask = image_new(rows, columns, SAMPLE_U8);
    for (size_t row = 0; row < rows; row++) {
        const Between down = between(row, rows, segmentation->rows);
        for (size_t i = 0; i < length; i++)
            line[i] = blend(segmentation->shares + i, down, length);
        for (size_t column = 0; column < columns; column++) {
            float most = 0;
            for (size_t kind = 0; kind < classes; kind++) {
                float share = blend(line + kind, across[column], classes);
                if (share > most)
                    mask->u8[row * columns + column] = (uint8_t)kind;
                most = MAX(most, share);
            }
        }
    }
    return mask;
}
