#include "common/sim/wall.h"

#include <math.h>

constexpr double LEAD_IN_S = 2.0;
constexpr double WATTS_PER_M_MIN = 315.0;

TorchPath *wall_plan(const WallSettings *settings, GError **error) {
    double feed = settings->process.wire_feed_m_min;
    double wire_mm2 = G_PI / 4 * pow(settings->process.wire_diameter_mm, 2);
    double height_mm = settings->wall.layer_height_mm;
    double length_mm = settings->wall.length_mm;
    Bead bead = {wire_mm2 * feed / settings->process.travel_m_min / height_mm, height_mm,
                 settings->process.source};
    if (bead.width_mm > settings->plate.width_mm || length_mm > settings->plate.length_mm)
        return FAIL_NULL(error, ERROR_INVALID,
                         "a wall of %g by %.3g mm does not fit on a plate of %g by %g mm", length_mm,
                         bead.width_mm, settings->plate.length_mm, settings->plate.width_mm);
    double power_w = isnan(settings->process.power_w) ? WATTS_PER_M_MIN * feed : settings->process.power_w;
    double pass_s = length_mm / (settings->process.travel_m_min * 1000 / 60);
    g_autofree TorchPoint *points = g_new(TorchPoint, 2 * settings->wall.layers);
    double time_s = LEAD_IN_S;
    for (size_t layer = 0; layer < settings->wall.layers; layer++) {
        double from_mm = layer % 2 && settings->process.passes == PASSES_ALTERNATE ? 0 : length_mm;
        double top_mm = (double)(layer + 1) * height_mm;
        points[2 * layer] = (TorchPoint){time_s, from_mm, top_mm, power_w};
        points[2 * layer + 1] = (TorchPoint){time_s + pass_s, length_mm - from_mm, top_mm, 0};
        time_s = time_s + pass_s + settings->process.dwell_s;
    }
    return torch_path_new(points, 2 * settings->wall.layers, bead, error);
}

Mesh *wall_mesh(const WallSettings *settings, const TorchPath *path) {
    double cell_mm = settings->mesh.cell_mm;
    double cell_length_mm = settings->mesh.cell_length_mm;
    double overhang_mm = (settings->plate.length_mm - settings->wall.length_mm) / 2;
    Mesh *mesh = mesh_new();
    mesh_extend(mesh, AXIS_X, settings->wall.length_mm, cell_length_mm);
    mesh_extend_graded(mesh, AXIS_X, settings->wall.length_mm + overhang_mm, cell_length_mm);
    if (overhang_mm > 0)
        mesh_extend_graded(mesh, AXIS_X, -overhang_mm, cell_length_mm);
    mesh_extend(mesh, AXIS_Y, path->bead.width_mm / 2, cell_mm);
    mesh_extend_graded(mesh, AXIS_Y, settings->plate.width_mm / 2, cell_mm);
    mesh_extend_graded(mesh, AXIS_Z, -settings->plate.thickness_mm,
                       MIN(cell_mm, settings->plate.thickness_mm));
    for (size_t i = 0; i < path->pass_count; i++)
        mesh_extend(mesh, AXIS_Z, path->passes[i].top_mm, cell_mm);
    return mesh;
}

/* A wall under way. */
typedef struct {
    const TorchPath *path;
    Material material;
    double deposit_k;
    const Mesh *mesh;
    Body *body;
    double owed_j; /* heat that came with new metal, and that the arc has yet to give up */
} Build;

/* A cell is filled when the bead's front enters it. */
static void lay_bead(Build *build, const TorchPass *pass, double time_s) {
    double front_mm = torch_path_front_mm(build->path, pass, time_s);
    size_t cell = mesh_locate(build->mesh, AXIS_X, front_mm, nullptr);
    bool leftwards = pass->to_mm < pass->from_mm;
    double from[AXES] = {leftwards ? MAX(mesh_at(build->mesh, AXIS_X, cell), pass->to_mm) : pass->from_mm, 0,
                         pass > build->path->passes ? pass[-1].top_mm : 0};
    double to[AXES] = {leftwards ? pass->from_mm : MIN(mesh_at(build->mesh, AXIS_X, cell + 1), pass->to_mm),
                       build->path->bead.width_mm / 2, pass->top_mm};
    build->owed_j += body_add_metal(build->body, from, to, build->deposit_k);
}

