#include "common/tasks/history/model.h"

#include "common/runtime/runtime.h"

#include <math.h>

enum { MOST_AT_ONCE = 128 };

Value history_model_build(const HistoryModel *model, Graph *g) {
    const HistoryConfig *config = model->config;
    Value sources = graph_input(g, "sources", SHAPE(config->layers, config->points));
    Value u = apidl(g, sources, model->steps.steps, (float)config->relaxation);
    return graph_lookup(g, u, 0, APIDL_TABLE_END, model->steps.temperature_k, APIDL_TABLE_SIZE);
}

HistoryModel *history_model_new(const HistoryConfig *config, const Tensors *weights, GError **error) {
    g_autoptr(HistoryModel) model = g_new0(HistoryModel, 1);
    model->config = history_config_copy(config);
    model->graph = graph_new();
    model->lineage = json_object();
    if (!heat_steps_init(&model->steps, config, error))
        return nullptr;
    model->temperature_k = history_model_build(model, model->graph);
    model->weights = weights ? tensors_copy(weights) : apidl_initial_weights(model->graph, 0, &(Random){});
    return graph_check_weights(model->graph, model->weights, error) ? g_steal_pointer(&model) : nullptr;
}

void history_model_free(HistoryModel *model) {
    if (!model)
        return;
    history_config_free(model->config);
    graph_free(model->graph);
    tensors_free(model->weights);
    json_decref(model->lineage);
    g_free(model);
}

static double middle(Interval range) {
    return (range.least + range.most) / 2;
}

Scan history_central_scan(const HistoryModel *model) {
    const HistoryConfig *config = model->config;
    Scan scan = {middle(config->power_w), middle(config->speed_m_s), middle(config->spot_um),
                 config->length_mm, config->points};
    scan_spread_points(&scan);
    return scan;
}

float *history_predict(const HistoryModel *model, const Scan *scan, const double *times_ms, size_t count) {
    const size_t width = model->config->layers * scan->points;
    const Network network = {model->graph, model->weights, kernels_chosen(), model->temperature_k};
    g_autoptr(Runtime) runtime = runtime_new(&network, NO_VALUE, MOST_AT_ONCE);
    g_autofree float *sources = g_new(float, MOST_AT_ONCE *width);
    float *temperatures_k = g_new(float, count * scan->points);
    for (size_t first = 0; first < count; first += MOST_AT_ONCE) {
        size_t samples = MIN(MOST_AT_ONCE, count - first);
        for (size_t i = 0; i < samples; i++)
            heat_steps_sources(&model->steps, scan, times_ms[first + i], sources + i * width);
        memcpy(temperatures_k + first * scan->points,
               runtime_run(runtime, (const float *[]){sources}, samples),
               samples * scan->points * sizeof(float));
    }
    return temperatures_k;
}

Track *history_forecast(const HistoryModel *model, const Track *track, GError **error) {
    const HistoryConfig *config = model->config;
    g_autoptr(Track) forecast = track_new(track->name, &track->scan);
    g_array_append_vals(forecast->times_ms, track_times_ms(track), track_samples(track));
    const long usual =
        lround(fmin((config->last_ms - config->first_ms) / config->interval_ms, TRACK_MOST_SAMPLES));
    for (long i = 0; track_samples(track) == 0 && i <= usual; i++)
        g_array_append_vals(
            forecast->times_ms,
            &(double){round(1e6 * (config->first_ms + (double)i * config->interval_ms)) / 1e6 + 0}, 1);
    g_autofree float *forecast_k = history_predict_track(model, forecast);
    g_array_append_vals(forecast->temperatures_k, forecast_k, track_samples(forecast) * config->points);
    for (size_t i = 0; i < forecast->temperatures_k->len; i++)
        if (isnan(forecast_k[i]) || !track_temperature_is_possible(forecast_k[i]))
            return FAIL_NULL(error, ERROR_INVALID,
                             "track %s: the model gives no possible temperature at %g ms", track->name,
                             track_times_ms(forecast)[i / config->points]);
    return g_steal_pointer(&forecast);
}

static void note_outside(GString *notes, const char *name, double value, Interval range, const char *unit) {
    const double slack = 0.01;
    if (value < range.least * (1 - slack) || value > range.most * (1 + slack))
        g_string_append_printf(notes, "%s%s %.4g %s (trained on %.4g to %.4g)", notes->len ? ", " : "", name,
                               value, unit, range.least, range.most);
}

char *history_outside_range(const HistoryModel *model, const Track *track) {
    const Scan *scan = &track->scan;
    const double last_ms = track_samples(track) ? track_times_ms(track)[track_samples(track) - 1] : 0;
    const HistoryConfig *config = model->config;
    g_autoptr(GString) notes = g_string_new(nullptr);
    note_outside(notes, "power", scan->power_w, config->power_w, "W");
    note_outside(notes, "speed", scan->speed_m_s, config->speed_m_s, "m/s");
    note_outside(notes, "spot size", scan->spot_um, config->spot_um, "µm");
    note_outside(notes, "length", scan->length_mm, (Interval){config->length_mm, config->length_mm}, "mm");
    note_outside(notes, "time", MAX(0, last_ms), (Interval){0, config->last_ms}, "ms");
    return notes->len ? g_strconcat("outside the trained range: ", notes->str, nullptr) : nullptr;
}
