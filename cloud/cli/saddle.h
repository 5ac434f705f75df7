/* What `predict` and `eval` print for a saddle model. */
#pragma once

#include "common/tasks/melt_pool/saddle.h"

/* CSV. A frame that lacks a camera feature gets empty cells. */
void print_saddle_estimates(Saddle *saddle, const GPtrArray *welds);

[[nodiscard]] bool print_saddle_accuracy(Saddle *saddle, const GPtrArray *welds, bool as_json,
                                         GError **error);
