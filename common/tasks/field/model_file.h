/* A field model as a bundle. */
#pragma once

#include "common/bundle/bundle.h"
#include "common/tasks/field/model.h"

FieldConfig *field_manifest_config(const json_t *manifest, GError **error);

/* An unsigned bundle. */
GBytes *field_model_encode(const FieldModel *model, GError **error);
[[nodiscard]] bool field_model_write_file(const FieldModel *model, const char *path, GError **error);

/* Each fails unless this machine reproduces the bundle's test vectors. */
FieldModel *field_model_from_bundle(const Bundle *bundle, GError **error);
FieldModel *field_model_read_file(const char *path, GError **error);
[[nodiscard]] bool field_model_check_bundle(const Bundle *bundle, GError **error);