static HeatSource torch_at(void *context, double time_s, double step_s) {
    Build *build = context;
    HeatSource source = torch_path_source(build->path, time_s);
    const TorchPass *pass = torch_path_pass_at(build->path, time_s);
    if (!pass)
        return source;
    lay_bead(build, pass, time_s);
    /* It is repaid while the torch moves on by a bead's width, or by the end of the pass. */
    double width_s =
        (pass->end_s - pass->start_s) * build->path->bead.width_mm / fabs(pass->to_mm - pass->from_mm);
    double repaying_s = MAX(step_s, MIN(width_s, pass->end_s - time_s + step_s / 2));
    double repaid_w = MIN(source.power_w, build->owed_j / repaying_s);
    build->owed_j -= repaid_w * step_s;
    source.power_w -= repaid_w;
    return source;
}

static double mean_across_k(const Build *build, size_t face, size_t x, size_t z) {
    double face_k = body_temperature_k(build->body, x, face, z);
    if (isnan(face_k))
        return face_k;
    double sum_k = (body_temperature_k(build->body, x, 0, z) + face_k) / 2;
    for (size_t y = 1; y < face; y++)
        sum_k += body_temperature_k(build->body, x, y, z);
    return sum_k / (double)face;
}

/* On the mesh's nodes. Air repeats the metal beneath it, so that interpolation never mixes it in. */
static void view_side(const Build *build, float *side_k) {
    size_t face = mesh_locate(build->mesh, AXIS_Y, build->path->bead.width_mm / 2 * (1 - 1e-9), nullptr) + 1;
    size_t columns = mesh_count(build->mesh, AXIS_X);
    for (size_t z = 0; z < mesh_count(build->mesh, AXIS_Z); z++)
        for (size_t x = 0; x < columns; x++, side_k++) {
            double value_k = mean_across_k(build, face, x, z);
            *side_k = isnan(value_k) ? *(side_k - columns) : (float)value_k;
        }
}

static void resample(const Build *build, const float *side_k, const FieldGrid *grid, double length_mm,
                     float *frame_k) {
    size_t stride = mesh_count(build->mesh, AXIS_X);
    for (size_t column = 0; column < grid->columns; column++) {
        double x_mm = field_grid_x_mm(grid, column);
        double along[2];
        const size_t cells[2] = {mesh_locate(build->mesh, AXIS_X, x_mm, &along[0]),
                                 mesh_locate(build->mesh, AXIS_X, CLAMP(x_mm, 0, length_mm), &along[1])};
        for (size_t row = 0; row < grid->rows; row++) {
            double up = 0;
            bool in_wall = field_grid_z_mm(grid, row) > 0;
            const float *low = side_k +
                               mesh_locate(build->mesh, AXIS_Z, field_grid_z_mm(grid, row), &up) * stride +
                               cells[in_wall];
            double low_k = low[0] + along[in_wall] * (low[1] - low[0]);
            double high_k = low[stride] + along[in_wall] * (low[stride + 1] - low[stride]);
            frame_k[row * grid->columns + column] = (float)(low_k + up * (high_k - low_k));
        }
    }
}

/* Fills in T, and nothing else. */
static FieldSequence *run(const WallSettings *settings, Build build, GArray *ledgers, GError **error) {
    const TorchPath *path = build.path;
    double duration_s = path->passes[path->pass_count - 1].end_s + settings->process.dwell_s;
    FieldSequence shape = {.grid = settings->grid,
                           .interval_s = settings->interval_s,
                           .ambient_k = settings->process.ambient_c + ZERO_CELSIUS_K,
                           .wall_width_mm = path->bead.width_mm,
                           .frames = (size_t)(duration_s / settings->interval_s + 1e-6) + 1};
    g_autoptr(Mesh) mesh = wall_mesh(settings, path);
    g_autoptr(Body) body =
        body_new(mesh, &build.material, shape.ambient_k, duration_s, settings->mesh.threads, error);
    FieldSequence *sequence = body ? field_sequence_new(&shape, error) : nullptr;
    if (!sequence)
        return nullptr;
    build.mesh = mesh;
    build.body = body;
    body_add_metal(body, (double[]){-INFINITY, 0, -INFINITY}, (double[]){INFINITY, INFINITY, 0},
                   shape.ambient_k);
    size_t side_nodes = mesh_count(mesh, AXIS_X) * mesh_count(mesh, AXIS_Z);
    g_autofree float *side_k = g_new0(float, side_nodes);
    for (size_t frame = 0, point = 0; frame < shape.frames; frame++) {
        double time_s = field_sequence_time_s(sequence, frame);
        /* No step spans the arc's start or end. */
        for (; point < path->point_count && path->points[point].time_s < time_s; point++)
            body_advance(body, path->points[point].time_s, torch_at, &build);
        body_advance(body, time_s, torch_at, &build);
        if (torch_path_pass_at(path, time_s))
            lay_bead(&build, torch_path_pass_at(path, time_s), time_s);
        view_side(&build, side_k);
        resample(&build, side_k, &shape.grid, settings->wall.length_mm,
                 sequence->temperature_k + frame * field_grid_nodes(&shape.grid));
        if (ledgers)
            g_array_append_vals(ledgers, (HeatLedger[]){body_ledger(body)}, 1);
    }
    return sequence;
}

