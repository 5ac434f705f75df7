/* One round on welds in memory: fit, export, score on the edge runtime, and gate. */
#pragma once

#include "cloud/learn/fit.h"
#include "common/tasks/melt_pool/model.h"

/* One condition's welds. The arrays own them. */
typedef struct {
    char *condition;
    GPtrArray *fresh;    /* new, to train on */
    GPtrArray *held_out; /* new, for the gate; if there are none, `fresh` is cross-validated */
    GPtrArray *prior;    /* to replay */
    GPtrArray *reserved; /* never trained on */
    Model *champion;     /* the best release so far on it, if that is not the parent; or NULL */
} Material;

/* An empty array that owns its Materials, and the one for a condition, added if need be. */
GPtrArray *materials_new(void);
Material *materials_get(GPtrArray *materials, const char *condition);

typedef struct {
    const Model *parent; /* with the settings for this round */
    const GPtrArray *materials;
    const GPtrArray *borrowed; /* other groups' welds, replayed but not gated */
    const json_t *lineage;     /* added to the candidate's */
} RoundPlan;

typedef struct {
    GBytes *candidate;  /* an unsigned bundle */
    json_t *objections; /* the gate's; none if it passed */
    json_t *report;
    json_t *champions; /* by condition, the hash of the model that did best */
} RoundResult;

bool round_run(const RoundPlan *plan, const Progress *progress, RoundResult *result, GError **error) MUST_USE;
void round_result_clear(RoundResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RoundResult, round_result_clear)
