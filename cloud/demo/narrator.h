/* What the demos share in telling their stories, on standard output. */
#pragma once

#include "cloud/demo/plant.h"

/* One line, behind the time since the first. */
void narrate(const char *format, ...) G_GNUC_PRINTF(1, 2);
double narrated_s(void);

/* Waits for the plant's first round, and tells of its start, of `how` it learns and of its gate. Returns the
 * job. Fails unless it released a model. */
json_t *narrate_round(const Plant *plant, const char *how, GError **error);
