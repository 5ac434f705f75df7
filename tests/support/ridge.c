#include "tests/support/ridge.h"

#include <math.h>

typedef struct {
    Inputs columns;
    double mean[MAX_FEATURES];
    double deviation[MAX_FEATURES];
} Standard;

static Standard standard_fit(Inputs columns, const Weld *weld) {
    Standard standard = {.columns = columns};
    for (size_t i = 0; i < columns.count; i++) {
        Residuals moments = {};
        for (size_t frame = 0; frame < weld->frame_count; frame++)
            residuals_add(&moments, weld_frame(weld, frame).features[columns.features[i]], 0);
        standard.mean[i] = moments.mean;
        standard.deviation[i] = moments.squares > 0 ? sqrt(moments.squares / moments.count) : 1;
    }
    return standard;
}

static double standard_value(const Standard *standard, const Weld *weld, size_t frame, size_t i) {
    return (weld_frame(weld, frame).features[standard->columns.features[i]] - standard->mean[i]) /
           standard->deviation[i];
}

/* Gauss-Jordan, which needs no pivoting on a positive definite matrix. The solutions replace the columns
 * from `size` on. */
static void solve(double (*rows)[MAX_FEATURES], size_t size, size_t width) {
    for (size_t pivot = 0; pivot < size; pivot++) {
        for (size_t column = width; column-- > pivot;)
            rows[pivot][column] /= rows[pivot][pivot];
        for (size_t row = 0; row < size; row++)
            for (size_t column = width; row != pivot && column-- > pivot;)
                rows[row][column] -= rows[row][pivot] * rows[pivot][column];
    }
}

void ridge_score(const Schema *schema, const Weld *training, const Weld *testing, double penalty,
                 Residuals *outputs) {
    const Standard camera = standard_fit(schema_group(schema, INPUTS_CAMERA), training);
    const Standard xray = standard_fit(schema_group(schema, INPUTS_XRAY), training);
    const size_t size = camera.columns.count;
    const size_t width = size + xray.columns.count;
    double rows[MAX_FEATURES][MAX_FEATURES] = {};
    for (size_t row = 0; row < size; row++) {
        rows[row][row] = penalty;
        for (size_t frame = 0; frame < training->frame_count; frame++)
            for (size_t column = 0; column < width; column++)
                rows[row][column] += standard_value(&camera, training, frame, row) *
                                     (column < size ? standard_value(&camera, training, frame, column)
                                                    : standard_value(&xray, training, frame, column - size));
    }
    solve(rows, size, width);
    for (size_t frame = 0; frame < testing->frame_count; frame++)
        for (size_t output = 0; output < xray.columns.count; output++) {
            double sum = 0;
            for (size_t i = 0; i < size; i++)
                sum += rows[i][size + output] * standard_value(&camera, testing, frame, i);
            residuals_add(&outputs[output],
                          weld_frame(testing, frame).features[xray.columns.features[output]],
                          xray.mean[output] + sum * xray.deviation[output]);
        }
}
