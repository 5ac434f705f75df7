#include "common/bundle/bundle.h"

#include "common/base/files.h"
#include "common/base/version.h"
#include "common/formats/safetensors.h"
#include "common/wire/envelope.h"
#include "common/wire/message.h"

#include <bundle.pb-c.h>
#include <math.h>
#include <stdio.h>

static const EnvelopeKind kind = {"WELDLOOP", "model"};
static const float test_tolerance = 1e-3f;

void bundle_free(Bundle *bundle) {
    if (!bundle)
        return;
    json_decref(bundle->manifest);
    tensors_free(bundle->weights);
    tensors_free(bundle->test_vectors);
    g_free(bundle);
}

GBytes *bundle_encode(const Bundle *bundle) {
    g_autofree char *manifest = json_text(bundle->manifest);
    g_autoptr(GBytes) weights = safetensors_encode(bundle->weights, nullptr);
    g_autoptr(GBytes) test_vectors = safetensors_encode(bundle->test_vectors, nullptr);
    Pb__Bundle message = PB__BUNDLE__INIT;
    message.manifest = manifest;
    message.weights = message_view(weights);
    message.test_vectors = message_view(test_vectors);
    g_autoptr(GBytes) payload = message_pack(&message.base);
    return envelope_seal(&kind, payload, nullptr);
}

static Tensors *decode_finite(ProtobufCBinaryData file, GError **error) {
    g_autoptr(Tensors) tensors = safetensors_decode(file.data, file.len, nullptr, error);
    return tensors && tensors_check_finite(tensors, error) ? g_steal_pointer(&tensors) : nullptr;
}

Bundle *bundle_decode(GBytes *file, const Hex *signer, GError **error) {
    g_autoptr(Bundle) bundle = g_new0(Bundle, 1);
    g_autoptr(GBytes) payload = envelope_open(&kind, file, signer, &bundle->hash, error);
    if (!payload)
        return nullptr;
    g_autoptr(ProtobufCMessage) unpacked =
        message_unpack(&pb__bundle__descriptor, message_view(payload), error);
    if (!unpacked)
        return nullptr;
    const Pb__Bundle *message = (const Pb__Bundle *)unpacked;
    const char *task = nullptr;
    bundle->manifest = json_parse(message->manifest, strlen(message->manifest), error);
    if (!bundle->manifest || !json_read(bundle->manifest, error, "{ss}", "task", &task))
        return FAIL_NULL_WITHIN(error, "manifest: ");
    bundle->weights = decode_finite(message->weights, error);
    if (!bundle->weights)
        return FAIL_NULL_WITHIN(error, "weights: ");
    bundle->test_vectors = decode_finite(message->test_vectors, error);
    if (!bundle->test_vectors)
        return FAIL_NULL_WITHIN(error, "test vectors: ");
    return g_steal_pointer(&bundle);
}

Bundle *bundle_read_file(const char *path, GError **error) {
    g_autoptr(GBytes) file = file_read(path, BUNDLE_MOST_BYTES, error);
    if (!file)
        return nullptr;
    Bundle *bundle = bundle_decode(file, nullptr, error);
    return bundle ? bundle : FAIL_NULL_WITHIN(error, "%s: ", path);
}

bool bundle_check_output(const char *path, GError **error) {
    if (!file_check_writable(path, error))
        return false;
    char tag[sizeof kind.tag] = "";
    FILE *existing = fopen(path, "rbe");
    if (!existing)
        return true;
    bool replaceable = fread(tag, 1, sizeof tag - 1, existing) == 0 || g_str_equal(tag, kind.tag);
    fclose(existing);
    return replaceable ||
           FAIL(error, ERROR_CONFLICT, "%s exists, and is not a model; name another file with -o", path);
}

GBytes *bundle_sign(GBytes *file, const SigningKey *key, GError **error) {
    g_autoptr(GBytes) payload = envelope_open(&kind, file, nullptr, nullptr, error);
    return payload ? envelope_seal(&kind, payload, key) : nullptr;
}

const char *bundle_task(const Bundle *bundle) {
    return json_get_text(bundle->manifest, "task");
}

bool manifest_check(const json_t *manifest, const char *task, int version, GError **error) {
    const char *found = json_get_text(manifest, "task");
    if (g_strcmp0(found, task) != 0)
        return FAIL(error, ERROR_INVALID, "a model for the task \"%s\", not %s", found ? found : "", task);
    return version_check("the manifest", json_get_integer(manifest, "version"), version, error);
}

bool manifest_read_settings(const json_t *manifest, const char *task, int version, const Setting *table,
                            void *target, GError **error) {
    return manifest_check(manifest, task, version, error) &&
           (settings_read_json(table, json_object_get(manifest, "settings"), target, error) ||
            FAIL_WITHIN(error, "manifest: "));
}

const Tensor *bundle_test_vector(const Bundle *bundle, const char *name, Shape shape, GError **error) {
    const Tensor *vector = tensors_find(bundle->test_vectors, name);
    if (!vector || !shape_equal(vector->shape, shape))
        return FAIL_NULL(error, ERROR_INVALID, "the test vector \"%s\" is missing, or of the wrong shape",
                         name);
    return vector;
}

bool bundle_check_outputs(const Bundle *bundle, const char *name, const Tensor *outputs, GError **error) {
    const Tensor *expected = bundle_test_vector(bundle, name, outputs->shape, error);
    if (!expected)
        return false;
    for (size_t i = 0; i < shape_count(expected->shape); i++)
        if (!(fabsf(outputs->data[i] - expected->data[i]) <= test_tolerance))
            return FAIL(error, ERROR_INVALID, "the model fails its test vectors: %s[%zu] is %g, expected %g",
                        name, i, outputs->data[i], expected->data[i]);
    return true;
}
