#include "common/tasks/field/physics.h"

#include "common/graph/images.h"
#include "common/runtime/runtime.h"

#include <math.h>

enum { TABLE_POINTS = 512, FITTED_FRAMES = 400 };
constexpr double M_PER_MM = 1e-3;

/* Tables reach this far, as scaled temperatures. */
static const double coldest = -0.05;
static const double hottest = 1.6;

static const struct {
    int rows;
    int columns;
} sides[] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};

static double kelvin_of(const FieldModel *model, double u) {
    return FIELD_ROOM_K + u * field_range_k(model->config);
}

static double enthalpy_at(const FieldModel *model, double u) {
    return material_enthalpy_j_m3(&model->material, kelvin_of(model, u)) /
           (FIELD_HEAT_CAPACITY_J_M3K * field_range_k(model->config));
}

static double temperature_at(const FieldModel *model, double enthalpy) {
    double range_k = field_range_k(model->config);
    return (material_temperature_k(&model->material, enthalpy * FIELD_HEAT_CAPACITY_J_M3K * range_k) -
            FIELD_ROOM_K) /
           range_k;
}

static double surface_loss_at(const FieldModel *model, double u) {
    return material_surface_loss_w_m2(&model->material, kelvin_of(model, u), FIELD_ROOM_K) *
           field_source_scale(model->config);
}

/* Kirchhoff's integral of the conductivity, whose differences are heat flows. */
static double potential_at(const FieldModel *model, double u) {
    enum { PARTS = 64 };
    double sum = 0;
    for (int part = 0; part < PARTS; part++)
        sum += material_conductivity_w_mk(&model->material, kelvin_of(model, u * (part + 0.5) / PARTS));
    return sum / PARTS * u * field_range_k(model->config) * field_source_scale(model->config);
}

static Value tabulate(Graph *g, const FieldModel *model, double (*function)(const FieldModel *, double),
                      Value x, double low, double high) {
    float values[TABLE_POINTS];
    for (size_t i = 0; i < TABLE_POINTS; i++)
        values[i] = (float)function(model, low + (high - low) * (double)i / (TABLE_POINTS - 1));
    return graph_lookup(g, x, (float)low, (float)high, values, TABLE_POINTS);
}

static double spacing_m(const FieldGrid *grid, size_t side) {
    return (sides[side].rows ? grid->row_spacing_mm : grid->column_spacing_mm) * M_PER_MM;
}

static Value term(Graph *g, Value terms, size_t which) {
    size_t frames = shape_width(graph_shape(g, terms)) / TERM_COUNT;
    return graph_slice(g, terms, which * frames, frames);
}

/* The equation's right-hand side, but for the source. */
static Value heat_flow(Graph *g, const FieldModel *model, const FieldGrid *grid, Value u, Value terms) {
    Value deposit = term(g, terms, TERM_DEPOSIT);
    Value potential = tabulate(g, model, potential_at, u, coldest, hottest);
    Value to_air = graph_multiply(g, term(g, terms, TERM_EXPOSURE),
                                  tabulate(g, model, surface_loss_at, u, coldest, hottest));
    Value to_plate = graph_multiply(g, term(g, terms, TERM_PLATE), u);
    Value sum = graph_affine(g, graph_add(g, to_air, to_plate), -1, 0);
    for (size_t side = 0; side < G_N_ELEMENTS(sides); side++) {
        Value drop = graph_subtract(g, graph_neighbours(g, potential, sides[side].rows, sides[side].columns),
                                    potential);
        Value contact = graph_neighbours(g, deposit, sides[side].rows, sides[side].columns);
        sum = graph_add(
            g, sum,
            graph_multiply(g, drop, graph_affine(g, contact, (float)pow(spacing_m(grid, side), -2), 0)));
    }
    return graph_multiply(g, sum, deposit);
}

