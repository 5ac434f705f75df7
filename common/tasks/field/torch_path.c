#include "common/tasks/field/torch_path.h"

#include <math.h>

constexpr double MM3_PER_M3 = 1e9;
constexpr double REAR_TO_FRONT = 3.0;
constexpr double PENETRATION_MM = 1.0;
/* A node this share of a spacing outside the metal is in it, since logged positions are never exact. */
constexpr double NODE_SLACK = 0.25;

const char *const source_shapes[] = {"goldak", "gaussian", nullptr};

static bool check_points(const TorchPoint *points, size_t count, GError **error) {
    for (size_t i = 0; i < count; i++) {
        const TorchPoint *point = &points[i];
        if (!isfinite(point->time_s + point->x_mm + point->z_mm + point->power_w) || point->power_w < 0)
            return FAIL(error, ERROR_INVALID,
                        "point %zu of the path needs finite values and a power of 0 or more", i + 1);
        if (i > 0 && point->time_s < point[-1].time_s)
            return FAIL(error, ERROR_INVALID, "the path's time goes back from %g s to %g s", point[-1].time_s,
                        point->time_s);
    }
    return true;
}

/* A logged torch trembles, so only a clear turn or climb ends a pass. */
static bool extend_pass(TorchPass *pass, const TorchPoint *move, Bead bead) {
    double reached = fabs(pass->to_mm - pass->from_mm);
    double along = (move[1].x_mm - pass->from_mm) * (pass->to_mm < pass->from_mm ? -1 : 1);
    bool turned = reached > bead.width_mm / 2 && along < reached - bead.width_mm / 8;
    if (move->time_s > pass->end_s || turned || fabs(move[1].z_mm - pass->top_mm) > bead.height_mm / 2)
        return false;
    pass->end_s = move[1].time_s;
    if (fabs(along) > reached)
        pass->to_mm = move[1].x_mm;
    return true;
}

static TorchPass *find_passes(const TorchPoint *points, size_t count, Bead bead, size_t *pass_count) {
    GArray *passes = g_array_new(false, false, sizeof(TorchPass));
    for (const TorchPoint *move = points; count > 1 && move + 1 < points + count; move++) {
        if (move->power_w == 0 || move[1].time_s == move->time_s)
            continue;
        if (passes->len && extend_pass(&g_array_index(passes, TorchPass, passes->len - 1), move, bead))
            continue;
        TorchPass pass = {move->time_s, move[1].time_s, move->x_mm, move[1].x_mm, move[1].z_mm};
        g_array_append_val(passes, pass);
    }
    *pass_count = passes->len;
    return (TorchPass *)g_array_free(passes, false);
}

TorchPath *torch_path_new(const TorchPoint *points, size_t count, Bead bead, GError **error) {
    if (!(bead.width_mm > 0 && bead.height_mm > 0))
        return FAIL_NULL(error, ERROR_INVALID, "the bead needs a width and a height above 0");
    if (!check_points(points, count, error))
        return nullptr;
    g_autoptr(TorchPath) path = g_new(TorchPath, 1);
    *path = (TorchPath){bead, count, g_memdup2(points, count * sizeof *points)};
    path->passes = find_passes(points, count, bead, &path->pass_count);
    if (path->pass_count == 0)
        return FAIL_NULL(error, ERROR_INVALID, "the arc is never on along the path");
    return g_steal_pointer(&path);
}

void torch_path_free(TorchPath *path) {
    if (!path)
        return;
    g_free(path->points);
    g_free(path->passes);
    g_free(path);
}

static int compare_with_pass(const void *time_s, const void *element) {
    const TorchPass *pass = element;
    return (*(const double *)time_s >= pass->end_s) - (*(const double *)time_s < pass->start_s);
}

static int compare_with_move(const void *time_s, const void *element) {
    const TorchPoint *move = element;
    return (*(const double *)time_s >= move[1].time_s) - (*(const double *)time_s < move->time_s);
}

const TorchPass *torch_path_pass_at(const TorchPath *path, double time_s) {
    return bsearch(&time_s, path->passes, path->pass_count, sizeof *path->passes, compare_with_pass);
}

HeatSource torch_path_source(const TorchPath *path, double time_s) {
    const TorchPass *pass = torch_path_pass_at(path, time_s);
    if (!pass)
        return (HeatSource){};
    const TorchPoint *move =
        bsearch(&time_s, path->points, path->point_count - 1, sizeof *path->points, compare_with_move);
    double done = (time_s - move->time_s) / (move[1].time_s - move->time_s);
    double front_mm = path->bead.width_mm / 2;
    bool goldak = path->bead.source == SOURCE_GOLDAK;
    double rear_mm = goldak ? REAR_TO_FRONT * front_mm : front_mm;
    bool leftwards = pass->to_mm < pass->from_mm;
    return (HeatSource){
        .power_w = move->power_w,
        .x_mm = move->x_mm + done * (move[1].x_mm - move->x_mm),
        .z_mm = pass->top_mm,
        .left_mm = leftwards ? front_mm : rear_mm,
        .right_mm = leftwards ? rear_mm : front_mm,
        .half_width_mm = front_mm,
        .depth_mm = goldak ? path->bead.height_mm + PENETRATION_MM : HEAT_SOURCE_SURFACE_MM,
    };
}

double torch_path_front_mm(const TorchPath *path, const TorchPass *pass, double time_s) {
    if (time_s >= pass->end_s)
        return pass->to_mm;
    HeatSource source = torch_path_source(path, MAX(time_s, pass->start_s));
    return pass->to_mm < pass->from_mm ? MAX(source.x_mm - source.left_mm, pass->to_mm)
                                       : MIN(source.x_mm + source.right_mm, pass->to_mm);
}

