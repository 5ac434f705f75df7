/* The table that gives the time of each of a folder's frames. */
#pragma once

#include "common/base/error.h"

#define TIMES_FILE "times.csv"

/* Sets `times_s` to a new array of rising doubles, if the folder has that file in any letter case. */
[[nodiscard]] bool frame_times_read(const char *folder, GArray **times_s, GError **error);
