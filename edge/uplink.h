/* Sends the agent's status and its spool to the server. */
#pragma once

#include "edge/keeper.h"
#include "edge/link.h"
#include "edge/spool.h"

/* Of one batch: enough to be worth its commit, and little of the agent's memory. */
enum { UPLINK_MOST_BYTES = 2 << 20 };

typedef struct {
    uint64_t boot;
    Spool *spool;
    Shelf *shelf;
    Health *health;
    Keeper *keeper;     /* NULL for an agent that runs no model */
    size_t batch_bytes; /* follows the speed of the link */
} Uplink;

/* Their context is an Uplink. The farewell tells the server that the silence to come is meant. */
LinkTurn uplink_turn;
LinkTurn uplink_farewell;
