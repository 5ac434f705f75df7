/* What the predictor should have said. Training and scoring both go by it. */
#pragma once

#include "common/tasks/melt_pool/config.h"
#include "common/tasks/melt_pool/weld.h"

/* The weld's labels, less the stable ones from shortly before the controller intervened until it let go:
 * there the seam no longer shows what would have happened. The caller frees them. */
int8_t *trusted_labels(const Weld *weld);

/* For each frame, the trusted label one horizon later, or STATE_NONE. The caller frees them. */
int8_t *forecast_targets(const Weld *weld, const Config *config);
