#include "cloud/learn/field_crops.h"

#include "common/tasks/field/physics.h"
#include "common/tasks/field/score.h"

#include <math.h>

/* Heat crosses a cut that the network cannot see behind, so nodes this near to one are not scored. */
enum { MARGIN = 3 };
enum { INPUT_TRUTH, INPUT_SCORED, INPUT_TERMS }; /* after the network's own */

/* Where true frames leave a larger residual than this, the PDE loss would pull forecasts away from them, and
 * is turned down in proportion. */
static const double trusted_residual = 0.003;

/* The rest teach the model to roll on from its own forecasts. */
static const double observed_share = 0.7;

static const double near_torch_share = 0.85;

/* Errors beyond a tenth of the range, such as spatter, weigh linearly and not by their square. */
static const float loss_scale = 10;

FieldPhase field_window_phase(const FieldConfig *config, FieldWindow window) {
    size_t on = 0;
    for (size_t step = 0; step <= config->horizon_frames; step++)
        on += field_arc_is_on(window.sequence, window.now + step);
    return on > config->horizon_frames ? PHASE_STEADY : on > 0 ? PHASE_SWITCHING : PHASE_COOLING;
}

static bool has_pde_loss(const FieldConfig *config) {
    return field_knows_physics(config) && config->pde_weight > 0;
}

static Value weighted_loss(Graph *g, Value deviation, double weight) {
    Value large = graph_affine(g, deviation, loss_scale, 0);
    return graph_affine(g, graph_smooth_l1(g, large, graph_affine(g, large, 0, 0)), (float)weight, 0);
}

static Value add_loss(const FieldCrops *crops) {
    Graph *g = crops->graph;
    const FieldConfig *config = crops->model->config;
    const size_t horizon = config->horizon_frames;
    const Value forecasts = crops->network.forecasts;
    Value truth = graph_input(g, "truth", graph_shape(g, forecasts));
    Value scored = graph_input(g, "scored", graph_shape(g, forecasts));
    Value errors = graph_multiply(g, graph_subtract(g, forecasts, truth), scored);
    if (!has_pde_loss(config))
        return weighted_loss(g, errors, 1);
    Value terms = graph_input(g, "terms", SHAPE(crops->rows, crops->columns, TERM_COUNT * (horizon - 1)));
    Value frames = graph_concat(g, crops->network.inputs[config->known_frames - 1], forecasts);
    return graph_add(g, weighted_loss(g, errors, 1 - config->pde_weight),
                     weighted_loss(g, field_residual(g, crops->model, frames, terms), config->pde_weight));
}

static float trust_in_physics(const FieldModel *model, const GPtrArray *sequences, bool filmed) {
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (size_t i = 0; i < sequences->len; i++)
        if (field_sequence_is_filmed(sequences->pdata[i]) == filmed)
            g_ptr_array_add(chosen, sequences->pdata[i]);
    return (float)fmin(1, trusted_residual / field_physics_fit(model, chosen).residual);
}

FieldCrops field_crops_new(const FieldModel *model, const GPtrArray *sequences) {
    FieldCrops crops = {model, model->config->crop_rows, model->config->crop_columns, graph_new()};
    for (size_t i = 0; i < sequences->len; i++) {
        const FieldGrid *grid = &((const FieldSequence *)sequences->pdata[i])->grid;
        crops.rows = MIN(crops.rows, grid->rows);
        crops.columns = MIN(crops.columns, grid->columns);
    }
    for (int filmed = 0; has_pde_loss(model->config) && filmed <= 1; filmed++)
        crops.trust[filmed] = trust_in_physics(model, sequences, filmed);
    crops.network = field_network(crops.graph, model->config, crops.rows, crops.columns);
    crops.loss = add_loss(&crops);
    return crops;
}

void field_crops_clear(FieldCrops *crops) {
    graph_free(crops->graph);
}

typedef struct {
    size_t bottom;
    size_t left;
    bool mirrored;
} Place;

/* The hottest node of the window's middle, or some node of the metal. */
static size_t choose_node(const FieldCrops *crops, FieldWindow window, Random *random) {
    const size_t nodes = field_grid_nodes(&window.sequence->grid);
    const size_t horizon = crops->model->config->horizon_frames;
    const size_t last = (window.now + horizon) * nodes;
    const bool hot = random_chance(
        random, field_is_cooling(crops->model->config, window.sequence, window.now) ? 0.5 : near_torch_share);
    const float *temperature_k = window.sequence->temperature_k + last;
    size_t chosen = 0;
    size_t metal = 0;
    for (size_t node = 0; node < nodes; node++)
        if (hot ? temperature_k[node] > temperature_k[chosen]
                : window.sequence->deposit[last + node] > 0 && random_below(random, ++metal) == 0)
            chosen = node;
    return chosen;
}

