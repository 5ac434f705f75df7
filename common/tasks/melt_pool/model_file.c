#include "common/tasks/melt_pool/model_file.h"

#include "common/base/files.h"
#include "common/tasks/melt_pool/predictor.h"

#include <math.h>

enum { MANIFEST_VERSION = 1, TEST_VERDICTS = 32 };

json_t *model_manifest(const Model *model) {
    return json_pack("{si ss so so sO}", "version", MANIFEST_VERSION, "task", MELT_POOL_TASK, "settings",
                     settings_to_json(config_settings, model->config), "scaling",
                     scaling_to_json(model->config, &model->scaling), "lineage", model->lineage);
}

Model *model_from_manifest(const json_t *manifest, GError **error) {
    const char *task = json_get_text(manifest, "task");
    if (g_strcmp0(task, MELT_POOL_TASK) != 0)
        return FAIL_NULL(error, ERROR_INVALID, "a model for the task \"%s\", not " MELT_POOL_TASK,
                         task ? task : "");
    if (json_get_integer(manifest, "version") != MANIFEST_VERSION)
        return FAIL_NULL(error, ERROR_INVALID, "the manifest is not of version %d, which this release reads",
                         MANIFEST_VERSION);
    g_autoptr(Config) config = config_new();
    Scaling scaling = {0};
    if (!settings_read_json(config_settings, json_object_get(manifest, "settings"), config, error) ||
        !config_check(config, error) ||
        !scaling_from_json(config, json_object_get(manifest, "scaling"), &scaling, error))
        return FAIL_NULL_WITHIN(error, "manifest: ");
    Model *model = model_new(config, &scaling);
    json_object_update(model->lineage, json_object_get(manifest, "lineage"));
    return model;
}

static Shape test_frames_shape(const Config *config) {
    return SHAPE(config->window_frames - 1 + TEST_VERDICTS, schema_feature_count(&config->schema));
}

/* Raw frames that wander through the range of the training data. */
static void make_test_frames(const Model *model, Tensor *frames) {
    Random random = random_seeded(0);
    Inputs inputs = config_inputs(model->config);
    for (size_t i = 0; i < inputs.count; i++) {
        double walk = 0;
        for (size_t frame = 0; frame < frames->shape.sizes[0]; frame++) {
            walk = 0.95 * walk + 0.3 * random_normal(&random);
            frames->data[frame * frames->shape.sizes[1] + inputs.features[i]] =
                (float)(model->scaling.mean[i] + walk * model->scaling.deviation[i]);
        }
    }
}

/* The whole way from raw frames, so that the vectors test the features as well as the network. */
static const Tensor *add_test_outputs(const Model *model, const Tensor *frames, Tensors *vectors) {
    const Config *config = model->config;
    const size_t classes = schema_class_count(&config->schema);
    Tensor *outputs = tensors_add(vectors, "probabilities", SHAPE(TEST_VERDICTS, classes));
    g_autoptr(Predictor) predictor = predictor_new(model, &config->alarm);
    float signals[SIGNAL_COUNT];
    for (size_t i = 0; i < SIGNAL_COUNT; i++)
        signals[i] = NAN;
    for (size_t i = 0; i < frames->shape.sizes[0]; i++) {
        Frame frame = {(int64_t)i * schema_period_us(&config->schema),
                       frames->data + i * frames->shape.sizes[1], signals};
        const Verdict *verdict = predictor_push(predictor, &frame);
        if (i + 1 >= config->window_frames)
            memcpy(outputs->data + (i + 1 - config->window_frames) * classes, verdict->probabilities,
                   classes * sizeof(float));
    }
    return outputs;
}

GBytes *model_encode(const Model *model, GError **error) {
    /* The vectors come from the model as a reader will see it. */
    g_autoptr(json_t) manifest = model_manifest(model);
    g_autoptr(Model) reread = model_from_manifest(manifest, error);
    if (!reread || !model_set_weights(reread, model->weights, error))
        return NULL;
    g_autoptr(Tensors) vectors = tensors_new();
    Tensor *frames = tensors_add(vectors, "frames", test_frames_shape(model->config));
    make_test_frames(reread, frames);
    add_test_outputs(reread, frames, vectors);
    if (!tensors_check_finite(vectors, error))
        return FAIL_NULL_WITHIN(error, "the model gives no usable verdict: ");
    return bundle_encode(&(Bundle){.manifest = manifest, .weights = model->weights, .test_vectors = vectors});
}

bool model_write_file(const Model *model, const char *path, GError **error) {
    g_autoptr(GBytes) file = model_encode(model, error);
    return file && file_write(path, file, FILE_SHARED, error);
}

Model *model_from_bundle(const Bundle *bundle, GError **error) {
    g_autoptr(Model) model = model_from_manifest(bundle->manifest, error);
    if (!model || !model_set_weights(model, bundle->weights, error))
        return NULL;
    const Tensor *frames = tensors_find(bundle->test_vectors, "frames");
    if (!frames || !shape_equal(frames->shape, test_frames_shape(model->config)))
        return FAIL_NULL(error, ERROR_INVALID, "the test frames are missing, or of the wrong shape");
    g_autoptr(Tensors) results = tensors_new();
    if (!bundle_check_outputs(bundle, "probabilities", add_test_outputs(model, frames, results), error))
        return NULL;
    model->hash = bundle->hash;
    return g_steal_pointer(&model);
}

Model *model_decode(GBytes *file, GError **error) {
    g_autoptr(Bundle) bundle = bundle_decode(file, NULL, error);
    return bundle ? model_from_bundle(bundle, error) : NULL;
}

Model *model_read_file(const char *path, GError **error) {
    g_autoptr(GBytes) file = file_read(path, BUNDLE_MOST_BYTES, error);
    if (!file)
        return NULL;
    Model *model = model_decode(file, error);
    return model ? model : FAIL_NULL_WITHIN(error, "%s: ", path);
}

bool model_check_bundle(const Bundle *bundle, GError **error) {
    g_autoptr(Model) model = model_from_bundle(bundle, error);
    return model != NULL;
}
