#include "common/sim/body.h"

#include "common/base/threads.h"
#include "common/sim/crew.h"
#include "common/sim/heat_sweep.h"

#include <math.h>

constexpr double MOST_NODES = 5e7;
constexpr double MOST_NODE_STEPS = 5e12;
constexpr int NODES_PER_THREAD = 20000;
constexpr double STABILITY_MARGIN = 0.95;
enum { HALVES = 2, CORNERS = 8, NODE_ARRAYS = 9 };

struct Body {
    const Mesh *mesh;
    Material material;
    double ambient_j_m3;
    double level_j_m3;
    LevelEntry temperatures[HEAT_LEVELS];
    double longest_step_s;
    Crew crew;
    size_t node_count;
    float *storage;
    HeatNodes nodes;
    bool *filled;             /* each cell, by its lowest node */
    bool *block_in_use;       /* each run of SWEEP_NODES nodes */
    GArray *blocks;           /* those in use */
    float (*shares[AXES])[2]; /* of the source, in the two halves of each cell */
    double time_s;
    HeatLedger ledger;
};

static void set_level(LevelEntry *table, int level, double value, double next) {
    table[level] = (LevelEntry){(float)value, (float)(next - value)};
}

static double temperature_at_level(const Body *body, int level) {
    double above_j_m3 = ((float)level - AMBIENT_LEVEL) * body->level_j_m3;
    return material_temperature_k(&body->material, body->ambient_j_m3 + above_j_m3);
}

static void tabulate(Body *body, double ambient_k) {
    const Material *material = &body->material;
    body->ambient_j_m3 = material_enthalpy_j_m3(material, ambient_k);
    body->level_j_m3 = (material_enthalpy_j_m3(material, material->boiling_k) - body->ambient_j_m3) /
                       (BOILING_LEVEL - AMBIENT_LEVEL);
    double from_k = temperature_at_level(body, 0);
    double potential = 0;
    for (int level = 0; level < HEAT_LEVELS; level++) {
        double to_k = level == 0 ? ambient_k : temperature_at_level(body, level + 1);
        double rise = material_conductivity_w_mk(material, (from_k + to_k) / 2) * 1e-3 * (to_k - from_k);
        set_level(body->temperatures, level, from_k, to_k);
        set_level(body->nodes.potentials, level, potential, potential + rise);
        set_level(body->nodes.losses, level, material_surface_loss_w_m2(material, from_k, ambient_k) * 1e-6,
                  material_surface_loss_w_m2(material, to_k, ambient_k) * 1e-6);
        potential += rise;
        from_k = to_k;
    }
}

static double cell_mm(const Mesh *mesh, int axis, size_t cell) {
    return mesh_at(mesh, axis, cell + 1) - mesh_at(mesh, axis, cell);
}

/* No node may give away in one step more than would level it with its surroundings. */
static double longest_stable_step_s(const Body *body) {
    double per_mm = 0;
    double per_mm2 = 0;
    for (int axis = 0; axis < AXES; axis++) {
        double least_mm = INFINITY;
        for (size_t cell = 0; cell + 1 < mesh_count(body->mesh, axis); cell++)
            least_mm = MIN(least_mm, cell_mm(body->mesh, axis, cell));
        per_mm += 2 / least_mm;
        per_mm2 += 2 / (least_mm * least_mm);
    }
    double fastest = 0;
    for (int level = 0; level < HEAT_LEVELS; level++)
        fastest = MAX(fastest, body->nodes.potentials[level].slope * per_mm2 +
                                   body->nodes.losses[level].slope * per_mm);
    return STABILITY_MARGIN * body->level_j_m3 * 1e-9 / fastest;
}

