/* What `predict` and `eval` share: a model, and recordings to run it on. */
#pragma once

#include "common/tasks/melt_pool/predictor.h"
#include "common/tasks/melt_pool/recording.h"

/* --model, --scaling and --threshold. */
extern const GOptionEntry offline_options[];

typedef struct {
    Model *model;
    Predictor *predictor;
    GPtrArray *welds;
    bool whole_file;
} Offline;

/* After those options have been parsed. */
Offline *offline_open(char *const *paths, RowNeeds needs, GError **error);
void offline_free(Offline *offline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Offline, offline_free)

/* A verdict for each frame of one of the welds. The caller frees them. */
Verdict *offline_run(Offline *offline, const Weld *weld);
