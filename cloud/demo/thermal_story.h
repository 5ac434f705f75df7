/* The thermal demo: a model that knows only the simulator meets a shop and its camera, and adapts by itself.
 */
#pragma once

#include "common/base/json.h"

/* Tells it on standard output, and returns the figures. No process or file is left behind. */
json_t *thermal_story_tell(const char *programs, GError **error);
