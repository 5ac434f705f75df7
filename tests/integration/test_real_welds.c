/* The default model on the four real welds. It has seen them all: bench_real_welds.c holds them out. */
#include "cloud/learn/train.h"
#include "tests/support/quality.h"
#include "tests/support/testing.h"

static GPtrArray *welds;
static Model *model;

static int train(void **) {
    g_autoptr(Config) config = config_new();
    assert_succeeds(model = train_model(config, welds, nullptr, &error));
    return 0;
}

static void a_minute_of_stable_frames_stays_stable(void **) {
    for (size_t i = 0; i < welds->len; i++) {
        for (FrameOrder order = 0; order < ORDER_COUNT; order++) {
            g_autoptr(Weld) minute = healthy_minute(welds->pdata[i], order);
            Score score = score_one_weld(model, minute);
            assert_between(score_accuracy(&score), 0.98, 1);
        }
    }
}

static void verdicts_do_not_change_when_the_rest_is_removed(void **) {
    g_autoptr(Predictor) predictor = predictor_new(model, &model->config->alarm);
    for (size_t i = 0; i < welds->len; i++) {
        const Weld *weld = welds->pdata[i];
        g_autofree Verdict *whole = predictor_run(predictor, weld);
        for (size_t end = model->config->window_frames; end < weld->frame_count; end += 67) {
            g_autoptr(Weld) start = weld_part(weld, 0, end);
            g_autofree Verdict *verdicts = predictor_run(predictor, start);
            for (size_t frame = model->config->window_frames - 1; frame < end; frame++) {
                assert_int_not_equal(verdicts[frame].state, STATE_NONE);
                assert_all_near(verdicts[frame].probabilities, whole[frame].probabilities, 3, 0);
            }
        }
    }
}

static void a_weld_that_starts_collapsed_is_caught(void **) {
    for (size_t i = 0; i < welds->len; i++) {
        const Weld *weld = welds->pdata[i];
        size_t collapse = 0;
        while (weld->labels[collapse] != weld_worst_state(weld))
            collapse++;
        g_autoptr(Weld) ending = weld_part(weld, collapse, weld->frame_count);
        Score score = score_one_weld(model, ending);
        assert_between(score_collapse_recall(&score), 0.95, 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_minute_of_stable_frames_stays_stable),
        cmocka_unit_test(verdicts_do_not_change_when_the_rest_is_removed),
        cmocka_unit_test(a_weld_that_starts_collapsed_is_caught),
    };
    welds = real_welds();
    return welds ? cmocka_run_group_tests(tests, train, nullptr) : EXIT_SKIPPED;
}