static void allocate(Body *body) {
    HeatNodes *nodes = &body->nodes;
    size_t stride = 1;
    for (int axis = 0; axis < AXES; axis++) {
        nodes->strides[axis] = stride;
        stride *= mesh_count(body->mesh, axis);
        body->shares[axis] = g_malloc_n(mesh_count(body->mesh, axis), sizeof *body->shares[axis]);
    }
    body->node_count = stride;
    /* A sweep reads one plane beyond its block, on both sides. */
    size_t margin = (nodes->strides[AXIS_Z] / SWEEP_NODES + 2) * SWEEP_NODES;
    size_t span = body->node_count / SWEEP_NODES * SWEEP_NODES + margin + SWEEP_NODES / 4;
    float **arrays[NODE_ARRAYS] = {&nodes->levels_per_j,    &nodes->capacity_j,      &nodes->link_mm[AXIS_X],
                                   &nodes->link_mm[AXIS_Y], &nodes->link_mm[AXIS_Z], &nodes->exposed_mm2,
                                   &nodes->level,           &nodes->potential,       &nodes->next_potential};
    body->storage = g_aligned_alloc0(margin + NODE_ARRAYS * span, sizeof(float), 64);
    for (size_t i = 0; i < NODE_ARRAYS; i++)
        *arrays[i] = body->storage + margin + i * span;
    body->filled = g_new0(bool, body->node_count);
    body->block_in_use = g_new0(bool, body->node_count / SWEEP_NODES + 1);
    body->blocks = g_array_new(false, false, sizeof(size_t));
}

Body *body_new(const Mesh *mesh, const Material *material, double ambient_k, double duration_s,
               size_t threads, GError **error) {
    if (ambient_k >= material->solidus_k)
        return FAIL_NULL(error, ERROR_INVALID, "the metal melts below the ambient temperature");
    g_autofree Body *body = g_new0(Body, 1);
    body->mesh = mesh;
    body->material = *material;
    tabulate(body, ambient_k);
    body->longest_step_s = longest_stable_step_s(body);
    double nodes = 1;
    for (int axis = 0; axis < AXES; axis++)
        nodes *= (double)mesh_count(mesh, axis);
    double steps = duration_s / body->longest_step_s;
    if (nodes > MOST_NODES || nodes * steps > MOST_NODE_STEPS)
        return FAIL_NULL(
            error, ERROR_TOO_LARGE,
            "a mesh of %.2g nodes and %.2g time steps is past the limits (%.0g nodes, and %.0g for "
            "their product); choose larger cells",
            nodes, steps, MOST_NODES, MOST_NODE_STEPS);
    body->crew =
        crew_new(threads ? (int)threads : (int)CLAMP(nodes / NODES_PER_THREAD, 1, threads_core_count()));
    allocate(body);
    return g_steal_pointer(&body);
}

void body_free(Body *body) {
    if (!body)
        return;
    for (int axis = 0; axis < AXES; axis++)
        g_free(body->shares[axis]);
    g_aligned_free(body->storage);
    g_free(body->filled);
    g_free(body->block_in_use);
    g_array_unref(body->blocks);
    g_free(body);
}

static size_t node_at(const Body *body, size_t x, size_t y, size_t z) {
    return x + y * body->nodes.strides[AXIS_Y] + z * body->nodes.strides[AXIS_Z];
}

/* Returns the heat that the added metal holds. */
static double grow_node(Body *body, size_t node, double volume_mm3, float new_level) {
    HeatNodes *nodes = &body->nodes;
    size_t block = node / SWEEP_NODES;
    if (!body->block_in_use[block])
        g_array_append_val(body->blocks, block);
    body->block_in_use[block] = true;
    if (nodes->capacity_j[node] == 0) {
        nodes->level[node] = new_level;
        nodes->potential[node] = level_lookup(nodes->potentials, new_level);
    }
    double capacity_j = volume_mm3 * 1e-9 * body->level_j_m3;
    nodes->capacity_j[node] += (float)capacity_j;
    nodes->levels_per_j[node] = 1 / nodes->capacity_j[node];
    return capacity_j * (nodes->level[node] - AMBIENT_LEVEL);
}

