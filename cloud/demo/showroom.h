/* A small simulated fleet that welds in real time, and meets one new condition after another. */
#pragma once

#include "common/base/error.h"

/* Prints how to open the console, and runs until a stop is requested. */
[[nodiscard]] bool showroom_run(const char *programs, int seed, GError **error);
