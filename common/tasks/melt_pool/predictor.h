/* From frames to verdicts. Agents, the offline commands and the gate all run this same code.
 * After predictor_new(), only predictor_run() allocates. */
#pragma once

#include "common/tasks/melt_pool/model.h"
#include "common/tasks/melt_pool/verdict.h"

typedef struct Predictor Predictor;

/* The model must outlive the predictor. A weld has started on return. */
Predictor *predictor_new(const Model *model, const AlarmRule *alarm);
void predictor_free(Predictor *predictor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Predictor, predictor_free)

void predictor_start_weld(Predictor *predictor);

/* The verdict is valid until the next call. */
const Verdict *predictor_push(Predictor *predictor, const Frame *frame);

/* The work that the last frame left for later, so that the next verdict comes sooner. Optional. */
void predictor_prepare(Predictor *predictor);

/* The verdicts that pushing the weld's frames would give, computed on all cores. The caller frees them.
 * Another weld has started on return. */
Verdict *predictor_run(Predictor *predictor, const Weld *weld);
