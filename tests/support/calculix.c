#include "tests/support/calculix.h"

#include "common/base/clock.h"
#include "tests/support/testing.h"

#include <math.h>

/* The deck is in mm, s, W, kg and K. */
enum { CORNERS = 8, STEPS_A_FRAME = 2, INCREMENTS_A_STEP = 4 };

typedef struct {
    const WallSettings *settings;
    const TorchPath *path;
    const Mesh *mesh;
    Material material;
    double ambient_k;
    size_t counts[AXES];
    size_t node_count;
    bool *filled; /* each element, by its lowest node */
    GString *text;
} Deck;

#define put(deck, ...) g_string_append_printf((deck)->text, __VA_ARGS__)

static size_t stride(const Deck *deck, int axis) {
    return (axis > AXIS_X ? deck->counts[AXIS_X] : 1) * (axis > AXIS_Y ? deck->counts[AXIS_Y] : 1);
}

static size_t plane_of(const Deck *deck, size_t node, int axis) {
    return node / stride(deck, axis) % deck->counts[axis];
}

static double position(const Deck *deck, size_t node, int axis) {
    return mesh_at(deck->mesh, axis, plane_of(deck, node, axis));
}

static size_t corner_of(const Deck *deck, size_t element, size_t corner) {
    return element + (corner & 1) + (corner >> 1 & 1) * stride(deck, AXIS_Y) +
           (corner >> 2) * stride(deck, AXIS_Z);
}

static bool is_metal(const Deck *deck, size_t element, double time_s) {
    for (int axis = 0; axis < AXES; axis++)
        if (plane_of(deck, element, axis) + 1 == deck->counts[axis])
            return false;
    double x_mm = (position(deck, element, AXIS_X) + position(deck, element + 1, AXIS_X)) / 2;
    double z_mm = position(deck, element, AXIS_Z) + 1e-6;
    if (z_mm < 0 || position(deck, element, AXIS_Y) + 1e-6 > deck->path->bead.width_mm / 2)
        return z_mm < 0;
    const TorchPass *pass = &deck->path->passes[(size_t)(z_mm / deck->path->bead.height_mm)];
    double front_mm = torch_path_front_mm(deck->path, pass, time_s);
    return time_s > pass->start_s && x_mm > MIN(pass->from_mm, front_mm) - 1e-6 &&
           x_mm < MAX(pass->from_mm, front_mm) + 1e-6;
}

static void put_mesh(Deck *deck) {
    static const size_t order[CORNERS] = {0, 1, 3, 2, 4, 5, 7, 6};
    put(deck, "*NODE,NSET=NALL\n");
    for (size_t node = 0; node < deck->node_count; node++)
        put(deck, "%zu,%.6f,%.6f,%.6f\n", node + 1, position(deck, node, AXIS_X),
            position(deck, node, AXIS_Y), position(deck, node, AXIS_Z));
    put(deck, "*ELEMENT,TYPE=C3D8,ELSET=EALL\n");
    for (size_t element = 0; element < deck->node_count; element++) {
        deck->filled[element] = is_metal(deck, element, INFINITY);
        if (!deck->filled[element])
            continue;
        put(deck, "%zu", element + 1);
        for (size_t i = 0; i < CORNERS; i++)
            put(deck, ",%zu", corner_of(deck, element, order[i]) + 1);
        put(deck, "\n");
    }
    put(deck, "*NSET,NSET=SEEN\n");
    for (size_t node = 0; node < deck->node_count; node++)
        if (position(deck, node, AXIS_Z) >= 0 &&
            position(deck, node, AXIS_Y) < deck->path->bead.width_mm / 2 + 1e-6 &&
            position(deck, node, AXIS_X) >= 0 &&
            position(deck, node, AXIS_X) <= deck->settings->wall.length_mm)
            put(deck, "%zu\n", node + 1);
}

