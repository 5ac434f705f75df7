#include "common/tasks/vision/seam.h"

#include "common/base/clock.h"

#include <math.h>

static const float least_agreement = 0.75f;
static const float least_width_share = 0.08f; /* of the frame, for there to be a seam at all */
static const float most_blocked_share = 0.2f; /* of the seam's width */
static const double margin_share = 0.08;    /* at each end of the frame, where the network sees too little */
static const double standstill_mm_s = 0.05; /* the seam cannot tell such moments apart */
static const double longest_pause_s = 10;   /* across which the path is still known */
static const double longest_lead_s = 120;

typedef struct {
    int64_t pool_us;
    double distance_mm;
    unsigned views;
    unsigned clear_views;
    float votes[MOST_SEGMENT_CLASSES];
} Place;

struct SeamJudge {
    SeamPlan plan;
    Towards travel;
    double view_mm; /* along the seam */
    size_t states;
    size_t classes[MOST_SEGMENT_CLASSES]; /* of each state */
    GQueue places;                        /* of Place, that may yet be seen */
    GQueue settled;

    bool started;
    int64_t time_us; /* these three are of the last frame */
    double speed_mm_s;
    double distance_mm;
    int64_t tick_us; /* the next */
};

SeamJudge *seam_judge_new(const SegmenterDesign *design, const SeamPlan *plan, GError **error) {
    const Camera *camera = &design->camera;
    if (camera->pixel_mm == 0)
        return FAIL_NULL(
            error, ERROR_INVALID,
            "the segmenter has no pixel size; set camera.pixel_mm with weldloop vision calibrate");
    SeamJudge judge = {
        *plan, camera->travel,
        fabs(point_towards(camera_place(camera, (Point){(double)camera->columns, (double)camera->rows}),
                           camera->travel))};
    for (; plan->states[judge.states]; judge.states++) {
        size_t kind = design_find_class(design, plan->states[judge.states]);
        if (!kind)
            return FAIL_NULL(error, ERROR_INVALID,
                             "the segmenter has no class \"%s\", so it is not one for seams",
                             plan->states[judge.states]);
        judge.classes[judge.states] = kind;
    }
    return g_memdup2(&judge, sizeof judge);
}

void seam_judge_free(SeamJudge *judge) {
    g_queue_clear_full(&judge->places, g_free);
    g_queue_clear_full(&judge->settled, g_free);
    g_free(judge);
}

static void settle_behind(SeamJudge *judge, double distance_mm) {
    for (Place *place; (place = g_queue_peek_head(&judge->places)) && place->distance_mm < distance_mm;) {
        g_queue_pop_head(&judge->places);
        if (place->views)
            g_queue_push_tail(&judge->settled, place);
        else
            g_free(place);
    }
}

void seam_judge_end_weld(SeamJudge *judge) {
    settle_behind(judge, INFINITY);
    judge->started = false;
}

static void start_weld(SeamJudge *judge, int64_t time_us, double speed_mm_s) {
    double lead_s = fmin((judge->plan.offset_mm + judge->view_mm / 2) / speed_mm_s, longest_lead_s);
    judge->started = true;
    judge->time_us = judge->tick_us =
        time_us - us_from_seconds(lead_s) / judge->plan.period_us * judge->plan.period_us;
    judge->speed_mm_s = speed_mm_s;
    judge->distance_mm = 0;
}

/* The speed changes evenly from the last frame's to this one's. */
static void advance(SeamJudge *judge, int64_t time_us, double speed_mm_s) {
    const double span_s = seconds_from_us(time_us - judge->time_us);
    for (; judge->tick_us <= time_us; judge->tick_us += judge->plan.period_us) {
        double since_s = seconds_from_us(judge->tick_us - judge->time_us);
        double then_mm_s =
            judge->speed_mm_s + (since_s > 0 ? (speed_mm_s - judge->speed_mm_s) * since_s / span_s : 0);
        Place place = {judge->tick_us, judge->distance_mm + (judge->speed_mm_s + then_mm_s) / 2 * since_s};
        if (then_mm_s > standstill_mm_s)
            g_queue_push_tail(&judge->places, g_memdup2(&place, sizeof place));
    }
    judge->distance_mm += (judge->speed_mm_s + speed_mm_s) / 2 * span_s;
    judge->time_us = time_us;
    judge->speed_mm_s = speed_mm_s;
}

/* Each class's share of each line of cells across the seam, from the oldest end of the frame. */
static float *profile_of(const Segmentation *seen, Towards travel, size_t lines) {
    float *profile = g_new0(float, lines * seen->classes);
    const float weight = (float)lines / (float)(seen->rows * seen->columns);
    const float *share = seen->shares;
    for (size_t row = 0; row < seen->rows; row++)
        for (size_t column = 0; column < seen->columns; column++) {
            size_t line = towards_is_level(travel) ? column : row;
            float *sums = profile + (travel >= TOWARDS_LEFT ? lines - 1 - line : line) * seen->classes;
            for (size_t kind = 0; kind < seen->classes; kind++)
                sums[kind] += weight * *share++;
        }
    return profile;
}

static void vote(const SeamJudge *judge, const float *profile, size_t classes, double line, Place *place) {
    const float *before = profile + (size_t)line * classes, *after = before + classes;
    const float onward = (float)(line - floor(line));
    float shares[MOST_SEGMENT_CLASSES], seam = 0;
    for (size_t state = 0; state < judge->states; state++) {
        size_t kind = judge->classes[state];
        shares[state] = before[kind] + onward * (after[kind] - before[kind]);
        seam += shares[state];
    }
    const float blocked = 1 - seam - (before[0] + onward * (after[0] - before[0]));
    if (!(seam >= least_width_share && blocked <= most_blocked_share * seam))
        return;
    place->clear_views++;
    for (size_t state = 0; state < judge->states; state++)
        place->votes[state] += shares[state] / seam;
}

bool seam_judge_see(SeamJudge *judge, int64_t time_us, double speed_mm_s, const Segmentation *seen,
                    GError **error) {
    if (!isfinite(speed_mm_s))
        return FAIL(error, ERROR_INVALID, NO_SPEED_MESSAGE);
    if (judge->started &&
        (time_us < judge->time_us || seconds_from_us(time_us - judge->time_us) > longest_pause_s))
        seam_judge_end_weld(judge);
    if (!judge->started)
        start_weld(judge, time_us, fabs(speed_mm_s));
    advance(judge, time_us, fabs(speed_mm_s));

    const size_t lines = towards_is_level(judge->travel) ? seen->columns : seen->rows;
    g_autofree float *profile = profile_of(seen, judge->travel, lines);
    const double oldest_mm = judge->distance_mm - judge->plan.offset_mm - judge->view_mm / 2;
    settle_behind(judge, oldest_mm + margin_share * judge->view_mm);
    for (GList *link = judge->places.head; link; link = link->next) {
        Place *place = link->data;
        const double along = (place->distance_mm - oldest_mm) / judge->view_mm;
        if (along > 1 - margin_share)
            break;
        place->views++;
        vote(judge, profile, seen->classes, along * (double)lines - 0.5, place);
    }
    return true;
}

bool seam_judge_take(SeamJudge *judge, SeamLabel *label) {
    g_autofree Place *place = g_queue_pop_head(&judge->settled);
    if (!place)
        return false;
    *label = (SeamLabel){place->pool_us, -1};
    /* A place that was mostly hidden is only ever "clear" by mistake. */
    for (size_t state = 0; 3 * place->clear_views >= place->views && state < judge->states; state++)
        if (place->votes[state] >= least_agreement * (float)place->clear_views)
            label->state = (int)state;
    return true;
}
