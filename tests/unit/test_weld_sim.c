#include "common/sim/seam_camera.h"
#include "common/sim/weld_sim.h"
#include "tests/support/testing.h"

#include <math.h>

enum { CLOCK = SIM_FEATURE_COUNT, BINS = 24 };

static bool same_features(const Weld *a, const Weld *b) {
    size_t count = a->frame_count * a->feature_count;
    for (size_t i = 0; i < count && a->frame_count == b->frame_count; i++)
        if (a->features[i] != b->features[i])
            return false;
    return a->frame_count == b->frame_count;
}

static void a_seed_fixes_the_weld(void **state [[maybe_unused]]) {
    SimPlan plan = weld_sim_plan("gap", 7, 0, 6);
    g_autoptr(Weld) first = weld_simulate(&plan, "first");
    g_autoptr(Weld) again = weld_simulate(&plan, "again");
    plan.seed++;
    g_autoptr(Weld) other = weld_simulate(&plan, "other");
    assert_true(same_features(first, again));
    assert_memory_equal(first->labels, again->labels, first->frame_count);
    assert_false(same_features(first, other));
}

static void every_weld_meets_its_fate(void **state [[maybe_unused]]) {
    const int worst[] = {SIM_QUASISTABLE, SIM_NONSTATIONARY, SIM_INSTABILITY};
    for (const char *const *condition = weld_sim_conditions; *condition; condition++) {
        for (size_t i = 0; i < 21; i++) {
            SimPlan plan = weld_sim_plan(*condition, 1, i, 2 + (double)i);
            g_autoptr(Weld) weld = weld_simulate(&plan, "weld");
            assert_int_equal(weld_worst_state(weld), worst[plan.fate]);
            assert_int_equal(weld->labels[0], plan.starts_bad ? SIM_NONSTATIONARY : SIM_QUASISTABLE);
            assert_int_equal(weld->labels[weld->frame_count - 1],
                             plan.fate == SIM_COLLAPSES ? SIM_INSTABILITY : SIM_QUASISTABLE);
            for (size_t k = 0; k < weld->frame_count * weld->feature_count; k++)
                assert_true(isfinite(weld->features[k]) && weld->features[k] >= 0);
        }
    }
}

/* A doomed weld whose controller acts once, on first seeing `trigger`. */
static Weld *controlled_weld(uint64_t seed, int trigger) {
    SimPlan plan = {.condition = "nominal", .fate = SIM_COLLAPSES, .duration_s = 6, .seed = seed};
    g_autoptr(WeldSim) sim = weld_sim_new(&plan);
    Weld *weld = weld_new("controlled", plan.condition, SIM_FEATURE_COUNT);
    bool acted = false;
    Frame frame;
    int state;
    while (weld_sim_step(sim, &frame, &state)) {
        weld_append(weld, &frame, state);
        if (state == trigger && !acted)
            weld_sim_intervene(sim);
        acted |= state == trigger;
    }
    return weld;
}

static void the_controller_saves_a_pool_only_in_time(void **state [[maybe_unused]]) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        g_autoptr(Weld) early = controlled_weld(seed, SIM_QUASISTABLE);
        g_autoptr(Weld) saved = controlled_weld(seed, SIM_NONSTATIONARY);
        g_autoptr(Weld) late = controlled_weld(seed, SIM_INSTABILITY);
        assert_int_equal(weld_worst_state(early), SIM_INSTABILITY);
        assert_int_equal(weld_worst_state(saved), SIM_NONSTATIONARY);
        assert_int_equal(late->labels[late->frame_count - 1], SIM_INSTABILITY);
        for (size_t i = 1; i < saved->frame_count; i++)
            if (saved->labels[i - 1] == SIM_NONSTATIONARY)
                assert_true(weld_frame(saved, i).signals[SIGNAL_INTERVENED] == 1);
        assert_true(weld_frame(saved, saved->frame_count - 1).signals[SIGNAL_INTERVENED] == 0);
    }
}

