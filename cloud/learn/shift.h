/* Finds changes of condition that no recipe announced. Each becomes a variant, NAME~2, NAME~3 and so on,
 * which replay and the gate then look after like any other condition. Pure functions. */
#pragma once

#include "common/base/json.h"
#include "common/tasks/melt_pool/weld.h"

/* The level of each feature while the weld is young and stable. */
json_t *shift_signature(const Weld *weld);

/* The variant of the kept weld that this one is most like. A weld that is `surprising` (unfamiliar to the
 * model, and badly forecast) under a condition that has been learned belongs to a variant that has not. */
char *shift_condition(const char *announced, const json_t *signature, bool surprising, const json_t *kept);
