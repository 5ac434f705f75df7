/* A model file: a manifest, weights and test vectors. What the manifest means is up to its task. */
#pragma once

#include "common/base/json.h"
#include "common/base/settings.h"
#include "common/crypto/signing.h"
#include "common/graph/tensors.h"

enum { BUNDLE_MOST_BYTES = 256 << 20 };

typedef struct {
    json_t *manifest; /* has at least "task" */
    Tensors *weights;
    Tensors *test_vectors;
    Hex hash; /* the bundle's name everywhere; set by decoding */
} Bundle;

void bundle_free(Bundle *bundle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bundle, bundle_free)

/* Unsigned. */
GBytes *bundle_encode(const Bundle *bundle);

/* Whatever came over the network needs a `signer`; NULL is for a file that the user named. Refuses
 * weights that are not finite. */
Bundle *bundle_decode(GBytes *file, const Hex *signer, GError **error);
Bundle *bundle_read_file(const char *path, GError **error);

/* Whether a model can be written there. It replaces only another model: with its name forgotten, -o would
 * take the first recording's. */
[[nodiscard]] bool bundle_check_output(const char *path, GError **error);

/* The same bundle, signed. Says nothing of its quality: see task_check_bundle(). */
GBytes *bundle_sign(GBytes *file, const SigningKey *key, GError **error);

const char *bundle_task(const Bundle *bundle);

/* Fails unless the manifest is for that task, and of that version. */
[[nodiscard]] bool manifest_check(const json_t *manifest, const char *task, int version, GError **error);

/* The same, and reads its "settings" into `target`. */
[[nodiscard]] bool manifest_read_settings(const json_t *manifest, const char *task, int version,
                                          const Setting *table, void *target, GError **error);

/* Fails unless the bundle has it, in that shape. */
const Tensor *bundle_test_vector(const Bundle *bundle, const char *name, Shape shape, GError **error);

/* Fails unless `outputs` reproduce the test vector of that name. */
[[nodiscard]] bool bundle_check_outputs(const Bundle *bundle, const char *name, const Tensor *outputs,
                                        GError **error);
