/* Fits melt-pool models. */
#pragma once

#include "cloud/learn/fit.h"
#include "common/tasks/melt_pool/model.h"

/* From scratch, by the config's [training] recipe. The model's lineage says what was done. */
Model *train_model(const Config *config, const GPtrArray *welds, const Progress *progress, GError **error);

/* A copy of the parent, fine-tuned by its config's [round] recipe: new welds pruned and balanced, prior
 * ones replayed beside them, and the lowest layers frozen. `prior` may be empty. */
Model *train_fine_tune(const Model *parent, const GPtrArray *fresh, const GPtrArray *prior,
                       const Progress *progress, GError **error);
