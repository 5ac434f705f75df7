/* The rollout's state machine: pure functions of what the fleet reports. docs/fleet.md draws it. */
#pragma once

#include "cloud/rollout/tally.h"

typedef enum {
    STAGE_NEW,
    STAGE_SHADOW,    /* the candidate runs beside the incumbent on every cell, and drives none */
    STAGE_CANARY,    /* it drives a few cells, with the incumbent beside it */
    STAGE_WAVE,      /* it drives more */
    STAGE_FINISHING, /* it is the line's release; the last cells have yet to say that they run it */
    STAGE_DONE,
    STAGE_ROLLED_BACK,
    STAGE_ABORTED,
    STAGE_COUNT,
} Stage;

extern const char *const stage_names[STAGE_COUNT];
Stage stage_from_name(const char *name);
bool stage_is_final(Stage stage);

typedef enum {
    EVENT_NONE,
    EVENT_STAGED,      /* there is an incumbent to compare with */
    EVENT_DIRECT,      /* there is none, or the line skips the stages */
    EVENT_PROVEN,      /* enough good evidence, and cells are left */
    EVENT_ALL_PROVEN,  /* the same, and none is left */
    EVENT_DESERTED,    /* every cell that it drove has been stopped */
    EVENT_ALL_RUNNING, /* by the hashes that the agents report */
    EVENT_HARM,
    EVENT_ROLL_BACK, /* these two come from an operator */
    EVENT_ABORT,
} Event;

typedef enum {
    ACTION_NONE = 0,
    ACTION_WIDEN = 1,     /* the next wave of cells gets the candidate */
    ACTION_ADOPT = 2,     /* it becomes the line's release */
    ACTION_STEP_BACK = 4, /* the line returns to the incumbent */
    ACTION_WITHDRAW = 8,  /* it is never offered again */
} Actions;

typedef struct {
    Stage from;
    Event event;
    Stage to;
    int actions;
} Transition;

/* NULL if the event means nothing in this stage. */
const Transition *rollout_transition(Stage stage, Event event);

typedef enum { ROLLOUT_AUTOMATIC, ROLLOUT_APPROVED, ROLLOUT_DIRECT } RolloutMode;

typedef struct {
    RolloutMode mode;
    size_t least_welds; /* of evidence, in each stage */
    size_t least_frames;
    double canary_share;
    double most_loss;      /* of balanced accuracy, over all cells */
    double most_cell_loss; /* and on any one */
    double deadline_s;     /* for a cell's silence, and for loading the candidate */
} RolloutPolicy;

extern const RolloutPolicy rollout_default_policy;

/* An agent that runs the line's models, in a cell that is not pinned. */
typedef struct {
    int64_t id;
    const char *cell;
    int64_t wave; /* from which the candidate drives it; 0 if it does not */
    bool online;
    bool took_part; /* it has been online during this rollout */
    bool stopped;   /* on purpose */
    bool runs_candidate;
    bool ready; /* it has loaded the candidate, and waits for the weld's end */
    double silent_s;
    double assigned_s;   /* since it could first have acted on its assignment */
    const char *refusal; /* why it has blocked the candidate, or NULL */
    int64_t frames;      /* that the candidate has run there */
    int64_t late_frames;
    Tally candidate; /* both on the same welds */
    Tally incumbent;
    Tally this_stage; /* the candidate's, in the part that it plays now */
} Member;

typedef struct {
    Stage stage;
    bool has_incumbent;
    bool paused;
    bool approved;
    bool untested; /* it has neither passed the gate nor served before */
    const Member *members;
    size_t member_count;
} RolloutView;

typedef struct {
    Event event;
    char reason[512];
    Tally candidate; /* over all cells */
    Tally incumbent;
} Judgement;

Judgement rollout_judge(const RolloutView *view, const RolloutPolicy *policy);

/* The ids (int64_t) of the cells for the next wave, the busiest first. Cells that are offline are left to
 * catch up when the rollout is over. */
GArray *rollout_next_wave(const RolloutView *view, const RolloutPolicy *policy, Stage stage);
