/* Inspection results: a table of from_mm, to_mm and state, by header or in that order. */
#pragma once

#include "common/base/json.h"

/* As stretches for the API. */
json_t *inspection_read(const char *path, GError **error);

/* Null for "unknown". */
json_t *inspection_state(const char *text);
