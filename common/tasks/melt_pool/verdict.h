/* The predictor's forecast for one frame. */
#pragma once

#include "common/tasks/melt_pool/config.h"
#include "common/tasks/melt_pool/weld.h"

/* Why there is no forecast. The numbers are Modbus's fault codes, so new ones go at the end. */
typedef enum {
    REASON_NONE,
    REASON_WARMING_UP,   /* the weld's first window is not full yet */
    REASON_GAP,          /* nor is the first after a gap that was too long to bridge */
    REASON_NOT_FINITE,   /* a feature that the model reads is missing, NaN or infinite */
    REASON_STALE,        /* no frame has come for too long */
    REASON_BAD_LINE,     /* the input could not be read */
    REASON_MODEL_FAILED, /* the network's output is not finite */
    REASON_ARC_OFF,      /* no weld is under way */
    REASON_NO_MODEL,     /* the agent waits for its first model */
    REASON_COUNT,
} Reason;

extern const char *const reason_names[REASON_COUNT];

typedef struct {
    int state; /* the likeliest class, or STATE_NONE, which is written "invalid" */
    Reason reason;
    bool alarm;                       /* debounced; it keeps its value through invalid frames */
    bool unfamiliar;                  /* the input is unlike what the model has learned from */
    float position_mm;                /* of the torch along the seam; NaN if the travel speed is not known */
    float probabilities[MAX_CLASSES]; /* NaN without a state */
} Verdict;

/* The probability of any state but the stable one. NaN without a state. */
static inline float verdict_trouble(const Verdict *verdict) {
    return 1 - verdict->probabilities[STATE_STABLE];
}

/* Takes the forecast out of a verdict, and leaves the rest. */
void verdict_invalidate(Verdict *verdict, Reason reason);

/* As CSV cells, each with a comma in front: the state and the probabilities, then what operators act on. */
void verdict_append_state_header(GString *line, const Schema *schema);
void verdict_append_state(GString *line, const Schema *schema, const Verdict *verdict);
void verdict_append_alarm_header(GString *line);
void verdict_append_alarm(GString *line, const Verdict *verdict);
