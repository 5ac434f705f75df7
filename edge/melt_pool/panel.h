/* Where the inference thread meets the plant's controller: readings go out, and controls come in. Any thread
 * may call, and none holds the lock for longer than a copy takes. */
#pragma once

#include "common/base/text.h"
#include "common/base/threads.h"
#include "common/crypto/digest.h"
#include "common/tasks/melt_pool/verdict.h"

typedef struct {
    int64_t time_us;
    int64_t frame; /* within the weld; -1 if no frame stands behind the verdict */
    Verdict verdict;
    char weld[NAME_SIZE];
    Hex model;
} Reading;

/* With no frame and no forecast. */
Reading reading_blank(Reason reason);

typedef struct {
    enum { ARC_UNKNOWN, ARC_OFF, ARC_ON } arc;
    uint64_t arc_starts;  /* counted, since the arc may go off and on between two frames */
    char weld[NAME_SIZE]; /* these three are "" where not given */
    char part[NAME_SIZE];
    char condition[NAME_SIZE];
    float signals[SIGNAL_COUNT]; /* NaN where not given */
} Controls;

/* All unknown. */
Controls controls_blank(void);

typedef struct Panel Panel;

Panel *panel_new(void);
void panel_free(Panel *panel);

void panel_set_controls(Panel *panel, const Controls *controls);
Controls panel_controls(Panel *panel);

/* Once the agent takes input. The schema must outlive the panel's readers. */
void panel_start(Panel *panel, const Schema *schema, int64_t stale_after_us);

/* The inference thread shows that it is alive, and whether a row has just come. */
void panel_beat(Panel *panel, bool row_came);
void panel_post(Panel *panel, const Reading *reading);

typedef struct {
    Reading reading;      /* the latest; invalid if input is stale or the arc is off, whoever has noticed */
    int64_t age_us;       /* of the latest row; INT64_MAX before the first */
    int64_t heartbeat;    /* tenths of a second for which the inference thread has run */
    const Schema *schema; /* NULL until the agent takes input */
} PanelView;

PanelView panel_view(Panel *panel);

/* For the one reader that wants every reading. The bell is rung for each from now on. */
const Bell *panel_follow(Panel *panel);

/* The oldest that it has not had. A reader that falls behind loses the oldest. */
bool panel_next(Panel *panel, Reading *reading);
