/* What a cell needs before it can run from pixels, made from the simulator's frames. */
#pragma once

#include "cloud/demo/cell.h"

/* Films the welds, and puts what the config's segmenter measures in place of their camera features. */
[[nodiscard]] bool cameras_measure(const Config *config, const GPtrArray *welds, GError **error);

/* Trains the pool's and the seam's segmenters, and measures the welds. */
[[nodiscard]] bool cameras_set_up(const Plant *plant, int seed, const GPtrArray *welds, GError **error);

/* Trains a saddle model on the folder of those welds, and has `train melt-pool` build in both. */
[[nodiscard]] bool cameras_equip_training(const Plant *plant, const char *welds, Process *training,
                                          GError **error);

void cameras_equip_cell(const Plant *plant, Cell *cell);
