#include "common/tasks/melt_pool/saddle_file.h"

#include "common/base/files.h"
#include "common/tasks/melt_pool/recording.h"

enum { MANIFEST_VERSION = 1, TEST_FRAMES = 16 };

json_t *saddle_manifest(const Saddle *saddle) {
    g_autoptr(json_t) settings = settings_to_json(config_settings, saddle->config);
    return json_pack("{si ss s{sO sO} so sO}", "version", MANIFEST_VERSION, "task", SADDLE_TASK, "settings",
                     "schema", json_object_get(settings, "schema"), "saddle",
                     json_object_get(settings, "saddle"), "scaling", saddle_scaling_to_json(&saddle->scaling),
                     "lineage", saddle->lineage);
}

Saddle *saddle_from_manifest(const json_t *manifest, const Tensors *weights, GError **error) {
    g_autoptr(Config) config = config_new();
    SaddleScaling scaling;
    if (!manifest_read_settings(manifest, SADDLE_TASK, MANIFEST_VERSION, config_settings, config, error))
        return nullptr;
    if (!saddle_scaling_from_json(&config->schema, json_object_get(manifest, "scaling"), &scaling, error))
        return FAIL_NULL_WITHIN(error, "manifest: ");
    Saddle *saddle = saddle_new(config, &scaling, weights, error);
    if (saddle)
        json_object_update(saddle->lineage, json_object_get(manifest, "lineage"));
    return saddle;
}

/* A test frame is its features, then its signals. */
static Shape test_frames_shape(const Saddle *saddle) {
    return SHAPE(TEST_FRAMES, schema_feature_count(&saddle->config->schema) + SIGNAL_COUNT);
}

static void draw_near_medians(const PartScaling *part, Random *random, float *values) {
    for (size_t i = 0; i < part->columns.count; i++)
        values[part->columns.features[i]] =
            part->median[i] + part->spread[i] * (float)random_between(random, -1, 1);
}

static const Tensor *add_test_frames(const Saddle *saddle, Tensors *vectors) {
    Tensor *frames = tensors_add(vectors, "frames", test_frames_shape(saddle));
    const size_t width = shape_width(frames->shape);
    Random random = random_seeded(0);
    for (size_t i = 0; i < TEST_FRAMES; i++) {
        float *row = frames->data + i * width;
        draw_near_medians(&saddle->scaling.parts[SADDLE_CAMERA], &random, row);
        draw_near_medians(&saddle->scaling.parts[SADDLE_ARC], &random, row + width - SIGNAL_COUNT);
    }
    return frames;
}

/* In spreads, so that one tolerance suits depths and areas alike. */
static const Tensor *add_test_outputs(Saddle *saddle, const Tensor *frames, Tensors *vectors) {
    const size_t width = shape_width(frames->shape);
    const size_t count = saddle_output_count(saddle);
    Tensor *outputs = tensors_add(vectors, "estimates", SHAPE(TEST_FRAMES, count));
    for (size_t i = 0; i < TEST_FRAMES; i++) {
        const float *row = frames->data + i * width;
        float *estimates = outputs->data + i * count;
        saddle_estimate(saddle, &(Frame){0, row, row + width - SIGNAL_COUNT}, estimates);
        for (size_t output = 0; output < count; output++)
            estimates[output] /= saddle->scaling.parts[SADDLE_XRAY].spread[output];
    }
    return outputs;
}

bool saddle_write_file(Saddle *saddle, const char *path, GError **error) {
    g_autoptr(Tensors) vectors = tensors_new();
    add_test_outputs(saddle, add_test_frames(saddle, vectors), vectors);
    if (!tensors_check_finite(vectors, error))
        return FAIL_WITHIN(error, "the model gives no usable estimate: ");
    g_autoptr(json_t) manifest = saddle_manifest(saddle);
    g_autoptr(GBytes) file =
        bundle_encode(&(Bundle){.manifest = manifest, .weights = saddle->weights, .test_vectors = vectors});
    return file_write(path, file, FILE_SHARED, error);
}

Saddle *saddle_from_bundle(const Bundle *bundle, GError **error) {
    g_autoptr(Saddle) saddle = saddle_from_manifest(bundle->manifest, bundle->weights, error);
    const Tensor *frames =
        saddle ? bundle_test_vector(bundle, "frames", test_frames_shape(saddle), error) : nullptr;
    g_autoptr(Tensors) results = tensors_new();
    if (!frames ||
        !bundle_check_outputs(bundle, "estimates", add_test_outputs(saddle, frames, results), error))
        return nullptr;
    return g_steal_pointer(&saddle);
}

Saddle *saddle_read_file(const char *path, GError **error) {
    g_autoptr(Bundle) bundle = bundle_read_file(path, error);
    if (!bundle)
        return nullptr;
    Saddle *saddle = saddle_from_bundle(bundle, error);
    return saddle ? saddle : FAIL_NULL_WITHIN(error, "%s: ", path);
}

bool saddle_check_bundle(const Bundle *bundle, GError **error) {
    g_autoptr(Saddle) saddle = saddle_from_bundle(bundle, error);
    return saddle != nullptr;
}

GPtrArray *saddle_read_welds(char *const *paths, const Config *config, InputGroup needed, GError **error) {
    Config reading = *config;
    reading.inputs = needed;
    reading.leave_out = (char *[]){nullptr};
    return recording_read(paths, &reading, NEED_FEATURES | ALLOW_SADDLE_LAYOUT, error);
}
