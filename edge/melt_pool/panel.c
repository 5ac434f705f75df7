#include "edge/melt_pool/panel.h"

#include "common/base/clock.h"

#include <stdatomic.h>

enum { KEPT_READINGS = 256 };

struct Panel {
    GMutex lock;
    Controls controls;
    const Schema *schema;
    int64_t stale_after_us;
    int64_t started_us;
    int64_t beat_us;
    int64_t row_us; /* 0 before the first */
    Bell bell;
    atomic_bool followed;
    uint64_t posted;
    uint64_t taken;
    Reading readings[KEPT_READINGS];
};

Reading reading_blank(Reason reason) {
    Reading reading = {.frame = -1, .verdict.position_mm = NAN};
    verdict_invalidate(&reading.verdict, reason);
    return reading;
}

Controls controls_blank(void) {
    Controls controls = {ARC_UNKNOWN};
    for (size_t i = 0; i < SIGNAL_COUNT; i++)
        controls.signals[i] = NAN;
    return controls;
}

Panel *panel_new(void) {
    Panel *panel = g_new0(Panel, 1);
    g_mutex_init(&panel->lock);
    panel->controls = controls_blank();
    panel->started_us = panel->beat_us = clock_steady_us();
    panel->bell = bell_new();
    return panel;
}

void panel_free(Panel *panel) {
    bell_clear(&panel->bell);
    g_mutex_clear(&panel->lock);
    g_free(panel);
}

void panel_set_controls(Panel *panel, const Controls *controls) {
    LOCKED(&panel->lock);
    panel->controls = *controls;
}

Controls panel_controls(Panel *panel) {
    LOCKED(&panel->lock);
    return panel->controls;
}

void panel_start(Panel *panel, const Schema *schema, int64_t stale_after_us) {
    LOCKED(&panel->lock);
    panel->schema = schema;
    panel->stale_after_us = stale_after_us;
}

void panel_beat(Panel *panel, bool row_came) {
    LOCKED(&panel->lock);
    panel->beat_us = clock_steady_us();
    if (row_came)
        panel->row_us = panel->beat_us;
}

void panel_post(Panel *panel, const Reading *reading) {
    g_mutex_lock(&panel->lock);
    panel->readings[panel->posted++ % KEPT_READINGS] = *reading;
    g_mutex_unlock(&panel->lock);
    if (panel->followed)
        bell_ring(&panel->bell);
}

PanelView panel_view(Panel *panel) {
    LOCKED(&panel->lock);
    PanelView view = {panel->posted ? panel->readings[(panel->posted - 1) % KEPT_READINGS]
                                    : reading_blank(REASON_NONE),
                      panel->row_us ? clock_steady_us() - panel->row_us : INT64_MAX,
                      (panel->beat_us - panel->started_us) / (100 * US_PER_MS), panel->schema};
    Reason reason = !panel->schema                        ? REASON_NO_MODEL
                    : panel->controls.arc == ARC_OFF      ? REASON_ARC_OFF
                    : view.age_us > panel->stale_after_us ? REASON_STALE
                                                          : REASON_NONE;
    if (reason != REASON_NONE)
        verdict_invalidate(&view.reading.verdict, reason);
    return view;
}

const Bell *panel_follow(Panel *panel) {
    LOCKED(&panel->lock);
    panel->taken = panel->posted;
    panel->followed = true;
    return &panel->bell;
}

bool panel_next(Panel *panel, Reading *reading) {
    LOCKED(&panel->lock);
    if (panel->taken == panel->posted)
        return false;
    panel->taken = MAX(panel->taken, panel->posted - MIN(panel->posted, KEPT_READINGS));
    *reading = panel->readings[panel->taken++ % KEPT_READINGS];
    return true;
}