static void put_material(Deck *deck) {
    const Material *material = &deck->material;
    put(deck, "*MATERIAL,NAME=METAL\n*DENSITY\n%g\n*CONDUCTIVITY\n", material->density_kg_m3 * 1e-9);
    for (size_t i = 0; i < material->point_count; i++)
        put(deck, "%g,%g\n", material->points[i].conductivity_w_mk * 1e-3, material->points[i].temperature_k);
    put(deck, "*SPECIFIC HEAT\n");
    for (size_t i = 0; i < material->point_count; i++)
        put(deck, "%g,%g\n", material->points[i].specific_heat_j_kgk, material->points[i].temperature_k);
    put(deck,
        "*SOLID SECTION,ELSET=EALL,MATERIAL=METAL\n*INITIAL CONDITIONS,TYPE=TEMPERATURE\nNALL,%g\n"
        "*PHYSICAL CONSTANTS,ABSOLUTE ZERO=0,STEFAN BOLTZMANN=5.670374E-14\n",
        deck->ambient_k);
}

static bool put_births(Deck *deck, double time_s) {
    bool changed = false;
    for (size_t element = 0; element < deck->node_count; element++) {
        if (deck->filled[element] == is_metal(deck, element, time_s))
            continue;
        if (!changed)
            put(deck, "*MODEL CHANGE,TYPE=ELEMENT,%s\n",
                deck->filled[element] ? "REMOVE" : "ADD=WITH STRAIN");
        put(deck, "%zu\n", element + 1);
        deck->filled[element] ^= true;
        changed = true;
    }
    return changed;
}

static void put_surfaces(Deck *deck, const char *keyword, char letter, double coefficient) {
    static const int faces[AXES][2] = {{6, 4}, {3, 5}, {1, 2}};
    put(deck, "*%s,OP=NEW\n", keyword);
    for (size_t element = 0; element < deck->node_count; element++)
        for (int axis = 0; deck->filled[element] && axis < AXES; axis++) {
            bool first = plane_of(deck, element, axis) == 0;
            const bool exposed[] = {first ? axis != AXIS_Y : !deck->filled[element - stride(deck, axis)],
                                    !deck->filled[element + stride(deck, axis)]};
            for (int side = 0; side < 2; side++)
                if (exposed[side])
                    put(deck, "%zu,%c%d,%g,%g\n", element + 1, letter, faces[axis][side], deck->ambient_k,
                        coefficient);
        }
}

/* The source at each Gauss point, shared among the element's nodes by their shape functions. */
static void load_element(const Deck *deck, size_t element, const HeatSource *source, double *loads) {
    const double centre_mm[AXES] = {source->x_mm, 0, source->z_mm};
    for (size_t corner = 0; corner < CORNERS; corner++) {
        double load = 1;
        for (int axis = 0; axis < AXES; axis++) {
            double from_mm = position(deck, element, axis);
            double length_mm = position(deck, element + stride(deck, axis), axis) - from_mm;
            double integral = 0;
            for (int side = -1; side <= 1; side += 2) {
                double share = 0.5 + side * 0.5 / sqrt(3);
                double offset_mm = from_mm + share * length_mm - centre_mm[axis];
                const double reach_mm[AXES] = {offset_mm < 0 ? source->left_mm : source->right_mm,
                                               source->half_width_mm, source->depth_mm};
                integral +=
                    (corner >> axis & 1 ? share : 1 - share) * exp(-3 * pow(offset_mm / reach_mm[axis], 2));
            }
            load *= integral * length_mm;
        }
        loads[corner_of(deck, element, corner)] += load;
    }
}

static void put_loads(Deck *deck, double time_s, double power_w) {
    HeatSource source = torch_path_source(deck->path, time_s);
    g_autofree double *loads = g_new0(double, deck->node_count);
    for (size_t element = 0; source.power_w > 0 && element < deck->node_count; element++)
        if (deck->filled[element])
            load_element(deck, element, &source, loads);
    double total = 0;
    for (size_t node = 0; node < deck->node_count; node++)
        total += loads[node];
    put(deck, "*CFLUX,OP=NEW\n");
    for (size_t node = 0; node < deck->node_count; node++)
        if (loads[node] > 1e-7 * total)
            put(deck, "%zu,11,%.6g\n", node + 1, power_w / 2 * loads[node] / total);
}