typedef struct {
    float value;
    int state;
} Reading;

static int by_value(const void *left, const void *right) {
    const Reading *a = left, *b = right;
    return (a->value > b->value) - (a->value < b->value);
}

/* The balanced accuracy of the best rule that cuts one column, or the clock, into equally full bins. It has
 * many thresholds and is scored on the welds that it was fitted to, which flatters it. */
static double best_rule_accuracy(const GPtrArray *welds, size_t column) {
    g_autoptr(GArray) readings = g_array_new(false, false, sizeof(Reading));
    double totals[SIM_STATE_COUNT] = {};
    for (size_t w = 0; w < welds->len; w++) {
        const Weld *weld = welds->pdata[w];
        for (size_t i = 0; i < weld->frame_count; i++) {
            Reading reading = {column == CLOCK ? (float)i : weld_frame(weld, i).features[column],
                               weld->labels[i]};
            g_array_append_val(readings, reading);
            totals[reading.state]++;
        }
    }
    g_array_sort(readings, by_value);
    double shares[BINS][SIM_STATE_COUNT] = {};
    for (size_t i = 0; i < readings->len; i++) {
        int state = g_array_index(readings, Reading, i).state;
        shares[i * BINS / readings->len][state] += 1 / totals[state];
    }
    double recalls = 0;
    for (size_t bin = 0; bin < BINS; bin++)
        recalls += fmax(shares[bin][0], fmax(shares[bin][1], shares[bin][2]));
    return recalls / SIM_STATE_COUNT;
}

static void neither_a_threshold_nor_the_clock_solves_it(void **state [[maybe_unused]]) {
    g_autoptr(GPtrArray) all = weld_array_new();
    for (const char *const *condition = weld_sim_conditions; *condition; condition++)
        g_ptr_array_extend_and_steal(all, weld_simulate_series(*condition, 3, 14, 6));
    g_autoptr(GPtrArray) nominal = weld_simulate_series("nominal", 3, 70, 6);
    for (size_t column = 0; column < SIM_FEATURE_COUNT; column++) {
        assert_true(best_rule_accuracy(all, column) < 0.7);
        assert_true(best_rule_accuracy(nominal, column) < 0.8);
    }
    assert_true(best_rule_accuracy(all, CLOCK) < 0.6);
    assert_true(best_rule_accuracy(nominal, 0) > 0.5); /* the rule does find what there is to find */
}

static void the_seam_camera_reports_late_and_sometimes_wrongly(void **state [[maybe_unused]]) {
    SimPlan plan = weld_sim_plan("nominal", 5, 0, 60);
    g_autoptr(Weld) weld = weld_simulate(&plan, "weld");
    SeamCamera camera = {.offset_mm = 6, .misread_chance = 0.05, .miss_chance = 0.1};
    g_autoptr(GArray) sightings = seam_camera_observe(&camera, weld, 1);
    int64_t delay_us = llround(camera.offset_mm / weld->signals[SIGNAL_SPEED_MM_S] * G_USEC_PER_SEC);
    double misread = 0;
    for (size_t i = 0; i < sightings->len; i++) {
        SeamSighting sighting = g_array_index(sightings, SeamSighting, i);
        size_t frame = (size_t)(sighting.time_us - delay_us) * SIM_RATE_HZ / G_USEC_PER_SEC;
        assert_int_equal(weld->times_us[frame] + delay_us, sighting.time_us);
        misread += sighting.state != weld->labels[frame];
    }
    assert_between(sightings->len / (double)weld->frame_count, 0.88, 0.92);
    assert_between(misread / sightings->len, 0.035, 0.065);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seed_fixes_the_weld),
        cmocka_unit_test(every_weld_meets_its_fate),
        cmocka_unit_test(the_controller_saves_a_pool_only_in_time),
        cmocka_unit_test(neither_a_threshold_nor_the_clock_solves_it),
        cmocka_unit_test(the_seam_camera_reports_late_and_sometimes_wrongly),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
