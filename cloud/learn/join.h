/* Gives frames the labels that the seam shows, by timestamp. A pure function. */
#pragma once

#include "cloud/store/records.h"

/* `label_runs` (of Run) may label the frames, the likeliest first. Returns spans, which are empty if no label
 * has come yet. Fails, with the reason, where labels have come but cannot be trusted to fit. */
json_t *join_labels(const Run *frames, const GPtrArray *label_runs, GError **error);
