/* Simulated frames in files. */
#pragma once

#include "common/sim/film.h"

#define FILM_SETTINGS_FILE "segmenter.ini"

/* Frames with masks, and the settings that suit them. */
[[nodiscard]] bool film_write_examples(const char *folder, View view, uint64_t seed, size_t count,
                                       GError **error);

/* A folder of frames with its frames.csv. That of a pool has the true states and X-ray features. */
[[nodiscard]] bool film_write_weld(const char *folder, View view, const Weld *weld, GError **error);
