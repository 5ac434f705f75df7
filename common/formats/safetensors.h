/* The safetensors format, for float32 tensors. */
#pragma once

#include "common/base/json.h"
#include "common/graph/tensors.h"

/* `metadata` is NULL, or an object of strings. */
GBytes *safetensors_encode(const Tensors *tensors, const json_t *metadata);

/* Refuses repeated names, holes, overlaps and sizes that do not fit their shapes. If `metadata` is not
 * NULL, it receives the file's, or NULL. */
Tensors *safetensors_decode(const void *data, size_t size, json_t **metadata, GError **error);
