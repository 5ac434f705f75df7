#include "common/tasks/field/watcher.h"

#include "common/tasks/field/cooling.h"
#include "common/tasks/field/score.h"

#include <math.h>

static const double estimate_every_s = 2;

struct FieldWatcher {
    const FieldConfig *config;
    const TorchPath *path;
    size_t nodes;
    FieldSequence *window;
    size_t in_a_row;
    FieldForecaster *forecaster;
    float *forecast_k; /* each frame up to the horizon */
    float *pending_k;  /* a ring of the forecasts for the horizon that have yet to be scored */

    FieldCooling *cooling;
    double interlayer_k;
    double estimated_s; /* when `cool_s` was; NaN if it no longer holds */
    double cool_s;
};

FieldWatcher *field_watcher_new(const FieldModel *model, const FieldSequence *shape, const TorchPath *path,
                                double interlayer_c, GError **error) {
    const FieldConfig *config = model->config;
    if (!(interlayer_c + ZERO_CELSIUS_K > shape->ambient_k))
        return FAIL_NULL(error, ERROR_INVALID,
                         "the wall never cools to %g °C, since the ambient temperature is %g °C",
                         interlayer_c, shape->ambient_k - ZERO_CELSIUS_K);
    FieldSequence sized = *shape;
    sized.frames = config->known_frames + config->horizon_frames;
    FieldSequence *window =
        field_config_check_fit(config, shape, error) ? field_sequence_new(&sized, error) : nullptr;
    if (!window)
        return nullptr;
    const size_t nodes = field_grid_nodes(&shape->grid);
    FieldWatcher *watcher = g_new(FieldWatcher, 1);
    *watcher = (FieldWatcher){
        .config = config,
        .path = path,
        .nodes = nodes,
        .window = window,
        .forecaster = field_network_forecaster(model, shape),
        .forecast_k = g_new0(float, config->horizon_frames *nodes),
        .pending_k = g_new0(float, config->horizon_frames *nodes),
        .cooling = field_cooling_new(model, shape),
        .interlayer_k = interlayer_c + ZERO_CELSIUS_K,
        .estimated_s = NAN,
    };
    return watcher;
}

void field_watcher_free(FieldWatcher *watcher) {
    if (!watcher)
        return;
    field_sequence_free(watcher->window);
    field_forecaster_free(watcher->forecaster);
    field_cooling_free(watcher->cooling);
    g_free(watcher->forecast_k);
    g_free(watcher->pending_k);
    g_free(watcher);
}

FieldSequence field_watcher_frame(const FieldWatcher *watcher) {
    return field_sequence_view(watcher->window, watcher->config->known_frames - 1, 1);
}

const float *field_watcher_forecast_k(const FieldWatcher *watcher) {
    return watcher->forecast_k + (watcher->config->horizon_frames - 1) * watcher->nodes;
}

static void slide(FieldWatcher *watcher, double time_s, const float *temperature_k) {
    FieldSequence *window = watcher->window;
    const size_t nodes = watcher->nodes;
    const size_t known = watcher->config->known_frames;
    if (fabs(time_s - field_sequence_time_s(window, known)) > window->interval_s / 2)
        watcher->in_a_row = 0;
    window->start_s = time_s - (double)(known - 1) * window->interval_s;
    memmove(window->temperature_k, window->temperature_k + nodes, (known - 1) * nodes * sizeof(float));
    memmove(window->deposit, window->deposit + nodes, (window->frames - 1) * nodes * sizeof(float));
    memmove(window->source_w_m3, window->source_w_m3 + nodes, (window->frames - 1) * nodes * sizeof(float));
    size_t drawn = watcher->in_a_row++ ? window->frames - 1 : 0;
    FieldSequence undrawn = field_sequence_view(window, drawn, window->frames - drawn);
    torch_path_draw_sequence(watcher->path, &undrawn);

    FieldSequence now = field_watcher_frame(watcher);
    memcpy(now.temperature_k, temperature_k, nodes * sizeof(float));
    field_blank_air(now.temperature_k, now.deposit, nodes, now.ambient_k);
}

FieldOutlook field_watcher_push(FieldWatcher *watcher, double time_s, const float *temperature_k,
                                bool guessed) {
    const FieldConfig *config = watcher->config;
    const size_t nodes = watcher->nodes;
    FieldOutlook outlook = {NAN, NAN, NAN, NAN, NAN, NAN};
    slide(watcher, time_s, temperature_k);
    if (watcher->in_a_row < config->known_frames)
        return outlook;

    const FieldSequence now = field_watcher_frame(watcher);
    const float *ahead_k = field_watcher_forecast_k(watcher);
    float *due_k = watcher->pending_k + watcher->in_a_row % config->horizon_frames * nodes;
    if (!guessed && watcher->in_a_row >= config->known_frames + config->horizon_frames)
        outlook.error = field_max_error(config, due_k, now.temperature_k, nodes);
    watcher->forecaster->forecast(watcher->forecaster, watcher->window, config->known_frames - 1,
                                  config->horizon_frames, watcher->forecast_k);
    memcpy(due_k, ahead_k, nodes * sizeof(float));
    outlook.failed = isinf(field_max_error(config, ahead_k, now.temperature_k, nodes));
    if (outlook.failed)
        return outlook;

    size_t peak = field_hottest_node(ahead_k, nodes);
    /* From the first forecast and not from the frame, whose hottest node is the one with the most noise. */
    size_t hottest = field_hottest_node(watcher->forecast_k, nodes);
    outlook.peak_c = ahead_k[peak] - ZERO_CELSIUS_K;
    outlook.peak_x_mm = field_grid_x_mm(&now.grid, peak % now.grid.columns);
    outlook.peak_z_mm = field_grid_z_mm(&now.grid, peak / now.grid.columns);
    outlook.cooling_k_s = (watcher->forecast_k[hottest] - ahead_k[hottest]) /
                          ((double)(config->horizon_frames - 1) * now.interval_s);
    return outlook;
}

double field_watcher_interlayer_s(FieldWatcher *watcher) {
    const FieldSequence now = field_watcher_frame(watcher);
    if (field_arc_is_on(&now, 0)) {
        watcher->estimated_s = NAN;
        return NAN;
    }
    if (now.temperature_k[field_hottest_node(now.temperature_k, watcher->nodes)] <= watcher->interlayer_k)
        return 0;
    if (!(fabs(now.start_s - watcher->estimated_s) < estimate_every_s)) {
        watcher->estimated_s = now.start_s;
        watcher->cool_s = now.start_s + field_cooling_time_s(watcher->cooling, now.temperature_k, now.deposit,
                                                             watcher->interlayer_k);
    }
    /* Only a frame can say that the wall is ready. */
    return fmax(watcher->cool_s - now.start_s, now.interval_s);
}

static void append_number(GString *line, double value, int places) {
    g_string_append_printf(line, isnan(value) ? "," : ",%.*f", places, value);
}

void field_outlook_append(GString *line, const FieldOutlook *outlook) {
    append_number(line, outlook->peak_c, 1);
    append_number(line, outlook->peak_x_mm, 2);
    append_number(line, outlook->peak_z_mm, 2);
    append_number(line, outlook->cooling_k_s, 1);
    append_number(line, outlook->interlayer_s, 2);
    append_number(line, outlook->error, 4);
}
