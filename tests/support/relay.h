/* The network between one agent and the plant's server, with the faults that networks have. */
#pragma once

#include "tests/support/fleet.h"

typedef enum {
    LINK_SOUND,
    LINK_CUT,            /* connections are reset */
    LINK_SILENT,         /* they stay open, and nothing passes */
    LINK_SLOW,           /* 20 kB/s, and a tenth of a second each way */
    LINK_LOSES_RECEIPTS, /* a batch arrives, and the connection is reset in place of the answer */
} LinkState;

typedef struct Relay Relay;

/* Sends the agent through a relay from its next start on. */
Relay *relay_for(const CellAgent *agent);
void relay_free(Relay *relay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Relay, relay_free)

void relay_set(Relay *relay, LinkState state);
int64_t relay_lost_receipts(const Relay *relay);
