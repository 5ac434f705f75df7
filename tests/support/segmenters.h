/* Segmenters for the simulator's cameras, trained in a few seconds. */
#pragma once

#include "common/sim/film_files.h"
#include "common/tasks/melt_pool/model.h"
#include "common/tasks/vision/segmenter_file.h"

/* Trained once for each program. */
Segmenter *quick_segmenter(View view);
const char *quick_segmenter_path(View view);

/* An untrained predictor with that segmenter built in. */
Model *model_with_segmenter(Segmenter *segmenter);
