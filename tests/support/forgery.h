/* What a tampered database, or a faulty trainer, would serve in place of a sound bundle. */
#pragma once

#include "tests/support/ledger.h"

typedef enum {
    FORGED_CHANGED,   /* in one bit, after signing */
    FORGED_TRUNCATED, /* after signing */
    FORGED_FOREIGN,   /* signed by another key */
    FORGED_SWAPPED,   /* under another model's hash */
    FORGED_NAN,       /* these two are truly signed */
    FORGED_UNTESTED,  /* with other weights than its test vectors had */
    FORGERIES,
} Forgery;

/* Each is of another variant of the model. `hash` is the name that it goes by. */
GBytes *forge(const Model *model, Forgery how, Hex *hash);

/* Writes one straight into the database, as a release of the group that FORGER asked for. Returns its id, or
 * 0 if the database is down. */
int64_t forge_release(const Model *model, Forgery how, const char *group);
