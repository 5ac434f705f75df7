/* --config and --set, for the commands that take a melt-pool config. */
#pragma once

#include "common/tasks/melt_pool/config.h"

extern const GOptionEntry config_options[];

/* The defaults, or a copy of `base`, with those options applied. */
Config *config_from_options(const Config *base, GError **error);