static void blank(FieldSequence *sequence) {
    field_blank_air(sequence->temperature_k, sequence->deposit,
                    sequence->frames * field_grid_nodes(&sequence->grid), sequence->ambient_k);
}

FieldSequence *wall_simulate(const WallSettings *settings, GArray *ledgers, GError **error) {
    g_autoptr(TorchPath) plan = wall_plan(settings, error);
    Build build = {.path = plan, .deposit_k = settings->process.deposit_c + ZERO_CELSIUS_K};
    if (!plan || !material_from_settings(&settings->material, &build.material, error))
        return nullptr;
    FieldSequence *sequence = run(settings, build, ledgers, error);
    if (sequence) {
        g_strlcpy(sequence->condition, FIELD_SIMULATION, NAME_SIZE);
        torch_path_draw_sequence(plan, sequence);
        blank(sequence);
    }
    return sequence;
}

static TorchPath *path_in_shop(const WallSettings *settings, const TorchPath *plan, Random *random) {
    g_autofree TorchPoint *points = g_memdup2(plan->points, plan->point_count * sizeof *points);
    double most_mm = plan->bead.height_mm / 5;
    for (size_t i = 0; i < plan->point_count; i += 2) {
        double off_mm = settings->shop.height_deviation_mm * random_normal(random);
        points[i].z_mm = points[i + 1].z_mm += CLAMP(off_mm, -most_mm, most_mm);
        points[i].power_w *= settings->shop.power_factor;
    }
    return torch_path_new(points, plan->point_count, plan->bead, nullptr);
}

static void change_for_shop(const WallSettings *settings, Material *material) {
    material->convection_w_m2k *= settings->shop.convection_factor;
    material->pool_stirring = settings->shop.pool_stirring;
    for (size_t i = 0; i < material->point_count; i++)
        material->points[i].conductivity_w_mk *= settings->shop.conductivity_factor;
}

static void film(const ThermalCamera *camera, const Build *build, FieldSequence *sequence, Random *random) {
    const FieldGrid *grid = &sequence->grid;
    size_t nodes = field_grid_nodes(grid);
    g_autofree float *fill = g_new(float, nodes);
    for (size_t frame = 0; frame < sequence->frames; frame++) {
        double time_s = field_sequence_time_s(sequence, frame);
        double top_mm[FIELD_MOST_SIDE];
        torch_path_tops(build->path, grid, time_s, top_mm);
        for (size_t node = 0; node < nodes; node++) {
            double above_mm = top_mm[node % grid->columns] - field_grid_z_mm(grid, node / grid->columns);
            fill[node] = (float)CLAMP(1 + above_mm / grid->row_spacing_mm, 0, 1);
        }
        HeatSource source = torch_path_source(build->path, time_s);
        ThermalScene scene = {.rows = grid->rows,
                              .columns = grid->columns,
                              .temperature_k = sequence->temperature_k + frame * nodes,
                              .fill = fill,
                              .ambient_k = sequence->ambient_k,
                              .arc_on = source.power_w > 0,
                              .arc_row = (source.z_mm - grid->bottom_mm) / grid->row_spacing_mm,
                              .arc_column = (source.x_mm - grid->left_mm) / grid->column_spacing_mm};
        thermal_camera_film(camera, &build->material, &scene, random);
    }
}

FieldSequence *wall_film(const WallSettings *settings, uint64_t seed, bool blank_air, GError **error) {
    g_autoptr(TorchPath) plan = wall_plan(settings, error);
    Build build = {.deposit_k = settings->shop.deposit_c + ZERO_CELSIUS_K};
    if (!plan || !material_from_settings(&settings->material, &build.material, error))
        return nullptr;
    Random random = random_seeded(seed);
    g_autoptr(TorchPath) path = path_in_shop(settings, plan, &random);
    build.path = path;
    change_for_shop(settings, &build.material);
    FieldSequence *sequence = run(settings, build, nullptr, error);
    if (!sequence)
        return nullptr;
    film(&settings->camera, &build, sequence, &random);
    torch_path_draw_sequence(plan, sequence);
    if (blank_air)
        blank(sequence);
    return sequence;
}
