/* The threads that serve requests, with a database connection each. Every kind of request has a queue and
 * threads of its own, so that neither slow queries nor backlogs hold up what agents send each second. */
#pragma once

#include "cloud/store/db.h"

typedef enum { LANE_AGENTS, LANE_STATUSES, LANE_BATCHES, LANE_BACKLOGS, LANE_PEOPLE, LANE_COUNT } LaneKind;

/* Statuses and batches come in groups, of as many as are waiting. The rest come one at a time. */
enum { LANE_MOST_ITEMS = 128 };
typedef void LaneWork(void *context, Db *db, void **items, size_t count);

typedef struct Lanes Lanes;

Lanes *lanes_new(const char *conninfo, LaneWork *work, void *context);
void lanes_push(Lanes *lanes, LaneKind kind, void *item);

/* Finishes all that has been pushed. */
void lanes_free(Lanes *lanes);
