/* Follows tracer particles from frame to frame. */
#pragma once

#include "common/tasks/vision/spots.h"

typedef struct {
    size_t frame;
    Point pixel;
    Point place;    /* by the camera's pixel size */
    Point velocity; /* likewise, a second */
} TrackPoint;

typedef struct {
    SpotKind spots;
    Camera camera; /* only its pixel size */
    double rate_hz;
} TrackerPlan;

typedef struct Tracker Tracker;

Tracker *tracker_new(const TrackerPlan *plan);
void tracker_free(Tracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracker, tracker_free)

/* Fails if the frame's size is not the first one's, or it is full of spots. */
[[nodiscard]] bool tracker_add(Tracker *tracker, const Image *frame, GError **error);

/* The tracks, each a GArray of TrackPoint, without brief ones and those that never move. The tracker owns
 * them, and takes no more frames. */
const GPtrArray *tracker_finish(Tracker *tracker);

/* The mean over a track's points. */
double track_speed(const GArray *track);