/* Gives each corner an eighth of the cell, and a quarter of the three faces that meet there. */
static double fill_cell(Body *body, const size_t cell[AXES], float new_level) {
    HeatNodes *nodes = &body->nodes;
    size_t lowest = node_at(body, cell[AXIS_X], cell[AXIS_Y], cell[AXIS_Z]);
    if (body->filled[lowest])
        return 0;
    body->filled[lowest] = true;
    double volume_mm3 = 1;
    for (int axis = 0; axis < AXES; axis++)
        volume_mm3 *= cell_mm(body->mesh, axis, cell[axis]);
    double heat_j = 0;
    for (size_t corner = 0; corner < CORNERS; corner++) {
        size_t node = lowest + node_at(body, corner & 1, corner >> 1 & 1, corner >> 2);
        heat_j += grow_node(body, node, volume_mm3 / CORNERS, new_level);
        for (int axis = 0; axis < AXES; axis++) {
            bool upper = corner >> axis & 1;
            double length_mm = cell_mm(body->mesh, axis, cell[axis]);
            double area_mm2 = volume_mm3 / length_mm / 4;
            bool covers = upper ? body->filled[lowest + nodes->strides[axis]]
                                : cell[axis] > 0 && body->filled[lowest - nodes->strides[axis]];
            bool on_mirror = axis == AXIS_Y && !upper && cell[axis] == 0;
            if (!upper)
                nodes->link_mm[axis][node] += (float)(area_mm2 / length_mm);
            if (!on_mirror)
                nodes->exposed_mm2[node] += (float)(covers ? -area_mm2 : area_mm2);
        }
    }
    return heat_j;
}

/* How many cells have their centres below a position. */
static size_t cells_below(const Mesh *mesh, int axis, double at_mm) {
    double share = 0;
    size_t cell = mesh_locate(mesh, axis, at_mm, &share);
    return cell + (share > 0.5);
}

double body_add_metal(Body *body, const double from_mm[AXES], const double to_mm[AXES],
                      double temperature_k) {
    double above_j_m3 = material_enthalpy_j_m3(&body->material, temperature_k) - body->ambient_j_m3;
    float level = CLAMP(AMBIENT_LEVEL + (float)(above_j_m3 / body->level_j_m3), AMBIENT_LEVEL, BOILING_LEVEL);
    size_t first[AXES];
    size_t past[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        first[axis] = cells_below(body->mesh, axis, from_mm[axis]);
        past[axis] = cells_below(body->mesh, axis, to_mm[axis]);
    }
    double heat_j = 0;
    for (size_t z = first[AXIS_Z]; z < past[AXIS_Z]; z++)
        for (size_t y = first[AXIS_Y]; y < past[AXIS_Y]; y++)
            for (size_t x = first[AXIS_X]; x < past[AXIS_X]; x++)
                heat_j += HALVES * fill_cell(body, (size_t[]){x, y, z}, level);
    body->ledger.new_metal_j += heat_j;
    return heat_j;
}

typedef struct {
    size_t first;
    size_t last;
} Span;

/* Sets the source's share in each half of the cells that it reaches. */
static Span spread_source(Body *body, int axis, double centre_mm, double below_mm, double above_mm) {
    const Mesh *mesh = body->mesh;
    Span span = {mesh_locate(mesh, axis, centre_mm - HEAT_SOURCE_REACHES * below_mm, nullptr),
                 mesh_locate(mesh, axis, centre_mm + HEAT_SOURCE_REACHES * above_mm, nullptr)};
    for (size_t cell = span.first; cell <= span.last; cell++) {
        double half_mm = cell_mm(mesh, axis, cell) / 2;
        double middle_mm = mesh_at(mesh, axis, cell) + half_mm - centre_mm;
        body->shares[axis][cell][0] =
            (float)heat_source_share(below_mm, above_mm, middle_mm - half_mm, middle_mm);
        body->shares[axis][cell][1] =
            (float)heat_source_share(below_mm, above_mm, middle_mm, middle_mm + half_mm);
    }
    return span;
}

static double whole_share(const Body *body, int axis, size_t cell) {
    return body->shares[axis][cell][0] + body->shares[axis][cell][1];
}