Value field_residual(Graph *g, const FieldModel *model, Value temperatures, Value terms) {
    const FieldGrid spacings = field_config_shape(model->config).grid;
    const size_t frames = shape_width(graph_shape(g, temperatures)) - 2;
    Value enthalpy = tabulate(g, model, enthalpy_at, temperatures, coldest, hottest);
    Value gain = graph_subtract(g, graph_slice(g, enthalpy, 2, frames), graph_slice(g, enthalpy, 0, frames));
    Value supplied = graph_add(g, term(g, terms, TERM_SOURCE), term(g, terms, TERM_NEXT_SOURCE));
    Value flowed = heat_flow(g, model, &spacings, graph_slice(g, temperatures, 1, frames), terms);
    return graph_multiply(
        g, graph_subtract(g, graph_affine(g, graph_subtract(g, gain, supplied), 0.5f, 0), flowed),
        term(g, terms, TERM_COUNTED));
}

static double plate_term(const FieldModel *model, const FieldGrid *grid, double transfer_w_m2k) {
    return transfer_w_m2k / spacing_m(grid, 0) * field_range_k(model->config) *
           field_source_scale(model->config);
}

/* Under the arc and in the pool, temperatures differ too much across the wall for an equation in its plane.
 */
static bool is_calm(const FieldModel *model, const FieldSequence *sequence, size_t at) {
    const double least_heated = 0.002;
    return sequence->deposit[at] > 0 && sequence->temperature_k[at] < model->material.solidus_k &&
           sequence->source_w_m3[at] * field_source_scale(model->config) < least_heated;
}

void field_physics_terms(const FieldModel *model, const FieldSequence *sequence, size_t frame, size_t node,
                         float *terms, size_t stride) {
    const FieldGrid *grid = &sequence->grid;
    const size_t nodes = field_grid_nodes(grid);
    const size_t at = frame * nodes + node;
    const size_t row = node / grid->columns;
    double exposure = 2 / (sequence->wall_width_mm * M_PER_MM);
    bool counted = frame > 0 && frame + 1 < sequence->frames && is_calm(model, sequence, at - nodes) &&
                   is_calm(model, sequence, at) && is_calm(model, sequence, at + nodes);
    for (size_t side = row == 0; side < G_N_ELEMENTS(sides); side++) {
        size_t next_row = row + (size_t)sides[side].rows;
        size_t next_column = node % grid->columns + (size_t)sides[side].columns;
        size_t next = frame * nodes + next_row * grid->columns + next_column;
        if (next_row < grid->rows && next_column < grid->columns && sequence->deposit[next] > 0)
            counted = counted && is_calm(model, sequence, next);
        else
            exposure += 1 / spacing_m(grid, side);
    }
    terms[TERM_DEPOSIT * stride] = sequence->deposit[at];
    terms[TERM_SOURCE * stride] = (float)(sequence->source_w_m3[at] * field_source_scale(model->config));
    terms[TERM_NEXT_SOURCE * stride] =
        counted ? (float)(sequence->source_w_m3[at + nodes] * field_source_scale(model->config)) : 0;
    terms[TERM_EXPOSURE * stride] = (float)exposure;
    terms[TERM_PLATE * stride] =
        row == 0 ? (float)plate_term(model, grid, model->config->plate_transfer_w_m2k) : 0;
    terms[TERM_COUNTED * stride] = counted;
}

/* A graph of one frame's terms and a few channels of state, with room for both. */
typedef struct {
    Graph *graph;
    Value state_input;
    Value terms_input;
    Runtime *runtime;
    float *state;
    float *terms;
} Sheet;

static Sheet sheet_new(const FieldGrid *grid, size_t channels) {
    Graph *g = graph_new();
    Value state = graph_input(g, "state", SHAPE(grid->rows, grid->columns, channels));
    Value terms = graph_input(g, "terms", SHAPE(grid->rows, grid->columns, TERM_COUNT));
    return (Sheet){g,
                   state,
                   terms,
                   nullptr,
                   g_new0(float, channels *field_grid_nodes(grid)),
                   g_new0(float, TERM_COUNT *field_grid_nodes(grid))};
}

