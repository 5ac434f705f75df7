#include "common/base/clock.h"
#include "common/tasks/melt_pool/resampler.h"
#include "common/tasks/melt_pool/score.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

enum { PERIOD_US = 10000, FEATURES = 18 };

static Model *model;
static const float signals[SIGNAL_COUNT] = {[SIGNAL_SPEED_MM_S] = 4};

static int make_model(void **) {
    g_autoptr(Config) config = small_config();
    model = untrained_model(config);
    return 0;
}

/* Every feature rises steadily with time, so that interpolation is exact. */
static Frame ramp_frame(int64_t time_us, float features[FEATURES]) {
    for (size_t i = 0; i < FEATURES; i++)
        features[i] = 100 + (float)time_us / 1000;
    return (Frame){time_us, features, signals};
}

static Verdict push(Predictor *predictor, int64_t time_us) {
    float features[FEATURES];
    Frame frame = ramp_frame(time_us, features);
    return *predictor_push(predictor, &frame);
}

static void expect_reason_until_the_window_is_full(Predictor *predictor, int64_t start_us, Reason reason) {
    for (int i = 0; i < 19; i++) {
        Verdict verdict = push(predictor, start_us + i * PERIOD_US);
        assert_int_equal(verdict.state, STATE_NONE);
        assert_int_equal(verdict.reason, reason);
    }
    assert_int_not_equal(push(predictor, start_us + 19 * PERIOD_US).state, STATE_NONE);
}

static void a_new_weld_a_long_gap_and_a_step_back_each_restart_the_window(void **) {
    g_autoptr(Predictor) predictor = predictor_new(model, &model->config->alarm);
    expect_reason_until_the_window_is_full(predictor, 0, REASON_WARMING_UP);
    expect_reason_until_the_window_is_full(predictor, 301 * US_PER_MS, REASON_GAP);
    expect_reason_until_the_window_is_full(predictor, 0, REASON_GAP);
    predictor_start_weld(predictor);
    expect_reason_until_the_window_is_full(predictor, 200 * US_PER_MS, REASON_WARMING_UP);
}

static void a_whole_weld_gets_the_very_verdicts_of_its_frames_one_by_one(void **) {
    static const int64_t odd_steps_us[] = {0, 3000, 25000, 400000, -500000};
    Random random = random_seeded(1);
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 2, 4, 10);
    g_autoptr(Predictor) predictor = predictor_new(model, &model->config->alarm);
    for (size_t w = 0; w < welds->len; w++) {
        Weld *weld = welds->pdata[w];
        for (size_t i = 1; i < weld->frame_count; i++) {
            bool odd = random_chance(&random, 0.03);
            weld->times_us[i] =
                weld->times_us[i - 1] +
                (odd ? odd_steps_us[random_below(&random, G_N_ELEMENTS(odd_steps_us))] : PERIOD_US);
        }
        g_autofree Verdict *at_once = predictor_run(predictor, weld);
        for (size_t i = 0; i < weld->frame_count; i++) {
            Frame frame = weld_frame(weld, i);
            const Verdict *pushed = predictor_push(predictor, &frame);
            assert_int_equal(pushed->reason, at_once[i].reason);
            assert_int_equal(pushed->alarm, at_once[i].alarm);
            assert_int_equal(pushed->unfamiliar, at_once[i].unfamiliar);
            assert_memory_equal(pushed->probabilities, at_once[i].probabilities,
                                sizeof pushed->probabilities);
        }
    }
}

static void a_short_gap_is_bridged_and_a_non_finite_frame_is_invalid(void **) {
    g_autoptr(Predictor) whole = predictor_new(model, &model->config->alarm);
    g_autoptr(Predictor) holed = predictor_new(model, &model->config->alarm);
    for (int i = 0; i < 60; i++) {
        Verdict expected = push(whole, i * PERIOD_US);
        float features[FEATURES];
        Frame frame = ramp_frame(i * PERIOD_US, features);
        features[4] = NAN; /* an X-ray feature, which this model does not read */
        if (i >= 30 && i < 34)
            continue;
        if (i == 40 || i == 41)
            features[0] = i == 40 ? NAN : INFINITY;
        const Verdict *found = predictor_push(holed, &frame);
        if (i == 40 || i == 41) {
            assert_int_equal(found->state, STATE_NONE);
            assert_int_equal(found->reason, REASON_NOT_FINITE);
        } else if (i >= 19) {
            assert_all_near(found->probabilities, expected.probabilities, 3, 1e-5);
        }
        assert_between(found->position_mm, 0.04 * i - 1e-4, 0.04 * i + 1e-4);
    }
}

