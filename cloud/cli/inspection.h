/* Inspection results: a table of from_mm, to_mm and state, by header or in that order. */
#pragma once

#include "common/base/json.h"

/* As stretches for the API. If the table has a weld column, only the rows of this weld count. */
json_t *inspection_read(const char *path, const char *weld, GError **error);

/* Null for "unknown". */
json_t *inspection_state(const char *text);