static double share_in_metal(const Body *body, const Span spans[AXES]) {
    double share = 0;
    for (size_t z = spans[AXIS_Z].first; z <= spans[AXIS_Z].last; z++)
        for (size_t y = spans[AXIS_Y].first; y <= spans[AXIS_Y].last; y++) {
            double along = 0;
            for (size_t x = spans[AXIS_X].first; x <= spans[AXIS_X].last; x++)
                along += body->filled[node_at(body, x, y, z)] * whole_share(body, AXIS_X, x);
            share += along * whole_share(body, AXIS_Y, y) * whole_share(body, AXIS_Z, z);
        }
    return HALVES * share;
}

/* Each eighth of a filled cell heats the node at its corner. */
static void heat_row(Body *body, Span along, size_t y, size_t z, float heat_j) {
    const bool *filled = body->filled + node_at(body, 0, y, z);
    for (size_t edge = 0; edge < CORNERS / 2; edge++) {
        size_t row = node_at(body, 0, y + (edge & 1), z + (edge >> 1));
        float row_j = heat_j * body->shares[AXIS_Y][y][edge & 1] * body->shares[AXIS_Z][z][edge >> 1];
        for (size_t side = 0; side < 2; side++)
            for (size_t x = along.first; x <= along.last; x++)
                body->nodes.level[row + x + side] += (float)filled[x] * row_j *
                                                     body->shares[AXIS_X][x][side] *
                                                     body->nodes.levels_per_j[row + x + side];
    }
}

static void apply_source(Body *body, const HeatSource *source, double step_s) {
    const Span spans[AXES] = {
        spread_source(body, AXIS_X, source->x_mm, source->left_mm, source->right_mm),
        spread_source(body, AXIS_Y, 0, source->half_width_mm, source->half_width_mm),
        spread_source(body, AXIS_Z, source->z_mm, source->depth_mm, source->depth_mm),
    };
    double share = share_in_metal(body, spans);
    if (share == 0)
        return;
    for (size_t z = spans[AXIS_Z].first; z <= spans[AXIS_Z].last; z++)
        for (size_t y = spans[AXIS_Y].first; y <= spans[AXIS_Y].last; y++)
            heat_row(body, spans[AXIS_X], y, z, (float)(source->power_w * step_s / share));
    body->ledger.source_j += source->power_w * step_s;
}

static void conduct(Body *body, double step_s) {
    HeatNodes *nodes = &body->nodes;
    double lost_j = 0;
#pragma omp parallel for num_threads(crew_start(&body->crew)) reduction(+ : lost_j)
    for (size_t i = 0; i < body->blocks->len; i++)
        lost_j += heat_sweep(nodes, g_array_index(body->blocks, size_t, i) * SWEEP_NODES, (float)step_s);
    crew_finish(&body->crew, body->blocks->len);
    body->ledger.lost_j += HALVES * lost_j;
    float *spent = nodes->potential;
    nodes->potential = nodes->next_potential;
    nodes->next_potential = spent;
}

void body_advance(Body *body, double to_s, SourceAt *source_at, void *context) {
    if (to_s <= body->time_s)
        return;
    size_t steps = (size_t)ceil((to_s - body->time_s) / body->longest_step_s);
    double step_s = (to_s - body->time_s) / (double)steps;
    for (size_t step = 0; step < steps; step++) {
        HeatSource source = source_at(context, body->time_s + ((double)step + 0.5) * step_s, step_s);
        if (source.power_w > 0)
            apply_source(body, &source, step_s);
        conduct(body, step_s);
    }
    body->time_s = to_s;
}

double body_temperature_k(const Body *body, size_t x, size_t y, size_t z) {
    size_t node = node_at(body, x, y, z);
    return body->nodes.capacity_j[node] > 0 ? level_lookup(body->temperatures, body->nodes.level[node]) : NAN;
}

HeatLedger body_ledger(const Body *body) {
    HeatLedger ledger = body->ledger;
    for (size_t node = 0; node < body->node_count; node++)
        ledger.stored_j +=
            HALVES * (double)body->nodes.capacity_j[node] * (body->nodes.level[node] - AMBIENT_LEVEL);
    return ledger;
}