static void sheet_plan(Sheet *sheet, Value output) {
    sheet->runtime = runtime_new(&(Network){sheet->graph, nullptr, kernels_chosen(), output}, NO_VALUE, 1);
}

static void sheet_set_terms(Sheet *sheet, const FieldModel *model, const FieldSequence *sequence,
                            size_t frame) {
    for (size_t node = 0; node < field_grid_nodes(&sequence->grid); node++)
        field_physics_terms(model, sequence, frame, node, sheet->terms + node * TERM_COUNT, 1);
}

static const float *sheet_run(Sheet *sheet) {
    return runtime_run(sheet->runtime, (const float *[]){sheet->state, sheet->terms}, 1);
}

static void sheet_clear(Sheet *sheet) {
    runtime_free(sheet->runtime);
    graph_free(sheet->graph);
    g_free(sheet->state);
    g_free(sheet->terms);
}

static float scaled(const FieldModel *model, const FieldSequence *sequence, size_t at) {
    return (float)((sequence->temperature_k[at] - sequence->ambient_k) / field_range_k(model->config));
}

typedef struct {
    double squares;
    double counted;
    double products; /* on the bottom row: of the residual and its change with hc */
    double change_squares;
} Sums;

static void add_residuals(Sums *sums, Sheet *sheet, const FieldModel *model, const FieldSequence *sequence,
                          size_t frame) {
    const size_t nodes = field_grid_nodes(&sequence->grid);
    for (size_t i = 0; i < 3 * nodes; i++)
        sheet->state[i] = scaled(model, sequence, (frame - 1 + i % 3) * nodes + i / 3);
    sheet_set_terms(sheet, model, sequence, frame);
    const float *residuals = sheet_run(sheet);
    for (size_t node = 0; node < nodes; node++) {
        double counted = sheet->terms[node * TERM_COUNT + TERM_COUNTED];
        double change = node < sequence->grid.columns
                            ? counted * sheet->state[3 * node + 1] * plate_term(model, &sequence->grid, 1)
                            : 0;
        sums->squares += residuals[node] * residuals[node];
        sums->counted += counted;
        sums->products += residuals[node] * change;
        sums->change_squares += change * change;
    }
}

static bool sheet_fits(const Sheet *sheet, const FieldGrid *grid) {
    return sheet->graph && shape_equal(graph_shape(sheet->graph, sheet->terms_input),
                                       SHAPE(grid->rows, grid->columns, TERM_COUNT));
}

PhysicsFit field_physics_fit(const FieldModel *model, const GPtrArray *sequences) {
    Sums sums = {};
    Sheet sheet = {}; /* kept from layer to layer, since its tables cost more than a layer's few frames */
    for (size_t i = 0; i < sequences->len; i++) {
        const FieldSequence *sequence = sequences->pdata[i];
        if (!sheet_fits(&sheet, &sequence->grid)) {
            sheet_clear(&sheet);
            sheet = sheet_new(&sequence->grid, 3);
            sheet_plan(&sheet, field_residual(sheet.graph, model, sheet.state_input, sheet.terms_input));
        }
        for (size_t frame = 1; frame + 1 < sequence->frames;
             frame += 1 + sequence->frames * sequences->len / FITTED_FRAMES)
            add_residuals(&sums, &sheet, model, sequence, frame);
    }
    sheet_clear(&sheet);
    return (PhysicsFit){fmax(model->config->plate_transfer_w_m2k - sums.products / sums.change_squares, 0),
                        sqrt(sums.squares / sums.counted)};
}

enum { STATE_ENTHALPY, STATE_TEMPERATURE, STATE_CHANNELS };

