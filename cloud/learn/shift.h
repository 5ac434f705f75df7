/* Finds changes of condition that no recipe announced. Each becomes a variant, NAME~2, NAME~3 and so on,
 * which replay and the gate then look after like any other condition. Pure functions. */
#pragma once

#include "common/base/json.h"
#include "common/tasks/melt_pool/weld.h"

/* The level of each feature while the weld is young and stable. */
json_t *shift_signature(const Weld *weld);

typedef enum {
    NOVELTY_NONE,
    NOVELTY_UNFAMILIAR, /* to the model that watched the weld */
    NOVELTY_SURPRISING, /* unfamiliar, and badly forecast too */
} Novelty;

/* Under a condition that has been learned, a surprising weld opens a new variant, and unfamiliar ones then
 * join it. Any other weld belongs to the variant of the learned weld that it is most like. */
char *shift_condition(const char *announced, const json_t *signature, Novelty novelty, const json_t *kept);
