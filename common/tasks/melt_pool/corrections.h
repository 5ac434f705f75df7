/* An engineer's word on a weld, which outranks the labeler's. It is a list of stretches, each with a "state"
 * (a class, or null for "do not use") and optional bounds: from_mm and to_mm along the seam, or from_s and
 * to_s since the weld's first frame. Later stretches win. */
#pragma once

#include "common/tasks/melt_pool/verdict.h"

/* `summary` is the weld's, whose length_mm says whether positions are known. */
[[nodiscard]] bool corrections_check(const json_t *manifest, const json_t *summary, const json_t *stretches,
                                     GError **error);

/* `verdicts` give the positions, and may be NULL. */
void corrections_apply(const json_t *stretches, const Schema *schema, const Verdict *verdicts, Weld *weld);
