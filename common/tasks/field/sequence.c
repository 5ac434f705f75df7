#include "common/tasks/field/sequence.h"

constexpr double MOST_BYTES = 0x1p32;

const FieldGrid field_default_grid = {.rows = 51, .columns = 51, .row_spacing_mm = 1, .column_spacing_mm = 2};

FieldSequence *field_sequence_new(const FieldSequence *shape, GError **error) {
    size_t nodes = field_grid_nodes(&shape->grid);
    if ((double)shape->frames * (double)nodes * 3 * sizeof(float) > MOST_BYTES)
        return FAIL_NULL(error, ERROR_TOO_LARGE,
                         "%zu frames of %zu by %zu nodes take more than 4 GiB; choose a longer interval or a "
                         "coarser grid",
                         shape->frames, shape->grid.rows, shape->grid.columns);
    size_t count = shape->frames * nodes;
    FieldSequence *sequence = g_memdup2(shape, sizeof *shape);
    sequence->temperature_k = g_new0(float, count);
    sequence->deposit = g_new0(float, count);
    sequence->source_w_m3 = g_new0(float, count);
    return sequence;
}

void field_sequence_free(FieldSequence *sequence) {
    if (!sequence)
        return;
    g_free(sequence->temperature_k);
    g_free(sequence->deposit);
    g_free(sequence->source_w_m3);
    g_free(sequence);
}

static bool is_near(double found, double expected) {
    return ABS(found - expected) <= 0.01 * expected;
}

bool field_sequence_check_like(const FieldSequence *sequence, const FieldSequence *like, GError **error) {
    const FieldGrid *grid = &sequence->grid;
    if (!is_near(sequence->interval_s, like->interval_s))
        return FAIL(error, ERROR_INVALID,
                    "its frames are %g s apart, and the model needs %g s; set [grid] interval_s",
                    sequence->interval_s, like->interval_s);
    if (!is_near(grid->column_spacing_mm, like->grid.column_spacing_mm) ||
        !is_near(grid->row_spacing_mm, like->grid.row_spacing_mm))
        return FAIL(
            error, ERROR_INVALID,
            "its nodes are %g mm apart along the wall and %g mm up it, and the model needs %g and %g mm; set the spacings in [grid]",
            grid->column_spacing_mm, grid->row_spacing_mm, like->grid.column_spacing_mm,
            like->grid.row_spacing_mm);
    return true;
}

FieldSequence field_sequence_view(const FieldSequence *sequence, size_t first, size_t frames) {
    FieldSequence view = *sequence;
    size_t skipped = first * field_grid_nodes(&sequence->grid);
    view.start_s = field_sequence_time_s(sequence, first);
    view.frames = frames;
    view.temperature_k += skipped;
    view.deposit += skipped;
    view.source_w_m3 += skipped;
    return view;
}

void field_blank_air(float *temperature_k, const float *deposit, size_t count, double ambient_k) {
    for (size_t i = 0; i < count; i++)
        temperature_k[i] = deposit[i] > 0 ? temperature_k[i] : (float)ambient_k;
}
