#include "common/tasks/field/forecast.h"

#include "common/runtime/runtime.h"

typedef struct {
    FieldForecaster interface;
    const FieldConfig *config;
    size_t nodes;
    Graph *graph;
    FieldNetwork network;
    Runtime *runtime;
    float *temperatures; /* scaled, for one window */
    float *sources;
    float *flags; /* a frame of zeros, then one of ones */
} NetworkForecaster;

static void rescale(const float *from, float *to, size_t count, double scale, double shift) {
    for (size_t i = 0; i < count; i++)
        to[i] = from[i] * (float)scale + (float)shift;
}

/* From the known temperatures, fills in those of the rest of the window that starts at frame `first`. */
static void run_window(NetworkForecaster *self, const FieldSequence *sequence, size_t first, bool observed) {
    const FieldNetwork *network = &self->network;
    const size_t nodes = self->nodes;
    const float *inputs[G_N_ELEMENTS(network->inputs)];
    for (size_t i = 0; i < network->known; i++)
        inputs[i] = self->temperatures + i * nodes;
    for (size_t i = 0; i < network->window; i++) {
        size_t at = MIN(first + i, sequence->frames - 1) * nodes;
        rescale(sequence->source_w_m3 + at, self->sources + i * nodes, nodes,
                field_source_scale(self->config), 0);
        inputs[field_deposit_input(network, i)] = sequence->deposit + at;
        inputs[field_source_input(network, i)] = self->sources + i * nodes;
    }
    inputs[field_filmed_input(network)] = self->flags + field_sequence_is_filmed(sequence) * nodes;
    inputs[field_observed_input(network)] = self->flags + observed * nodes;
    const float *forecasts = runtime_run(self->runtime, inputs, 1);
    const size_t horizon = self->config->horizon_frames;
    for (size_t step = 0; step < horizon; step++)
        for (size_t node = 0; node < nodes; node++)
            self->temperatures[(network->known + step) * nodes + node] = forecasts[node * horizon + step];
}

static void forecast_by_network(FieldForecaster *interface, const FieldSequence *sequence, size_t now,
                                size_t frames, float *temperature_k) {
    NetworkForecaster *self = (NetworkForecaster *)interface;
    const size_t nodes = self->nodes;
    const size_t known = self->config->known_frames;
    const size_t horizon = self->config->horizon_frames;
    const double range_k = field_range_k(self->config);
    const size_t first = now + 1 - known;
    rescale(sequence->temperature_k + first * nodes, self->temperatures, known * nodes, 1 / range_k,
            -sequence->ambient_k / range_k);
    for (size_t done = 0; done < frames; done += horizon) {
        run_window(self, sequence, first + done, done == 0);
        rescale(self->temperatures + known * nodes, temperature_k + done * nodes,
                MIN(horizon, frames - done) * nodes, range_k, sequence->ambient_k);
        memmove(self->temperatures, self->temperatures + horizon * nodes, known * nodes * sizeof(float));
    }
}

static void free_network_forecaster(FieldForecaster *interface) {
    NetworkForecaster *self = (NetworkForecaster *)interface;
    runtime_free(self->runtime);
    graph_free(self->graph);
    g_free(self->temperatures);
    g_free(self->sources);
    g_free(self->flags);
    g_free(self);
}

FieldForecaster *field_network_forecaster(const FieldModel *model, const FieldSequence *shape) {
    NetworkForecaster *self = g_new(NetworkForecaster, 1);
    *self = (NetworkForecaster){{forecast_by_network, free_network_forecaster},
                                model->config,
                                field_grid_nodes(&shape->grid),
                                graph_new()};
    self->network = field_network(self->graph, model->config, shape->grid.rows, shape->grid.columns);
    self->runtime = runtime_new(
        &(Network){self->graph, model->weights, kernels_chosen(), self->network.forecasts}, NO_VALUE, 1);
    self->temperatures = g_new0(float, self->network.window * self->nodes);
    self->sources = g_new0(float, self->network.window * self->nodes);
    self->flags = g_new0(float, 2 * self->nodes);
    for (size_t node = 0; node < self->nodes; node++)
        self->flags[self->nodes + node] = 1;
    return &self->interface;
}

static void forecast_no_change([[maybe_unused]] FieldForecaster *self, const FieldSequence *sequence,
                               size_t now, size_t frames, float *temperature_k) {
    const size_t nodes = field_grid_nodes(&sequence->grid);
    for (size_t step = 0; step < frames; step++)
        memcpy(temperature_k + step * nodes, sequence->temperature_k + now * nodes, nodes * sizeof(float));
}

static void free_plain_forecaster(FieldForecaster *self) {
    g_free(self);
}

FieldForecaster *field_still_forecaster([[maybe_unused]] const FieldModel *model,
                                        [[maybe_unused]] const FieldSequence *shape) {
    return g_memdup2(&(FieldForecaster){forecast_no_change, free_plain_forecaster}, sizeof(FieldForecaster));
}
