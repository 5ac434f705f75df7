#include "common/tasks/field/model_file.h"

#include "common/base/files.h"
#include "common/tasks/field/forecast.h"

#include <math.h>

enum { MANIFEST_VERSION = 1, TEST_ROWS = 10, TEST_COLUMNS = 14, TEST_NODES = TEST_ROWS * TEST_COLUMNS };
enum { TEMPERATURE, DEPOSIT, SOURCE, KINDS };

static Shape test_window_shape(const FieldConfig *config) {
    return SHAPE(KINDS, config->known_frames + config->horizon_frames, TEST_ROWS, TEST_COLUMNS);
}

/* A hot spot that travels along a growing bead. */
static const Tensor *add_test_window(const FieldConfig *config, Tensors *vectors) {
    Tensor *window = tensors_add(vectors, "window", test_window_shape(config));
    const size_t count = shape_count(window->shape) / KINDS;
    for (size_t i = 0; i < count; i++) {
        int ahead = (int)(i % TEST_COLUMNS) - (int)(i / TEST_NODES) - 1;
        int above = (int)(i % TEST_NODES / TEST_COLUMNS) - (TEST_ROWS - 3);
        bool metal = above <= (ahead <= 1 ? 0 : -2);
        double spot = metal * exp(-(ahead * ahead + above * above) / 8.0);
        window->data[TEMPERATURE * count + i] =
            (float)(FIELD_ROOM_K + (0.1 * metal + 0.8 * spot) * field_range_k(config));
        window->data[DEPOSIT * count + i] = metal;
        window->data[SOURCE * count + i] = (float)(0.3 * spot * spot / field_source_scale(config));
    }
    return window;
}

/* As shares of the range, which is what the bundle's tolerance suits. */
static const Tensor *add_test_forecasts(const FieldModel *model, const Tensor *window, Tensors *vectors) {
    const FieldConfig *config = model->config;
    const size_t count = shape_count(window->shape) / KINDS;
    FieldSequence sequence = {.grid = {TEST_ROWS, TEST_COLUMNS},
                              .ambient_k = FIELD_ROOM_K,
                              .frames = count / TEST_NODES,
                              .temperature_k = window->data + TEMPERATURE * count,
                              .deposit = window->data + DEPOSIT * count,
                              .source_w_m3 = window->data + SOURCE * count};
    Tensor *forecasts =
        tensors_add(vectors, "forecasts", SHAPE(config->horizon_frames, TEST_ROWS, TEST_COLUMNS));
    g_autoptr(FieldForecaster) forecaster = field_network_forecaster(model, &sequence);
    forecaster->forecast(forecaster, &sequence, config->known_frames - 1, config->horizon_frames,
                         forecasts->data);
    for (size_t i = 0; i < shape_count(forecasts->shape); i++)
        forecasts->data[i] /= (float)field_range_k(config);
    return forecasts;
}

GBytes *field_model_encode(const FieldModel *model, GError **error) {
    g_autoptr(Tensors) vectors = tensors_new();
    add_test_forecasts(model, add_test_window(model->config, vectors), vectors);
    if (!tensors_check_finite(vectors, error))
        return FAIL_NULL_WITHIN(error, "the model gives no usable forecast: ");
    g_autoptr(json_t) manifest =
        json_pack("{si ss so sO}", "version", MANIFEST_VERSION, "task", FIELD_TASK, "settings",
                  settings_to_json(field_settings, model->config), "lineage", model->lineage);
    return bundle_encode(&(Bundle){.manifest = manifest, .weights = model->weights, .test_vectors = vectors});
}

bool field_model_write_file(const FieldModel *model, const char *path, GError **error) {
    g_autoptr(GBytes) file = field_model_encode(model, error);
    return file && file_write(path, file, FILE_SHARED, error);
}

FieldConfig *field_manifest_config(const json_t *manifest, GError **error) {
    g_autoptr(FieldConfig) config = field_config_new();
    return manifest_read_settings(manifest, FIELD_TASK, MANIFEST_VERSION, field_settings, config, error)
               ? g_steal_pointer(&config)
               : nullptr;
}

FieldModel *field_model_from_bundle(const Bundle *bundle, GError **error) {
    g_autoptr(FieldConfig) config = field_manifest_config(bundle->manifest, error);
    g_autoptr(FieldModel) model = config ? field_model_new(config, bundle->weights, error) : nullptr;
    const Tensor *window =
        model ? bundle_test_vector(bundle, "window", test_window_shape(config), error) : nullptr;
    g_autoptr(Tensors) results = tensors_new();
    if (!window ||
        !bundle_check_outputs(bundle, "forecasts", add_test_forecasts(model, window, results), error))
        return nullptr;
    json_object_update(model->lineage, json_object_get(bundle->manifest, "lineage"));
    model->hash = bundle->hash;
    return g_steal_pointer(&model);
}

FieldModel *field_model_read_file(const char *path, GError **error) {
    g_autoptr(Bundle) bundle = bundle_read_file(path, error);
    if (!bundle)
        return nullptr;
    FieldModel *model = field_model_from_bundle(bundle, error);
    return model ? model : FAIL_NULL_WITHIN(error, "%s: ", path);
}

bool field_model_check_bundle(const Bundle *bundle, GError **error) {
    g_autoptr(FieldModel) model = field_model_from_bundle(bundle, error);
    return model != nullptr;
}
