/* Ridge regression from camera features to X-ray features: the saddle model's baseline. */
#pragma once

#include "common/tasks/melt_pool/saddle_accuracy.h"

/* Fits standardised features on one weld, and adds each output's errors on another. Neither has gaps. */
void ridge_score(const Schema *schema, const Weld *training, const Weld *testing, double penalty,
                 Residuals *outputs);
