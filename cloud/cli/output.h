/* Keeps a command from writing over its user's data. */
#pragma once

#include "common/base/error.h"

/* Before the work. An option whose value was forgotten takes the next argument, such as the first recording,
 * so the name must end in `suffix`. NULL passes. */
[[nodiscard]] bool output_check(const char *path, const char *suffix, GError **error);

/* Makes a folder for simulated data, which must never mix with measured data or replace it. Fails unless the
 * folder is new, empty, or was made by this before. */
[[nodiscard]] bool output_make_simulation_folder(const char *path, GError **error);
