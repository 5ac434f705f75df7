#include "tests/toy/task.h"

#include "common/tasks/task.h"

GBytes *toy_encode(float gain, const json_t *lineage) {
    g_autoptr(json_t) manifest = json_pack("{si ss sO*}", "version", 1, "task", TOY_TASK, "lineage", lineage);
    g_autoptr(Tensors) weights = tensors_new();
    g_autoptr(Tensors) no_vectors = tensors_new();
    *tensors_add(weights, "gain", SHAPE(1))->data = gain;
    return bundle_encode(&(Bundle){.manifest = manifest, .weights = weights, .test_vectors = no_vectors});
}

void *toy_load(const Bundle *bundle, GError **error) {
    return manifest_check(bundle->manifest, TOY_TASK, 1, error)
               ? g_memdup2(tensors_find(bundle->weights, "gain")->data, sizeof(float))
               : nullptr;
}

static bool check(const Bundle *bundle, GError **error) {
    g_autofree void *gain = toy_load(bundle, error);
    return gain != nullptr;
}

const Task tasks[] = {{TOY_TASK, check, TOY_ROLE}, {}};
