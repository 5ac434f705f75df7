/* libweldloop: the predictor agent inside your own program. It runs the code that weldloop-edge runs, and
 * with an enrolled folder it records, uploads and takes up new models in the same way.
 *
 * One thread uses a Weldloop at a time. The library installs no signal handlers, and its own threads take no
 * signals. It logs through GLib, to standard error by default. Verdicts are advice, not a safety function.
 *
 * Within a major version, functions and constants are only added, and structs only grow at their end. */
#ifndef WELDLOOP_H
#define WELDLOOP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Weldloop Weldloop;

/* Give a model, a folder, or both. Members that are 0 or NULL take their defaults. */
typedef struct {
    size_t size;       /* sizeof(WeldloopOptions) */
    const char *model; /* a model file, to run until the server assigns one */
    const char *data;  /* the agent's own folder, as `weldloop-edge enrol --data` made it */
    double threshold;  /* this cell's alarm threshold, in place of the model's */
    double quota_mb;   /* past this size the spool drops its oldest records (4096) */
    double wait_s;     /* how long to wait for a first model from the server (30) */
} WeldloopOptions;

/* Returns once a model runs, or NULL. */
Weldloop *weldloop_open(const WeldloopOptions *options);

/* Ends the weld, and uploads what is left unless the server is silent for 10 s. Takes NULL. */
void weldloop_close(Weldloop *weldloop);

/* Why this thread's last call failed. */
const char *weldloop_error(void);
const char *weldloop_version(void);

/* The features in the order that weldloop_push() takes, and the states from healthy to collapsed. Both lists
 * end with NULL, and hold for every model until the close. `count` may be NULL. */
const char *const *weldloop_features(const Weldloop *weldloop, size_t *count);
const char *const *weldloop_states(const Weldloop *weldloop, size_t *count);

/* Ends any weld before it. Each name may be NULL; one that is not UTF-8 of at most 127 bytes, without control
 * characters, is an error. Without these marks, a pause of 5 s ends a weld. */
bool weldloop_start_weld(Weldloop *weldloop, const char *weld, const char *condition, const char *part,
                         const char *work_order);
void weldloop_end_weld(Weldloop *weldloop);

/* What the cell's controller reports: "speed_mm_s", "tilt_deg", "intervened", "en_current_a", "ep_current_a"
 * or "ion_gas_l_min". A value holds for all later frames; NaN makes it unknown again. */
bool weldloop_set_signal(Weldloop *weldloop, const char *name, float value);

typedef struct {
    bool valid;         /* without it there is no forecast, and `reason` says why */
    bool alarm;         /* debounced; it keeps its value through invalid frames */
    bool unfamiliar;    /* the input is unlike what the model has learned from */
    int state;          /* an index into weldloop_states(), or -1 */
    const char *reason; /* "" if valid; else "warming_up", "stale" and so on, as in weldloop-edge's output */
    float trouble;      /* the probability of any state but the first; NaN unless valid */
    float probabilities[8];
    float position_mm; /* of the torch along the seam; NaN without a travel speed */
    int64_t frame;     /* within the weld, or -1 */
    const char *model; /* the running model's hash */
} WeldloopVerdict;

#define WELDLOOP_NOW INT64_MIN

/* Gives one frame, captured at `time_us` since 1970 by this device's clock, or WELDLOOP_NOW. NaN is a missing
 * feature. It never allocates, or waits for disk or network. The verdict lasts until the next call on this
 * Weldloop. NULL if the count or the time cannot be right. */
const WeldloopVerdict *weldloop_push(Weldloop *weldloop, int64_t time_us, const float *features,
                                     size_t count);

/* The latest verdict, which turns invalid when frames stop. Call it now and then between welds too: that is
 * when a new model takes over. */
const WeldloopVerdict *weldloop_verdict(Weldloop *weldloop);

#ifdef __cplusplus
}
#endif

#endif
