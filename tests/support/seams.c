#include "tests/support/seams.h"

#include "common/base/clock.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/vision/seam.h"
#include "tests/support/testing.h"

enum { PERIOD_US = US_PER_S / SIM_RATE_HZ, NEAR_FRAMES = 15, EDGE_FRAMES = 3 };

void vary_speed(Weld *weld) {
    for (size_t i = 0; i < weld->frame_count; i++)
        weld->signals[i * SIGNAL_COUNT + SIGNAL_SPEED_MM_S] *= (float)(1 + sin((double)i / 70) / 3);
}

static int8_t *judge_seam(const SeamFilm *film, size_t frames, Eye *eye) {
    g_autoptr(SegmenterDesign) design = film_design(VIEW_SEAM);
    char *states[] = {"intact", "irregular", "severed", nullptr};
    g_autoptr(SeamJudge) judge =
        seam_judge_new(design, &(SeamPlan){states, FILM_SEAM_OFFSET_MM, PERIOD_US}, nullptr);
    for (size_t i = 0; i < seam_film_length(film); i++) {
        g_auto(Shot) shot = seam_film_shoot(film, i);
        Segmentation truth = segmentation_from_mask(shot.mask, design_class_count(design));
        assert_succeeds(seam_judge_see(judge, seam_film_time_us(i), seam_film_speed_mm_s(film, i),
                                       eye ? eye_look(eye, shot.frame, nullptr) : &truth, &error));
        g_free((void *)truth.shares);
    }
    seam_judge_end_weld(judge);
    int8_t *labels = memset(g_malloc(frames), STATE_NONE, frames);
    for (SeamLabel label; seam_judge_take(judge, &label);)
        if (label.pool_us >= 0 && label.pool_us < (int64_t)frames * PERIOD_US)
            labels[label.pool_us / PERIOD_US] = (int8_t)label.state;
    return labels;
}

static size_t count_covered(const SeamFilm *film, const Weld *weld, size_t frame, size_t reach) {
    size_t count = 0;
    for (size_t i = frame - MIN(frame, reach); i <= frame + reach && i < weld->frame_count; i++)
        count += seam_film_is_covered(film, i);
    return count;
}

/* The true boundary lies just before `frame`. Not finite if a side has no label nearby. */
static double boundary_error(const Weld *weld, const int8_t *labels, size_t frame) {
    double last_old = -INFINITY, first_new = INFINITY;
    for (size_t i = frame - NEAR_FRAMES; i < frame + NEAR_FRAMES; i++) {
        if (labels[i] == weld->labels[frame - 1])
            last_old = (double)i;
        if (labels[i] == weld->labels[frame])
            first_new = fmin(first_new, (double)i);
    }
    return fabs((last_old + first_new) / 2 - ((double)frame - 0.5));
}

void seam_score_add(SeamScore *score, const Weld *weld, Eye *eye) {
    g_autoptr(SeamFilm) film = seam_film_new(weld);
    g_autofree int8_t *labels = judge_seam(film, weld->frame_count, eye);
    for (size_t i = 0; i < weld->frame_count; i++) {
        score->frames++;
        score->given += labels[i] != STATE_NONE;
        score->right += labels[i] == weld->labels[i];
        score->commonest += weld->labels[i] == STATE_STABLE;
        score->covered += seam_film_is_covered(film, i);
        score->covered_given +=
            labels[i] != STATE_NONE && count_covered(film, weld, i, EDGE_FRAMES) > 2 * EDGE_FRAMES;
        if (i < NEAR_FRAMES || i + NEAR_FRAMES > weld->frame_count ||
            weld->labels[i] == weld->labels[i - 1] || count_covered(film, weld, i, NEAR_FRAMES))
            continue;
        score->boundaries++;
        const double error = boundary_error(weld, labels, i);
        score->close_boundaries += error <= 2;
        score->lost_boundaries += !isfinite(error);
        score->worst_boundary = fmax(score->worst_boundary, isfinite(error) ? error : 0);
    }
}
