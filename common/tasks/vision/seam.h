/* From the frames of a camera that trails the torch, to the state that the pool had at each moment.
 *
 * Each tick of the pool's clock marks a place on the seam: where the torch then was. A place is in view for
 * many frames, and each clear view of it votes. */
#pragma once

#include "common/tasks/vision/design.h"
#include "common/tasks/vision/segmentation.h"

#define NO_SPEED_MESSAGE "no travel speed: add a speed_mm_s column, or give --speed-mm-s"

typedef struct {
    char *const *states; /* the classes that are seam. Any other is something in the way. */
    double offset_mm;    /* from the torch back to the middle of the frame */
    int64_t period_us;
} SeamPlan;

typedef struct SeamJudge SeamJudge;

/* Fails unless the design has those classes, and a pixel size. */
SeamJudge *seam_judge_new(const SegmenterDesign *design, const SeamPlan *plan, GError **error);
void seam_judge_free(SeamJudge *judge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SeamJudge, seam_judge_free)

/* One frame, with the travel speed at its time. The speed before a weld's first frame is taken to be that
 * frame's. Fails if the speed is not known. */
[[nodiscard]] bool seam_judge_see(SeamJudge *judge, int64_t time_us, double speed_mm_s,
                                  const Segmentation *seen, GError **error);

/* Settles the places that are still in view. The next frame starts a weld. */
void seam_judge_end_weld(SeamJudge *judge);

typedef struct {
    int64_t pool_us;
    int state; /* -1 where the judge abstains */
} SeamLabel;

/* The next label that is settled, in order of time; false if there is none yet. */
bool seam_judge_take(SeamJudge *judge, SeamLabel *label);
