/* Fits field models. Each model's lineage says what was done, and holds its loss curve. */
#pragma once

#include "cloud/learn/method.h"
#include "common/tasks/field/model.h"

/* From scratch, by the config's [training] recipe, on FieldSequences. */
FieldModel *field_train(const FieldConfig *config, const GPtrArray *sequences, const Progress *progress,
                        GError **error);

/* Transfer learning: a copy of the parent, fine-tuned by its [round] recipe on the course's FieldSequences.
 */
FieldModel *field_fine_tune(const FieldModel *parent, const Course *course, GError **error);
