/* Fits saddle models, and the melt-pool models that rely on them. */
#pragma once

#include "cloud/learn/train.h"
#include "common/tasks/melt_pool/saddle.h"

/* By the config's [saddle] design, from the frames that have both camera and X-ray features. */
Saddle *train_saddle(const Config *config, const GPtrArray *welds, const Progress *progress, GError **error);

/* train_model() for a config with a saddle model attached. Welds with measured X-ray features are also shown
 * with estimated ones, so that the model serves cells of both kinds. */
Model *train_with_estimates(const Config *config, const GPtrArray *welds, const Progress *progress,
                            GError **error);