static void any_camera_rate_gives_ticks_at_the_models_rate(void **) {
    Random random = random_seeded(1);
    for (size_t trial = 0; trial < 50; trial++) {
        Resampler resampler = resampler_new(model->config);
        double step_us = random_between(&random, 1000, 45000);
        int64_t ticks = 0;
        int64_t time_us = 0;
        for (; time_us < US_PER_S; time_us += llround(step_us * random_between(&random, 0.8, 1.2))) {
            float features[FEATURES];
            Frame frame = ramp_frame(time_us, features);
            assert_int_equal(resampler_push(&resampler, &frame), FRAME_FOLLOWS);
            float inputs[MAX_FEATURES];
            for (int64_t tick_us = 0; resampler_next(&resampler, inputs, &tick_us); ticks++) {
                assert_int_equal(tick_us, ticks * PERIOD_US);
                assert_between(inputs[0] - 100 - (double)tick_us / 1000, -2.7, 2.7);
            }
        }
        assert_in_range(ticks, 94, 101);
    }
}

static void the_alarm_waits_before_it_rises_and_before_it_ends(void **) {
    /* With no weights in the last layer, its bias alone decides. */
    g_autoptr(Model) biased = model_copy(model);
    Tensor *weight = tensors_find(biased->weights, "fc2.weight");
    memset(weight->data, 0, shape_count(weight->shape) * sizeof(float));
    float *bias = tensors_find(biased->weights, "fc2.bias")->data;
    g_autoptr(Predictor) predictor =
        predictor_new(biased, &(AlarmRule){0.8, .raise_ms = 30, .release_ms = 50});
    const char *danger = "....................##.##.###..#....#......";
    const char *alarms = "............................#############..";
    for (int i = 0; danger[i]; i++) {
        bias[2] = danger[i] == '#' ? 20 : -20;
        bias[0] = 10;
        assert_int_equal(push(predictor, i * PERIOD_US).alarm, alarms[i] == '#');
    }
}

/* A character is 10 frames. Labels and states are digits; '#' marks alarms and interventions. */
static Score score_of(const char *labels, const char *states, const char *alarms, const char *intervened) {
    g_autoptr(Weld) weld = weld_new("w", "c", FEATURES);
    g_autofree Verdict *verdicts = g_new0(Verdict, 10 * strlen(labels));
    for (size_t i = 0; i < 10 * strlen(labels); i++) {
        float features[FEATURES] = {};
        float reported[SIGNAL_COUNT] = {[SIGNAL_INTERVENED] =
                                            intervened && intervened[i / 10] == '#' ? 1 : 0};
        weld_append(weld, &(Frame){(int64_t)i * PERIOD_US, features, reported}, labels[i / 10] - '0');
        verdicts[i] = (Verdict){.state = states[i / 10] - '0', .alarm = alarms[i / 10] == '#'};
    }
    Score score = {};
    score_add_weld(&score, model->config, weld, verdicts);
    return score;
}

static void verdicts_are_scored_against_the_label_one_horizon_later(void **) {
    Score score = score_of("0012", "0012", "....", nullptr);
    assert_int_equal(score_frame_count(&score), 35);
    assert_int_equal(score.frames[1][0], 5);
    assert_between(score_balanced_accuracy(&score), 0.666, 0.667);
    assert_between(score_collapse_recall(&score), 1, 1);

    g_autoptr(json_t) json = score_to_json(&score);
    Score reread = score_from_json(json);
    assert_memory_equal(&reread, &score, sizeof score);
}

static void events_are_counted_as_an_operator_would_count_them(void **) {
    Score score =
        score_of("00000000001122001220000", "00000000000000000000000", "..#.......####...##....", nullptr);
    assert_int_equal(score.collapses, 2);
    assert_int_equal(score_warned_collapses(&score), 1);
    assert_int_equal(score.leads[200 / LEAD_BIN_MS], 1);
    assert_int_equal(score.false_alarms, 1);
}

static void an_alarm_that_the_controller_acted_on_is_not_false(void **) {
    Score ignored = score_of("00000000000000", "00000000110000", "........##....", nullptr);
    Score heeded = score_of("00000000000000", "00000000110000", "........##....", ".........###..");
    assert_int_equal(ignored.false_alarms, 1);
    assert_int_equal(ignored.frames[0][1], 20);
    assert_int_equal(heeded.false_alarms, 0);
    assert_int_equal(heeded.frames[0][1], 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_weld_a_long_gap_and_a_step_back_each_restart_the_window),
        cmocka_unit_test(a_whole_weld_gets_the_very_verdicts_of_its_frames_one_by_one),
        cmocka_unit_test(a_short_gap_is_bridged_and_a_non_finite_frame_is_invalid),
        cmocka_unit_test(any_camera_rate_gives_ticks_at_the_models_rate),
        cmocka_unit_test(the_alarm_waits_before_it_rises_and_before_it_ends),
        cmocka_unit_test(verdicts_are_scored_against_the_label_one_horizon_later),
        cmocka_unit_test(events_are_counted_as_an_operator_would_count_them),
        cmocka_unit_test(an_alarm_that_the_controller_acted_on_is_not_false),
    };
    return cmocka_run_group_tests(tests, make_model, nullptr);
}
