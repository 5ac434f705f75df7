/* The predictor agent without its input: runs the keeper's models on a feed's rows, and shows and records
 * their verdicts. weldloop-edge and libweldloop both run it. One thread owns a Forecaster. */
#pragma once

#include "edge/agent.h"
#include "edge/clips.h"
#include "edge/melt_pool/feed.h"

typedef struct {
    const char *own_model; /* these three as in AgentPlan */
    bool lossless;
    const AgentOptions *embedded;
    double threshold;  /* NaN leaves each model its own */
    ClipOptions clips; /* kept only with a data folder */
} ForecasterPlan;

typedef struct Forecaster Forecaster;

Forecaster *forecaster_start(const ForecasterPlan *plan, GError **error);

/* After the feed and the panel's readers. Fails if standard output could not take every verdict. */
bool forecaster_stop(Forecaster *forecaster, GError **error);

Agent *forecaster_agent(const Forecaster *forecaster);

/* Waits for the first model, as keeper_await_lineup() does. Then `plan` is for feed_new(). Call it once. */
bool forecaster_await_plan(Forecaster *forecaster, Panel *panel, int64_t timeout_us, FeedPlan *plan);
