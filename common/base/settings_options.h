/* --config and --set, for a command whose settings are one table. */
#pragma once

#include "common/base/settings.h"

extern const GOptionEntry settings_options[];

/* Applies the file, and then each assignment. */
[[nodiscard]] bool settings_from_options(const Setting *table, void *target, GError **error);

bool settings_options_given(void);