void torch_path_tops(const TorchPath *path, const FieldGrid *grid, double time_s, double *top_mm) {
    memset(top_mm, 0, grid->columns * sizeof *top_mm);
    double slack_mm = NODE_SLACK * grid->column_spacing_mm;
    for (size_t i = 0; i < path->pass_count && path->passes[i].start_s <= time_s; i++) {
        const TorchPass *pass = &path->passes[i];
        double front_mm = torch_path_front_mm(path, pass, time_s);
        double least_mm = MIN(pass->from_mm, front_mm) - slack_mm;
        double most_mm = MAX(pass->from_mm, front_mm) + slack_mm;
        for (size_t column = 0; column < grid->columns; column++)
            if (field_grid_x_mm(grid, column) >= least_mm && field_grid_x_mm(grid, column) <= most_mm)
                top_mm[column] = MAX(top_mm[column], pass->top_mm);
    }
}

/* The mean of a profile over the spacing around a node, per millimetre. */
static double node_density(double below, double above, double offset, double spacing) {
    return heat_source_share(below, above, offset - spacing / 2, offset + spacing / 2) / spacing;
}

static void add_source(const TorchPath *path, const FieldGrid *grid, double time_s, const double *top_mm,
                       double weight, float *source_w_m3) {
    const TorchPass *pass = torch_path_pass_at(path, time_s);
    if (!pass)
        return;
    /* All of the power enters the metal: that beneath the bead's top, and between the pass's ends. */
    HeatSource source = torch_path_source(path, time_s);
    double middle_mm = (pass->from_mm + pass->to_mm) / 2 - source.x_mm;
    double half_mm = MAX(fabs(pass->to_mm - pass->from_mm), path->bead.width_mm) / 2;
    double in_metal =
        heat_source_share(source.left_mm, source.right_mm, middle_mm - half_mm, middle_mm + half_mm) / 2;
    double scale = weight * source.power_w / in_metal / path->bead.width_mm * MM3_PER_M3;

    double down[FIELD_MOST_SIDE];
    for (size_t row = 0; row < grid->rows; row++) {
        double offset = field_grid_z_mm(grid, row) - source.z_mm;
        down[row] = offset < -HEAT_SOURCE_REACHES * source.depth_mm - grid->row_spacing_mm
                        ? 0
                        : node_density(source.depth_mm, source.depth_mm, offset, grid->row_spacing_mm);
    }
    for (size_t column = 0; column < grid->columns; column++) {
        double offset = field_grid_x_mm(grid, column) - source.x_mm;
        if (fabs(offset) >
            HEAT_SOURCE_REACHES * MAX(source.left_mm, source.right_mm) + grid->column_spacing_mm)
            continue;
        double along = scale * node_density(source.left_mm, source.right_mm, offset, grid->column_spacing_mm);
        for (size_t row = 0; row < grid->rows && field_grid_z_mm(grid, row) <= top_mm[column]; row++)
            source_w_m3[row * grid->columns + column] += (float)(along * down[row]);
    }
}

static void draw_mean_source(const TorchPath *path, const FieldGrid *grid, double time_s, double span_s,
                             const double *top_mm, float *source_w_m3) {
    enum { SAMPLES = 3 };
    memset(source_w_m3, 0, field_grid_nodes(grid) * sizeof *source_w_m3);

    for (size_t i = 0; i < path->pass_count && path->passes[i].start_s < time_s; i++) {
        double from_s = MAX(path->passes[i].start_s, time_s - span_s);
        double part_s = (MIN(path->passes[i].end_s, time_s) - from_s) / SAMPLES;
        for (int sample = 0; part_s > 1e-6 * span_s && sample < SAMPLES; sample++)
            add_source(path, grid, from_s + (sample + 0.5) * part_s, top_mm, part_s / span_s, source_w_m3);
    }
}

/* Also gives the height in each column up to which nodes count as metal. */
static void draw_deposit(const TorchPath *path, const FieldGrid *grid, double time_s, double *top_mm,
                         float *deposit) {
    g_assert(grid->rows <= FIELD_MOST_SIDE && grid->columns <= FIELD_MOST_SIDE);
    torch_path_tops(path, grid, time_s, top_mm);
    for (size_t column = 0; column < grid->columns; column++)
        top_mm[column] += NODE_SLACK * grid->row_spacing_mm;
    for (size_t row = 0; row < grid->rows; row++)
        for (size_t column = 0; column < grid->columns; column++)
            deposit[row * grid->columns + column] = field_grid_z_mm(grid, row) <= top_mm[column] ? 1 : 0;
}

void torch_path_draw_deposit(const TorchPath *path, const FieldGrid *grid, double time_s, float *deposit) {
    double top_mm[FIELD_MOST_SIDE];
    draw_deposit(path, grid, time_s, top_mm, deposit);
}

void torch_path_draw_sequence(const TorchPath *path, FieldSequence *sequence) {
    const FieldGrid *grid = &sequence->grid;
    const size_t nodes = field_grid_nodes(grid);
    double top_mm[FIELD_MOST_SIDE];
    for (size_t frame = 0; frame < sequence->frames; frame++) {
        const double time_s = field_sequence_time_s(sequence, frame);
        draw_deposit(path, grid, time_s, top_mm, sequence->deposit + frame * nodes);
        draw_mean_source(path, grid, time_s, sequence->interval_s, top_mm,
                         sequence->source_w_m3 + frame * nodes);
    }
}
