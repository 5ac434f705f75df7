/* What all agents have: a data folder, a spool, and the threads that talk to the server. */
#pragma once

#include "edge/keeper.h"
#include "edge/recorder.h"

/* --data, --quota-mb and --drain-s. */
extern const GOptionEntry agent_options[];

typedef struct {
    const char *folder; /* may be NULL */
    double quota_mb;
    double drain_s;
} AgentOptions;

#define AGENT_DEFAULTS {.quota_mb = 4096, .drain_s = 10}

typedef struct Agent Agent;

typedef struct {
    const char *role;
    const Loader *loader;  /* NULL for an agent that runs no model */
    const char *own_model; /* a file, or NULL */
    bool lossless;         /* its input can wait for a stalled disk */
    /* For an agent inside another's program, which keeps its command line and its signals to itself. */
    const AgentOptions *embedded;
} AgentPlan;

/* After those options have been parsed. Without a data folder the agent records nothing, and without an
 * enrolment it keeps its records for later. */
Agent *agent_start(const AgentPlan *plan, GError **error);

/* Spools what is left. Unless a stop was requested, waits while the spool keeps emptying. */
void agent_stop(Agent *agent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Agent, agent_stop)

Keeper *agent_keeper(const Agent *agent);
Health *agent_health(const Agent *agent);

/* NULL without an enrolment. */
const char *agent_cell(const Agent *agent);

/* Both are NULL without a data folder. */
const char *agent_folder(const Agent *agent);
Recorder *agent_recorder(const Agent *agent);

char *agent_credentials_path(const char *folder);
