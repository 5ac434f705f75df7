/* One round on welds in memory, for any task: fit, export, score on the edge runtime, and gate. */
#pragma once

#include "cloud/learn/method.h"

typedef struct {
    const Method *method;
    void *model;
    Bundle *bundle;
} Contender;

Contender *contender_load(const Method *method, GBytes *file, const json_t *settings, GError **error);
void contender_free(Contender *contender);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Contender, contender_free)

/* One condition's welds. The arrays own them. */
typedef struct {
    char *condition;
    GPtrArray *fresh;    /* new, to train on */
    GPtrArray *held_out; /* new, for the gate; if there are none, `fresh` is cross-validated */
    GPtrArray *prior;    /* to replay */
    GPtrArray *reserved; /* never trained on */
    Contender *champion; /* the best release so far on it, if that is not the parent; or NULL */
} Stock;

/* An empty array that owns its Stocks, and the one for a condition, added if need be. */
GPtrArray *stocks_new(void);
Stock *stocks_get(GPtrArray *stocks, const Method *method, const char *condition);

typedef struct {
    const Contender *parent; /* with the settings for this round */
    const GPtrArray *stocks;
    const GPtrArray *borrowed; /* other groups' welds, replayed but not gated */
    const json_t *lineage;     /* added to the candidate's */
} RoundPlan;

typedef struct {
    GBytes *candidate;  /* an unsigned bundle */
    json_t *objections; /* the gate's; none if it passed */
    json_t *report;
    json_t *champions; /* by condition, the hash of the model that did best */
} RoundResult;

/* Fails as not found if the round must wait for data. */
[[nodiscard]] bool round_run(const RoundPlan *plan, const Progress *progress, RoundResult *result,
                             GError **error);
void round_result_clear(RoundResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RoundResult, round_result_clear)