typedef struct {
    FieldForecaster interface;
    const FieldModel *model;
    size_t substeps;
    Sheet sheet;
} PhysicsForecaster;

static size_t stable_substeps(const FieldModel *model, const FieldGrid *grid) {
    const double step = (hottest - coldest) / TABLE_POINTS;
    double diffusivity_m2_s = 0;
    for (size_t i = 0; i < TABLE_POINTS; i++) {
        double u = coldest + (double)i * step;
        double capacity_j_m3k =
            FIELD_HEAT_CAPACITY_J_M3K * (enthalpy_at(model, u + step) - enthalpy_at(model, u)) / step;
        diffusivity_m2_s =
            fmax(diffusivity_m2_s,
                 material_conductivity_w_mk(&model->material, kelvin_of(model, u)) / capacity_j_m3k);
    }
    double conduction = 2 * diffusivity_m2_s * model->config->interval_s *
                        (pow(spacing_m(grid, 0), -2) + pow(spacing_m(grid, 2), -2));
    return (size_t)ceil(1.05 * conduction + plate_term(model, grid, model->config->plate_transfer_w_m2k));
}

static void set_state(PhysicsForecaster *self, size_t node, double u) {
    self->sheet.state[node * STATE_CHANNELS + STATE_ENTHALPY] = (float)enthalpy_at(self->model, u);
    self->sheet.state[node * STATE_CHANNELS + STATE_TEMPERATURE] = (float)u;
}

static void forecast_by_physics(FieldForecaster *interface, const FieldSequence *sequence, size_t now,
                                size_t frames, float *temperature_k) {
    PhysicsForecaster *self = (PhysicsForecaster *)interface;
    const size_t nodes = field_grid_nodes(&sequence->grid);
    for (size_t node = 0; node < nodes; node++)
        set_state(self, node, scaled(self->model, sequence, now * nodes + node));
    for (size_t step = 0; step < frames; step++) {
        if (step == 0 || now + step + 1 < sequence->frames)
            sheet_set_terms(&self->sheet, self->model, sequence, MIN(now + step + 1, sequence->frames - 1));
        for (size_t i = 0; i < self->substeps; i++)
            memcpy(self->sheet.state, sheet_run(&self->sheet), STATE_CHANNELS * nodes * sizeof(float));
        for (size_t node = 0; node < nodes; node++)
            temperature_k[step * nodes + node] =
                (float)(sequence->ambient_k + self->sheet.state[node * STATE_CHANNELS + STATE_TEMPERATURE] *
                                                  field_range_k(self->model->config));
    }
}

static void free_physics_forecaster(FieldForecaster *interface) {
    sheet_clear(&((PhysicsForecaster *)interface)->sheet);
    g_free(interface);
}

FieldForecaster *field_physics_forecaster(const FieldModel *model, const FieldSequence *shape) {
    PhysicsForecaster *self = g_new(PhysicsForecaster, 1);
    *self = (PhysicsForecaster){{forecast_by_physics, free_physics_forecaster},
                                model,
                                stable_substeps(model, &shape->grid),
                                sheet_new(&shape->grid, STATE_CHANNELS)};
    Graph *g = self->sheet.graph;
    Value flowed =
        heat_flow(g, model, &shape->grid, graph_slice(g, self->sheet.state_input, STATE_TEMPERATURE, 1),
                  self->sheet.terms_input);
    Value gain = graph_add(g, flowed, term(g, self->sheet.terms_input, TERM_SOURCE));
    Value enthalpy = graph_add(g, graph_slice(g, self->sheet.state_input, STATE_ENTHALPY, 1),
                               graph_affine(g, gain, 1 / (float)self->substeps, 0));
    Value u = tabulate(g, model, temperature_at, enthalpy, enthalpy_at(model, coldest),
                       enthalpy_at(model, hottest));
    sheet_plan(&self->sheet, graph_concat(g, enthalpy, u));
    return &self->interface;
}
