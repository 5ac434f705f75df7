/* One weld in memory: what a recording, the simulator and the trainer's store all produce. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* What may come beside the pool's features. NaN where it does not. */
typedef enum {
    SIGNAL_SPEED_MM_S,
    SIGNAL_TILT_DEG,
    SIGNAL_INTERVENED, /* 1 while the controller acts on an alarm */
    SIGNAL_EN_CURRENT_A,
    SIGNAL_EP_CURRENT_A,
    SIGNAL_ION_GAS_L_MIN,
    SIGNAL_SEGMENTER, /* these two are the versions of what measured the features: see gauge.h */
    SIGNAL_CALIBRATION,
    SIGNAL_COUNT,
} Signal;

/* The cell's controller reports the first ones, and the last few of those are the arc's settings. */
enum { CONTROLLER_SIGNALS = SIGNAL_SEGMENTER, ARC_SIGNALS = CONTROLLER_SIGNALS - SIGNAL_EN_CURRENT_A };

/* Their column names. */
extern const char *const signal_names[SIGNAL_COUNT];

/* A state is an index into the schema's classes, which run from healthy to collapsed. */
enum { STATE_NONE = -1, STATE_STABLE = 0 };

/* A view of one frame. */
typedef struct {
    int64_t time_us;
    const float *features; /* in the schema's order; NaN where missing */
    const float *signals;  /* [SIGNAL_COUNT] */
} Frame;

typedef struct {
    char *name;
    char *condition;
    size_t feature_count;
    size_t frame_count;
    size_t capacity;
    int64_t *times_us; /* [frame] */
    float *features;   /* [frame][feature] */
    float *signals;    /* [frame][SIGNAL_COUNT] */
    int8_t *labels;    /* [frame]: the pool's state at that frame, or STATE_NONE */
} Weld;

Weld *weld_new(const char *name, const char *condition, size_t feature_count);
Weld *weld_copy(const Weld *weld);
void weld_free(Weld *weld);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Weld, weld_free)

/* An empty array that owns the welds added to it. */
GPtrArray *weld_array_new(void);

void weld_set_condition(Weld *weld, const char *condition);
void weld_append(Weld *weld, const Frame *frame, int label);
Frame weld_frame(const Weld *weld, size_t index);

/* The most severe state among the labels, or STATE_NONE if there is no label. */
int weld_worst_state(const Weld *weld);
