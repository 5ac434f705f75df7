#include "common/tasks/field/pixel_map.h"

#include <math.h>

constexpr double REACH_IN_SPACINGS = 0.75;
constexpr double TOP_SLACK_PIXELS = 0.25;

/* From a column of the picture to one that follows x, or back. */
static double other_column(const PictureRegion *region, const CameraFrame *frame, double column) {
    return region->x_runs == X_RUNS_LEFT ? (double)frame->columns - 1 - column : column;
}

/* The frame as a grid in the wall's plane. Its columns follow x, even in a mirrored picture, and its rows run
 * down. */
static FieldGrid picture_grid(const PictureRegion *region, const CameraFrame *frame, const FieldGrid *grid) {
    double column = isnan(region->corner_column) ? 0 : other_column(region, frame, region->corner_column);
    double row = isnan(region->corner_row) ? (double)frame->rows - 1 : region->corner_row;
    return (FieldGrid){.rows = frame->rows,
                       .columns = frame->columns,
                       .row_spacing_mm = -region->pixel_height_mm,
                       .column_spacing_mm = region->pixel_width_mm,
                       .left_mm = grid->left_mm - column * region->pixel_width_mm,
                       .bottom_mm = grid->bottom_mm + row * region->pixel_height_mm};
}

/* A tent over one axis's pixels. It is never narrower than linear interpolation. */
typedef struct {
    double centre;
    double reach;
    long first;
    long last;
    bool in_picture;
} Tent;

static Tent tent_at(double offset_mm, double pixel_mm, double spacing_mm, size_t pixels) {
    double centre = offset_mm / pixel_mm;
    double reach = MAX(1, REACH_IN_SPACINGS * spacing_mm / fabs(pixel_mm));
    double end = (double)pixels - 1;
    return (Tent){centre, reach, (long)CLAMP(ceil(centre - reach), 0, end),
                  (long)CLAMP(floor(centre + reach), 0, end), centre > -1 && centre < end + 1};
}

static double tent_weight(const Tent *tent, long pixel) {
    return MAX(0, 1 - fabs((double)pixel - tent->centre) / tent->reach);
}

static float weighted_mean(const PictureRegion *region, const CameraFrame *frame, const FieldGrid *picture,
                           const double *top_mm, const Tent *down, const Tent *across) {
    double sum_k = 0;
    double total = 0;
    for (long row = down->first; row <= down->last; row++) {
        double z_mm = field_grid_z_mm(picture, row) + TOP_SLACK_PIXELS * picture->row_spacing_mm;
        for (long column = across->first; column <= across->last; column++) {
            float value_k = frame->temperature_k[row * frame->columns +
                                                 (size_t)other_column(region, frame, (double)column)];
            if (z_mm > top_mm[column] || isnan(value_k))
                continue;
            double weight = tent_weight(down, row) * tent_weight(across, column);
            sum_k += weight * value_k;
            total += weight;
        }
    }
    return total > 1e-6 ? (float)(sum_k / total) : NAN;
}

/* Between two opposite neighbours if it can, and along the wall first, since the field changes least that
 * way. */
static float from_neighbours(const FieldGrid *grid, const float *nodes_k, size_t node) {
    size_t column = node % grid->columns;
    float left = column > 0 ? nodes_k[node - 1] : NAN;
    float right = column + 1 < grid->columns ? nodes_k[node + 1] : NAN;
    float below = node >= grid->columns ? nodes_k[node - grid->columns] : NAN;
    float above = node + grid->columns < field_grid_nodes(grid) ? nodes_k[node + grid->columns] : NAN;
    const float choices[] = {(left + right) / 2, (below + above) / 2, left, right, below};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++)
        if (!isnan(choices[i]))
            return choices[i];
    return above;
}

static void fill_unseen(const FieldGrid *grid, const float *deposit, float *nodes_k) {
    for (bool filled = true; filled;) {
        filled = false;
        for (size_t node = 0; node < field_grid_nodes(grid); node++)
            if (deposit[node] > 0 && isnan(nodes_k[node])) {
                nodes_k[node] = from_neighbours(grid, nodes_k, node);
                filled |= !isnan(nodes_k[node]);
            }
    }
}

bool pixel_map_sample(const PictureRegion *region, const CameraFrame *frame, const TorchPath *path,
                      const FieldGrid *grid, double time_s, float *nodes_k, NodeCounts *counts,
                      GError **error) {
    FieldGrid picture = picture_grid(region, frame, grid);
    g_autofree double *top_mm = g_new(double, picture.columns);
    g_autofree float *deposit = g_new(float, field_grid_nodes(grid));
    torch_path_tops(path, &picture, time_s, top_mm);
    torch_path_draw_deposit(path, grid, time_s, deposit);
    *counts = (NodeCounts){};
    for (size_t row = 0, node = 0; row < grid->rows; row++) {
        double z_mm = field_grid_z_mm(grid, row);
        Tent down =
            tent_at(z_mm - picture.bottom_mm, picture.row_spacing_mm, grid->row_spacing_mm, picture.rows);
        for (size_t column = 0; column < grid->columns; column++, node++) {
            nodes_k[node] = NAN;
            if (deposit[node] == 0)
                continue;
            double x_mm = field_grid_x_mm(grid, column);
            Tent across = tent_at(x_mm - picture.left_mm, picture.column_spacing_mm, grid->column_spacing_mm,
                                  picture.columns);
            if (!down.in_picture || !across.in_picture)
                return FAIL(
                    error, ERROR_INVALID,
                    "%s: the frame is %zux%zu pixels, and the metal at x = %g mm, z = %g mm would be at "
                    "column %.0f, row %.0f; check [region] and [grid]",
                    frame->file, frame->columns, frame->rows, x_mm, z_mm,
                    other_column(region, frame, across.centre), down.centre);
            nodes_k[node] = weighted_mean(region, frame, &picture, top_mm, &down, &across);
            counts->metal++;
            counts->unseen += isnan(nodes_k[node]) != 0;
        }
    }
    if (counts->unseen)
        fill_unseen(grid, deposit, nodes_k);
    return true;
}
