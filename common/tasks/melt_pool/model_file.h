/* A melt-pool model as a bundle. */
#pragma once

#include "common/bundle/bundle.h"
#include "common/tasks/melt_pool/model.h"

/* From the manifest alone: all of the model but its weights. */
Model *model_from_manifest(const json_t *manifest, GError **error);
Config *model_manifest_config(const json_t *manifest, GError **error);

/* An unsigned bundle. Fails if the weights are not finite. */
GBytes *model_encode(const Model *model, GError **error);
[[nodiscard]] bool model_write_file(const Model *model, const char *path, GError **error);

/* Each fails unless this machine's predictor reproduces the bundle's test vectors. */
Model *model_from_bundle(const Bundle *bundle, GError **error);
Model *model_decode(GBytes *file, GError **error);
Model *model_read_file(const char *path, GError **error);
[[nodiscard]] bool model_check_bundle(const Bundle *bundle, GError **error);
