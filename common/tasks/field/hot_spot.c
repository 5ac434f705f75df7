#include "common/tasks/field/hot_spot.h"

#include <math.h>

constexpr double LEAST_SHARE = 0.7; /* of the frame's greatest rise */
constexpr double LEAST_RISE_K = 50.0;
constexpr double AHEAD_WIDTHS = 4.0;

/* Between two values of x in either order, and up to a height. */
static double greatest_rise_k(const FieldSequence *frame, double from_mm, double to_mm, double top_mm) {
    const FieldGrid *grid = &frame->grid;
    double rise_k = 0;
    for (size_t column = 0; column < grid->columns; column++) {
        double x_mm = field_grid_x_mm(grid, column);
        if (x_mm < MIN(from_mm, to_mm) || x_mm > MAX(from_mm, to_mm))
            continue;
        for (size_t row = 0; row < grid->rows && field_grid_z_mm(grid, row) <= top_mm; row++)
            rise_k = MAX(rise_k, frame->temperature_k[row * grid->columns + column] - frame->ambient_k);
    }
    return rise_k;
}

bool hot_spot_fits(const FieldSequence *frame, const TorchPath *path) {
    const FieldGrid *grid = &frame->grid;
    const TorchPass *pass = torch_path_pass_at(path, frame->start_s);
    HeatSource torch = torch_path_source(path, frame->start_s);
    if (!pass || torch.x_mm < grid->left_mm || torch.x_mm > field_grid_x_mm(grid, grid->columns - 1) ||
        torch.z_mm < grid->bottom_mm || torch.z_mm > field_grid_z_mm(grid, grid->rows - 1))
        return true;
    double left_mm = torch.x_mm - MAX(torch.left_mm, grid->column_spacing_mm);
    double right_mm = torch.x_mm + MAX(torch.right_mm, grid->column_spacing_mm);
    double needed_k = MAX(LEAST_RISE_K, LEAST_SHARE * greatest_rise_k(frame, -INFINITY, INFINITY, INFINITY));
    if (greatest_rise_k(frame, left_mm, right_mm, INFINITY) < needed_k)
        return false;
    /* A torch that is really further on hides in what is taken for air, but it heats the layer beneath. */
    double beneath_mm = torch.z_mm - 0.75 * path->bead.height_mm;
    double ahead_mm = torch.x_mm + copysign(AHEAD_WIDTHS * path->bead.width_mm, pass->to_mm - pass->from_mm);
    return greatest_rise_k(frame, torch.x_mm, ahead_mm, beneath_mm) <=
           greatest_rise_k(frame, left_mm, right_mm, beneath_mm);
}
