/* Tracer tracking, on simulated and on real X-ray frames. */
#include "common/sim/film.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/vision/flow.h"
#include "tests/support/testing.h"

#include <math.h>

static void simulated_speeds_and_the_split_are_recovered(void **) {
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 4, 2, 3);
    g_autoptr(SegmenterDesign) design = film_design(VIEW_XRAY);
    double worst = 0;
    for (size_t w = 0; w < welds->len; w++) {
        const Weld *weld = welds->pdata[w];
        g_autoptr(Tracker) tracker = tracker_new(&(TrackerPlan){{8, 0.08}, design->camera, SIM_RATE_HZ});
        for (size_t i = 0; i < weld->frame_count; i++) {
            g_auto(Shot) shot = film_xray(weld, i, nullptr);
            if (i % 50 == 25) /* no tracer is seen */
                memset(shot.frame->u8, 100, image_pixels(shot.frame));
            assert_succeeds(tracker_add(tracker, shot.frame, &error));
        }
        const GPtrArray *tracks = tracker_finish(tracker);
        assert_between(tracks->len, (double)weld->frame_count / 45 - 1, (double)weld->frame_count / 45 + 3);
        for (size_t t = 0; t < tracks->len; t++) {
            const GArray *track = tracks->pdata[t];
            double speed = 0;
            for (size_t i = 0; i < track->len; i++) {
                Point velocity = film_flow_velocity(g_array_index(track, TrackPoint, i).place);
                speed += hypot(velocity.x, velocity.y) / track->len;
            }
            worst = fmax(worst, fabs(track_speed(track) / speed - 1));
        }
        const Point split = flow_find_split(tracks);
        assert_between(hypot(split.x - film_flow_split().x, split.y - film_flow_split().y), 0, 0.08);
    }
    print_message("the worst track's mean speed is off by %.1f%%\n", 100 * worst);
    assert_between(worst, 0, 0.05);
}

static void the_real_spot_is_one_track_down_all_the_frames(void **) {
    if (!test_data("phoenix/xray"))
        skip();
    g_autoptr(json_t) found = last_line_json(
        run_successfully("weldloop", "vision", "track", test_data("phoenix/xray/frames"), "--rate-hz", "1000",
                         "--json", "-o", scratch("paths.csv"), "--overlay", scratch("paths.png")));
    json_int_t first = 0, last = 0;
    Point from = {}, to = {};
    assert_succeeds(json_read(found, &error, "{s[{sI sI s[FF] s[FF]}!] sn}", "tracks", "first_frame", &first,
                              "last_frame", &last, "from", &from.x, &from.y, "to", &to.x, &to.y, "split"));
    assert_true(first == 0 && last == 99);
    assert_between(hypot(from.x - 384, from.y - 46), 0, 5);
    assert_between(hypot(to.x - 377, to.y - 193), 0, 5);
    assert_contains(run_successfully("wc", "-l", scratch("paths.csv")), "101 ");
    g_autoptr(Image) overlay = image_read(scratch("paths.png"), nullptr);
    assert_true(overlay->had_colour);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(simulated_speeds_and_the_split_are_recovered),
        cmocka_unit_test(the_real_spot_is_one_track_down_all_the_frames),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
