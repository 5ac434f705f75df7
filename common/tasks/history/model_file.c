#include "common/tasks/history/model_file.h"

#include "common/base/files.h"

#include <math.h>

enum { MANIFEST_VERSION = 1, TEST_TIMES = 32 };

/* The test's scan follows from the manifest, so this checks the sources as well as the network. */
static const Tensor *add_test_forecasts(const HistoryModel *model, Tensors *vectors) {
    const HistoryConfig *config = model->config;
    const Scan scan = history_central_scan(model);
    double times_ms[TEST_TIMES];
    for (size_t i = 0; i < TEST_TIMES; i++)
        times_ms[i] = config->last_ms * (double)i / (TEST_TIMES - 1);
    g_autofree float *forecast_k = history_predict(model, &scan, times_ms, TEST_TIMES);
    Tensor *forecasts = tensors_add(vectors, "forecasts", SHAPE(TEST_TIMES, config->points));
    for (size_t i = 0; i < shape_count(forecasts->shape); i++)
        forecasts->data[i] = forecast_k[i] / (float)model->steps.melting_k;
    return forecasts;
}

GBytes *history_model_encode(const HistoryModel *model, GError **error) {
    g_autoptr(Tensors) vectors = tensors_new();
    add_test_forecasts(model, vectors);
    if (!tensors_check_finite(vectors, error))
        return FAIL_NULL_WITHIN(error, "the model gives no usable forecast: ");
    g_autoptr(json_t) manifest =
        json_pack("{si ss so sO}", "version", MANIFEST_VERSION, "task", HISTORY_TASK, "settings",
                  settings_to_json(history_settings, model->config), "lineage", model->lineage);
    return bundle_encode(&(Bundle){.manifest = manifest, .weights = model->weights, .test_vectors = vectors});
}

bool history_model_write_file(const HistoryModel *model, const char *path, GError **error) {
    g_autoptr(GBytes) file = history_model_encode(model, error);
    return file && file_write(path, file, FILE_SHARED, error);
}

HistoryConfig *history_manifest_config(const json_t *manifest, GError **error) {
    g_autoptr(HistoryConfig) config = history_config_new();
    return manifest_read_settings(manifest, HISTORY_TASK, MANIFEST_VERSION, history_settings, config, error)
               ? g_steal_pointer(&config)
               : nullptr;
}

HistoryModel *history_model_from_bundle(const Bundle *bundle, GError **error) {
    g_autoptr(HistoryConfig) config = history_manifest_config(bundle->manifest, error);
    g_autoptr(HistoryModel) model = config ? history_model_new(config, bundle->weights, error) : nullptr;
    g_autoptr(Tensors) results = tensors_new();
    if (!model || !bundle_check_outputs(bundle, "forecasts", add_test_forecasts(model, results), error))
        return nullptr;
    json_object_update(model->lineage, json_object_get(bundle->manifest, "lineage"));
    model->hash = bundle->hash;
    return g_steal_pointer(&model);
}

HistoryModel *history_model_read_file(const char *path, GError **error) {
    g_autoptr(Bundle) bundle = bundle_read_file(path, error);
    if (!bundle)
        return nullptr;
    HistoryModel *model = history_model_from_bundle(bundle, error);
    return model ? model : FAIL_NULL_WITHIN(error, "%s: ", path);
}

bool history_model_check_bundle(const Bundle *bundle, GError **error) {
    g_autoptr(HistoryModel) model = history_model_from_bundle(bundle, error);
    return model != nullptr;
}
