#include "common/tasks/vision/spots.h"

#include "common/tasks/vision/shrink.h"

#include <math.h>

/* The frame is shrunk until a spot is this wide, and looked at from this far out. */
enum { SPOT_CELLS = 4, RING_CELLS = 4 };

/* Black parts of a frame hold only noise, which is large against their own brightness. */
static const float least_brightness_share = 0.5f;

/* By [1 4 6 4 1] / 16, along one axis. The ends stay as they are. */
static void blur(Image *image, size_t step) {
    g_autoptr(Image) before = image_copy(image);
    const float *x = before->f32;
    for (size_t i = 2 * step; i + 2 * step < image_pixels(image); i++)
        image->f32[i] =
            (x[i - 2 * step] + 4 * x[i - step] + 6 * x[i] + 4 * x[i + step] + x[i + 2 * step]) / 16;
}

static float darkest_around(const float *cell, ptrdiff_t stride, ptrdiff_t straight, ptrdiff_t slanted) {
    float darkest = INFINITY;
    for (ptrdiff_t down = -1; down <= 1; down++)
        for (ptrdiff_t right = -1; right <= 1; right++)
            if (down || right)
                darkest = MIN(darkest, cell[(down * stride + right) * (down && right ? slanted : straight)]);
    return darkest;
}

/* Where the parabola through three cells is lowest, from the middle one. */
static double lowest_between(const float *cell, ptrdiff_t step) {
    return (cell[-step] - cell[step]) / (2 * (cell[-step] - 2 * *cell + cell[step]));
}

GArray *spots_find(const Image *frame, const SpotKind *kind) {
    const double scale = SPOT_CELLS / kind->diameter_px;
    const size_t rows = (size_t)ceil((double)frame->rows * scale),
                 columns = (size_t)ceil((double)frame->columns * scale);
    g_autoptr(Image) small = image_new(rows, columns, SAMPLE_FLOAT);
    shrink(frame, small);
    blur(small, 1);
    blur(small, columns);
    double mean = 0;
    for (size_t i = 0; i < rows * columns; i++)
        mean += small->f32[i] / (double)(rows * columns);

    GArray *spots = g_array_new(FALSE, FALSE, sizeof(Point));
    const ptrdiff_t stride = (ptrdiff_t)columns;
    for (size_t row = RING_CELLS; row + RING_CELLS < rows; row++)
        for (size_t column = RING_CELLS; column + RING_CELLS < columns; column++) {
            const float *cell = small->f32 + row * columns + column;
            if (!(*cell < cell[-1] && *cell < cell[-stride] && *cell <= darkest_around(cell, stride, 1, 1)))
                continue;
            const float ring = darkest_around(cell, stride, RING_CELLS, RING_CELLS - 1);
            Point spot = {
                ((double)column + 0.5 + lowest_between(cell, 1)) * (double)frame->columns / (double)columns,
                ((double)row + 0.5 + lowest_between(cell, stride)) * (double)frame->rows / (double)rows};
            if (ring - *cell >= kind->least_contrast * fmax(ring, least_brightness_share * mean))
                g_array_append_val(spots, spot);
        }
    return spots;
}
