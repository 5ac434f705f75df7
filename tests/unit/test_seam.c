/* The seam's judge, given true masks. */
#include "common/sim/weld_sim.h"
#include "common/tasks/vision/seam.h"
#include "tests/support/seams.h"
#include "tests/support/testing.h"

#include <math.h>

enum { LINES = 16, CLASSES = 5, INTACT = 1, IRREGULAR, SEVERED, BLOCKED, PERIOD_US = 10000 };

static char *states[] = {"intact", "irregular", "severed", nullptr};

static void labels_land_on_their_pool_frames_under_changing_speed(void **) {
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 10, 3);
    SeamScore score = {};
    for (size_t i = 0; i < welds->len; i++) {
        vary_speed(welds->pdata[i]);
        seam_score_add(&score, welds->pdata[i], nullptr);
    }
    assert_true(score.boundaries >= 6 && score.covered > 0);
    assert_int_equal(score.right, score.given);
    assert_between(score.given + score.covered, 0.98 * score.frames, 1.01 * score.frames);
    assert_int_equal(score.covered_given, 0);
    assert_int_equal(score.close_boundaries, score.boundaries);
    assert_between(score.worst_boundary, 0, 1);
}

/* Frames of 16 mm whose left half is one class and whose right half another, with the torch 20 mm on. Gives a
 * character for every second of the pool's time. */
static const char *judge_halves(Towards travel, int left, int right, double speed_mm_s, float share) {
    g_autoptr(SegmenterDesign) design = film_design(VIEW_SEAM);
    design->camera = (Camera){LINES, LINES, 1, 0, travel};
    float shares[LINES * LINES][CLASSES] = {};
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
        shares[i][i % LINES < LINES / 2 ? left : right] = share;
        shares[i][IRREGULAR] += 1 - share;
    }
    g_autoptr(SeamJudge) judge = seam_judge_new(design, &(SeamPlan){states, 20, PERIOD_US}, nullptr);
    assert_succeeds(
        seam_judge_see(judge, 0, speed_mm_s, &(Segmentation){LINES, LINES, CLASSES, *shares}, &error));
    seam_judge_end_weld(judge);
    const char *text = "";
    for (SeamLabel label; seam_judge_take(judge, &label);)
        if (label.pool_us % 1000000 == 0)
            text = format("%s%d:%c ", text, (int)(label.pool_us / 1000000), "?012"[label.state + 1]);
    return text;
}

static void it_follows_the_travel_and_abstains_where_it_cannot_tell(void **) {
    assert_string_equal(judge_halves(TOWARDS_RIGHT, INTACT, SEVERED, 6, 1), "-4:0 -3:2 ");
    assert_string_equal(judge_halves(TOWARDS_LEFT, INTACT, SEVERED, 6, 1), "-4:2 -3:0 ");
    assert_string_equal(judge_halves(TOWARDS_RIGHT, 0, BLOCKED, 6, 1), "-4:? -3:? ");
    assert_string_equal(judge_halves(TOWARDS_RIGHT, INTACT, SEVERED, 6, 0.6f), "-4:? -3:? ");
    assert_string_equal(judge_halves(TOWARDS_DOWN, INTACT, BLOCKED, 6, 1), "-4:? -3:? ");
    assert_string_equal(judge_halves(TOWARDS_RIGHT, INTACT, INTACT, 0, 1), "");
}

static void it_needs_a_seams_classes_a_pixel_size_and_a_speed(void **) {
    const SeamPlan plan = {states, 12, PERIOD_US};
    g_autoptr(SegmenterDesign) pool = film_design(VIEW_POOL);
    g_autoptr(SegmenterDesign) seam = film_design(VIEW_SEAM);
    g_autoptr(SeamJudge) judge = seam_judge_new(seam, &plan, nullptr);
    assert_fails(seam_judge_see(judge, 0, NAN, nullptr, &error), "no travel speed");
    assert_fails(seam_judge_new(pool, &plan, &error), "no class \"intact\"");
    seam->camera.pixel_mm = 0;
    assert_fails(seam_judge_new(seam, &plan, &error), "no pixel size");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_land_on_their_pool_frames_under_changing_speed),
        cmocka_unit_test(it_follows_the_travel_and_abstains_where_it_cannot_tell),
        cmocka_unit_test(it_needs_a_seams_classes_a_pixel_size_and_a_speed),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