/* Where a stretch of `length` starts, if `inside` lies somewhere from `least` to `most` of the way along it.
 */
static size_t choose_start(size_t inside, size_t length, size_t whole, double least, double most,
                           Random *random) {
    double start = (double)inside - random_between(random, least, most) * (double)length;
    return (size_t)CLAMP(start, 0, (double)(whole - length));
}

static bool is_scored(const FieldCrops *crops, const Place *place, const FieldGrid *grid,
                      const float *deposit, size_t row, size_t column) {
    const size_t top = place->bottom + crops->rows;
    const size_t right = place->left + crops->columns;
    return (place->bottom == 0 || row >= place->bottom + MARGIN) &&
           (place->left == 0 || column >= place->left + MARGIN) &&
           (right == grid->columns || column + MARGIN < right) &&
           (top == grid->rows || row + MARGIN < top || deposit[top * grid->columns + column] == 0);
}

/* Late in a dwell the wall changes by a few kelvin, and errors as large would drown among those at the torch.
 */
static float weight_of(const FieldConfig *config, FieldWindow window) {
    const double brisk_change = 0.1;
    const double most_weight = 6;
    const FieldSequence now = field_sequence_view(window.sequence, window.now, 1);
    const FieldSequence later = field_sequence_view(window.sequence, window.now + config->horizon_frames, 1);
    const double change =
        field_max_error(config, now.temperature_k, later.temperature_k, field_grid_nodes(&now.grid));
    return (float)CLAMP(brisk_change / change, 1, most_weight);
}

void field_crops_draw(const FieldCrops *crops, FieldWindow window, Random *random, float *const *inputs,
                      size_t index) {
    const FieldConfig *config = crops->model->config;
    const FieldSequence *sequence = window.sequence;
    const FieldNetwork *network = &crops->network;
    const FieldGrid *grid = &sequence->grid;
    const size_t nodes = field_grid_nodes(grid);
    const size_t horizon = config->horizon_frames;
    const size_t centre = choose_node(crops, window, random);
    Place place = {.bottom =
                       choose_start(centre / grid->columns, crops->rows, grid->rows, 0.5, 0.92, random)};
    place.left = choose_start(centre % grid->columns, crops->columns, grid->columns, 0.25, 0.75, random);
    place.mirrored = random_chance(random, 0.5);
    float *const *labels = inputs + field_input_count(network);
    const bool filmed = field_sequence_is_filmed(sequence);
    const bool observed = random_chance(random, observed_share);
    const float weight = observed ? weight_of(config, window) : 1;
    const float per_k = (float)(1 / field_range_k(config));
    const float source_scale = (float)field_source_scale(config);
    for (size_t i = 0; i < crops->rows * crops->columns; i++) {
        size_t row = place.bottom + i / crops->columns;
        size_t column =
            place.left + (place.mirrored ? crops->columns - 1 - i % crops->columns : i % crops->columns);
        size_t node = row * grid->columns + column;
        size_t to = index * crops->rows * crops->columns + i;
        bool scored =
            is_scored(crops, &place, grid, sequence->deposit + (window.now + horizon) * nodes, row, column);
        for (size_t t = 0, from = (window.now + 1 - network->known) * nodes + node; t < network->window;
             t++, from += nodes) {
            float u = (sequence->temperature_k[from] - (float)sequence->ambient_k) * per_k;
            inputs[field_deposit_input(network, t)][to] = sequence->deposit[from];
            inputs[field_source_input(network, t)][to] = sequence->source_w_m3[from] * source_scale;
            if (t < network->known) {
                inputs[t][to] = u;
            } else {
                labels[INPUT_TRUTH][to * horizon + t - network->known] = u;
                labels[INPUT_SCORED][to * horizon + t - network->known] = scored ? weight : 0;
            }
        }
        inputs[field_filmed_input(network)][to] = filmed;
        inputs[field_observed_input(network)][to] = observed;
        for (size_t step = 0; has_pde_loss(config) && step + 1 < horizon; step++) {
            float *terms = labels[INPUT_TERMS] + to * TERM_COUNT * (horizon - 1) + step;
            field_physics_terms(crops->model, sequence, window.now + 1 + step, node, terms, horizon - 1);
            terms[TERM_COUNTED * (horizon - 1)] *= scored ? crops->trust[filmed] : 0;
        }
    }
}
