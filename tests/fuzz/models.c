/* Model files, layer by layer, since a hash or a length around a layer would stop most changes to it. */
#include "common/formats/safetensors.h"
#include "common/tasks/task.h"
#include "common/wire/envelope.h"
#include "tests/fuzz/target.h"
#include "tests/support/tiny_models.h"

static bool read_safetensors(GBytes *input, GError **error) {
    g_autoptr(json_t) metadata = nullptr;
    g_autoptr(Tensors) tensors =
        safetensors_decode(g_bytes_get_data(input, nullptr), g_bytes_get_size(input), &metadata, error);
    if (tensors)
        g_bytes_unref(safetensors_encode(tensors, metadata));
    return tensors != nullptr;
}

static void sow_safetensors(GPtrArray *seeds) {
    g_autoptr(Tensors) tensors = tensors_new();
    g_autoptr(json_t) metadata = json_pack("{ss}", "format", "pt");
    tensors_add(tensors, "weight", SHAPE(2, 3));
    tensors_add(tensors, "bias", SHAPE(2));
    g_ptr_array_add(seeds, safetensors_encode(tensors, metadata));
}

const Target safetensors_target = {"safetensors", read_safetensors, sow_safetensors};

static const EnvelopeKind model_kind = {"WELDLOOP", "model"};

/* The input is what the envelope holds. */
static bool read_bundle(GBytes *input, GError **error) {
    bundle_free(bundle_decode(input, nullptr, nullptr));
    g_autoptr(GBytes) file = envelope_seal(&model_kind, input, nullptr);
    g_autoptr(Bundle) bundle = bundle_decode(file, nullptr, error);
    return bundle && task_check_bundle(bundle, error);
}

static void sow_bundle(GPtrArray *seeds) {
    for (const Task *task = tasks; task->name; task++)
        g_ptr_array_add(seeds,
                        envelope_open(&model_kind, tiny_model_file(task->name), nullptr, nullptr, nullptr));
}

const Target bundle_target = {"bundle", read_bundle, sow_bundle};

/* The input is a manifest, which gets the weights of its task's seed. */
static bool read_manifest(GBytes *input, GError **error) {
    g_autoptr(json_t) manifest = json_parse_bytes(input, error);
    const char *task = nullptr;
    if (!manifest || !json_read(manifest, error, "{ss}", "task", &task) || !task_find(task, error))
        return false;
    g_autoptr(Bundle) bundle = bundle_decode(tiny_model_file(task), nullptr, nullptr);
    json_decref(bundle->manifest);
    bundle->manifest = json_incref(manifest);
    return task_check_bundle(bundle, error);
}

static void sow_manifest(GPtrArray *seeds) {
    for (const Task *task = tasks; task->name; task++) {
        g_autoptr(Bundle) bundle = bundle_decode(tiny_model_file(task->name), nullptr, nullptr);
        g_ptr_array_add(seeds, json_bytes(bundle->manifest));
    }
}

const Target manifest_target = {"manifest", read_manifest, sow_manifest};
