#include "common/tasks/melt_pool/model_file.h"

#include "common/base/files.h"
#include "common/tasks/melt_pool/gauge.h"
#include "common/tasks/melt_pool/predictor.h"
#include "common/tasks/melt_pool/saddle_file.h"
#include "common/tasks/vision/segmenter_file.h"

#include <math.h>

enum { MANIFEST_VERSION = 1, TEST_VERDICTS = 32 };

static json_t *model_manifest(const Model *model) {
    const Saddle *saddle = model->config->xray_estimator;
    const Segmenter *segmenter = model->config->segmenter;
    return json_pack("{si ss so so sO so* so*}", "version", MANIFEST_VERSION, "task", MELT_POOL_TASK,
                     "settings", settings_to_json(config_settings, model->config), "scaling",
                     scaling_to_json(model->config, &model->scaling), "lineage", model->lineage, SADDLE_TASK,
                     saddle ? saddle_manifest(saddle) : nullptr, SEGMENTER_TASK,
                     segmenter ? segmenter_manifest(segmenter) : nullptr);
}

static bool read_saddle(const json_t *manifest, Config *config, GError **error) {
    if (!manifest)
        return true;
    g_autoptr(Saddle) saddle = saddle_from_manifest(manifest, nullptr, error);
    return saddle && saddle_attach(saddle, config, error);
}

static bool read_segmenter(const json_t *manifest, Config *config, GError **error) {
    if (!manifest)
        return true;
    g_autoptr(Segmenter) segmenter = segmenter_from_manifest(manifest, nullptr, error);
    return segmenter && gauge_attach(segmenter, config, error);
}

Config *model_manifest_config(const json_t *manifest, GError **error) {
    g_autoptr(Config) config = config_new();
    if (!manifest_read_settings(manifest, MELT_POOL_TASK, MANIFEST_VERSION, config_settings, config, error))
        return nullptr;
    if (!config_check(config, error) || !read_saddle(json_object_get(manifest, SADDLE_TASK), config, error) ||
        !read_segmenter(json_object_get(manifest, SEGMENTER_TASK), config, error))
        return FAIL_NULL_WITHIN(error, "manifest: ");
    return g_steal_pointer(&config);
}

Model *model_from_manifest(const json_t *manifest, GError **error) {
    g_autoptr(Config) config = model_manifest_config(manifest, error);
    Scaling scaling = {};
    if (!config || !scaling_from_json(config, json_object_get(manifest, "scaling"), &scaling, error))
        return nullptr;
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

/* The later frames come from a cell with no X-ray, so that the vectors test the saddle model as well. */
static void hide_xray(const Config *config, Tensor *frames) {
    Inputs xray = schema_group(&config->schema, INPUTS_XRAY);
    for (size_t frame = frames->shape.sizes[0] / 2; frame < frames->shape.sizes[0]; frame++)
        for (size_t i = 0; i < xray.count; i++)
            frames->data[frame * frames->shape.sizes[1] + xray.features[i]] = 0;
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
    g_autoptr(Tensors) weights = model_all_weights(model);
    if (!reread || !model_set_weights(reread, weights, error))
        return nullptr;
    g_autoptr(Tensors) vectors = tensors_new();
    Tensor *frames = tensors_add(vectors, "frames", test_frames_shape(model->config));
    make_test_frames(reread, frames);
    if (model->config->xray_estimator)
        hide_xray(model->config, frames);
    add_test_outputs(reread, frames, vectors);
    if (reread->config->segmenter)
        segmenter_add_test_vectors(reread->config->segmenter, vectors);
    if (!tensors_check_finite(vectors, error))
        return FAIL_NULL_WITHIN(error, "the model gives no usable verdict: ");
    return bundle_encode(&(Bundle){.manifest = manifest, .weights = weights, .test_vectors = vectors});
}

bool model_write_file(const Model *model, const char *path, GError **error) {
    g_autoptr(GBytes) file = model_encode(model, error);
    return file && file_write(path, file, FILE_SHARED, error);
}

Model *model_from_bundle(const Bundle *bundle, GError **error) {
    g_autoptr(Model) model = model_from_manifest(bundle->manifest, error);
    if (!model || !model_set_weights(model, bundle->weights, error))
        return nullptr;
    const Tensor *frames = bundle_test_vector(bundle, "frames", test_frames_shape(model->config), error);
    if (!frames)
        return nullptr;
    g_autoptr(Tensors) results = tensors_new();
    if (!bundle_check_outputs(bundle, "probabilities", add_test_outputs(model, frames, results), error) ||
        (model->config->segmenter && !segmenter_check_test_vectors(model->config->segmenter, bundle, error)))
        return nullptr;
    model->hash = bundle->hash;
    return g_steal_pointer(&model);
}

Model *model_decode(GBytes *file, GError **error) {
    g_autoptr(Bundle) bundle = bundle_decode(file, nullptr, error);
    return bundle ? model_from_bundle(bundle, error) : nullptr;
}

Model *model_read_file(const char *path, GError **error) {
    g_autoptr(GBytes) file = file_read(path, BUNDLE_MOST_BYTES, error);
    if (!file)
        return nullptr;
    Model *model = model_decode(file, error);
    return model ? model : FAIL_NULL_WITHIN(error, "%s: ", path);
}

bool model_check_bundle(const Bundle *bundle, GError **error) {
    g_autoptr(Model) model = model_from_bundle(bundle, error);
    return model != nullptr;
}
