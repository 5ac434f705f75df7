/* What `predict` and `eval` share for the melt pool: a model, and recordings to run it on. */
#pragma once

#include "cloud/report/subject.h"
#include "common/tasks/melt_pool/recording.h"

/* --scaling and --threshold. */
extern const GOptionEntry offline_options[];

typedef struct {
    Saddle *saddle;  /* either this */
    Subject subject; /* or a melt-pool model */
    GPtrArray *welds;
} Offline;

/* After those options have been parsed. A saddle model's labels are the X-ray features. */
Offline *offline_open(const char *model_path, char *const *paths, RowNeeds needs, GError **error);
void offline_free(Offline *offline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Offline, offline_free)
