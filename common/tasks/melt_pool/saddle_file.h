/* A saddle model as a bundle, and the recordings that it reads. */
#pragma once

#include "common/bundle/bundle.h"
#include "common/tasks/melt_pool/saddle.h"

/* All of the model but its weights. */
json_t *saddle_manifest(const Saddle *saddle);

/* `weights` may be NULL, as for saddle_new(). */
Saddle *saddle_from_manifest(const json_t *manifest, const Tensors *weights, GError **error);

[[nodiscard]] bool saddle_write_file(Saddle *saddle, const char *path, GError **error);

/* Each fails unless this machine reproduces the bundle's test vectors. */
Saddle *saddle_from_bundle(const Bundle *bundle, GError **error);
Saddle *saddle_read_file(const char *path, GError **error);
[[nodiscard]] bool saddle_check_bundle(const Bundle *bundle, GError **error);

/* Recordings, or the PHOENIX authors' tables of camera features, X-ray features and arc settings. `needed`
 * is INPUTS_CAMERA or INPUTS_ALL. */
GPtrArray *saddle_read_welds(char *const *paths, const Config *config, InputGroup needed, GError **error);
