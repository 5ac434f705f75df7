/* A melt-pool config from --config and --set. */
#pragma once

#include "common/base/settings_options.h"
#include "common/tasks/melt_pool/config.h"

/* After settings_options have been parsed. `base` may be NULL, for the defaults. */
Config *config_from_options(const Config *base, GError **error);