static void put_steps(Deck *deck, const FieldSequence *shape) {
    WallSettings stepwise = *deck->settings;
    stepwise.interval_s /= STEPS_A_FRAME;
    g_autoptr(GArray) ledgers = g_array_new(false, false, sizeof(HeatLedger));
    field_sequence_free(wall_simulate(&stepwise, ledgers, nullptr));
    for (size_t frame = 1; frame < shape->frames; frame++) {
        double start_s = field_sequence_time_s(shape, frame - 1);
        int steps = torch_path_pass_at(deck->path, start_s + shape->interval_s / 2) ? STEPS_A_FRAME : 1;
        double step_s = shape->interval_s / steps;
        for (int step = 0; step < steps; step++) {
            double middle_s = start_s + (step + 0.5) * step_s;
            double longest_s = step_s / (start_s < deck->path->passes[0].start_s ? 1 : INCREMENTS_A_STEP);
            put(deck, "*STEP,INC=1000\n*HEAT TRANSFER\n%g,%g,1e-6,%g\n", longest_s, step_s, longest_s);
            if (put_births(deck, middle_s)) {
                put_surfaces(deck, "FILM", 'F', deck->material.convection_w_m2k * 1e-6);
                put_surfaces(deck, "RADIATE", 'R', deck->material.emissivity);
            }
            const HeatLedger *before =
                &g_array_index(ledgers, HeatLedger, (frame - 1) * STEPS_A_FRAME + step);
            put_loads(deck, middle_s, (before[1].source_j - before->source_j) / step_s);
            put(deck, "*NODE PRINT,NSET=SEEN,FREQUENCY=%d\nNT\n*END STEP\n", step + 1 == steps ? 1000 : 0);
        }
    }
}

/* Adds each printed node into the mean across the wall. */
static float *read_results(const Deck *deck, const FieldSequence *shape, const char *path) {
    const FieldGrid *grid = &shape->grid;
    size_t nodes = field_grid_nodes(grid);
    size_t face = lround(deck->path->bead.width_mm / 2 / deck->settings->mesh.cell_mm);
    float *temperature_k = g_malloc0_n(shape->frames * nodes, sizeof(float));
    for (size_t node = 0; node < nodes; node++)
        temperature_k[node] = (float)deck->ambient_k;
    g_autofree char *text = nullptr;
    assert_true(g_file_get_contents(path, &text, nullptr, nullptr));
    size_t frame = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (strstr(line, "time"))
            frame = lround(strtod(strstr(line, "time") + strlen("time"), nullptr) / shape->interval_s);
        size_t number = strtoul(line, &line, 10);
        if (number == 0)
            continue;
        size_t y = plane_of(deck, number - 1, AXIS_Y);
        size_t row = lround(position(deck, number - 1, AXIS_Z) / grid->row_spacing_mm);
        size_t column = lround(position(deck, number - 1, AXIS_X) / grid->column_spacing_mm);
        temperature_k[frame * nodes + row * grid->columns + column] +=
            (float)(strtod(line, nullptr) * (y == 0 || y == face ? 0.5 : 1) / (double)face);
    }
    assert_int_equal(frame, shape->frames - 1);
    return temperature_k;
}

float *calculix_simulate(const WallSettings *settings, const FieldSequence *shape, double *solving_s) {
    g_autoptr(TorchPath) path = wall_plan(settings, nullptr);
    g_autoptr(Mesh) mesh = wall_mesh(settings, path);
    g_autoptr(GString) text = g_string_new(nullptr);
    Deck deck = {settings, path, mesh, .ambient_k = shape->ambient_k, .node_count = 1, .text = text};
    assert_succeeds(material_from_settings(&settings->material, &deck.material, &error));
    for (int axis = 0; axis < AXES; axis++)
        deck.node_count *= deck.counts[axis] = mesh_count(mesh, axis);
    g_autofree bool *filled = g_new0(bool, deck.node_count);
    deck.filled = filled;
    put_mesh(&deck);
    put_material(&deck);
    put_steps(&deck, shape);
    scratch_file("wall.inp", text->str);

    int64_t start_us = clock_steady_us();
    Output output = run_program("env", "-C", scratch(""), "OMP_NUM_THREADS=1", "ccx", "wall");
    *solving_s = seconds_from_us(clock_steady_us() - start_us);
    if (output.status != 0 || strstr(output.out, "*ERROR"))
        g_error("ccx failed: %s%s", output.out + MAX(strlen(output.out), 1000) - 1000, output.err);
    return read_results(&deck, shape, scratch("wall.dat"));
}
