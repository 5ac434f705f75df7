#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/samples.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

#include <float.h>
#include <math.h>

static float level_after(const float *values, size_t count) {
    Trace trace = {};
    for (size_t i = 0; i < count; i++)
        trace_step(&trace, values[i], 1);
    return trace.level;
}

static void the_first_level_is_the_median_of_five(void **) {
    Random random = random_seeded(1);
    for (size_t trial = 0; trial < 1000; trial++) {
        float values[TRACE_MEDIAN_TICKS];
        fill_normal(values, TRACE_MEDIAN_TICKS, &random);
        int balance = 0;
        float level = level_after(values, TRACE_MEDIAN_TICKS);
        for (size_t i = 0; i < TRACE_MEDIAN_TICKS; i++)
            balance += (values[i] > level + 1e-5f) - (values[i] < level - 1e-5f);
        assert_int_equal(balance, 0);
    }
}

static void a_dropout_of_two_ticks_leaves_no_growth_wherever_it_falls(void **) {
    for (size_t first = 0; first < 40; first++) {
        Trace trace = {};
        for (size_t tick = 0; tick < 50; tick++) {
            trace_step(&trace, tick == first || tick == first + 1 ? 0 : 4, 0.05f);
            if (tick >= TRACE_MEDIAN_TICKS)
                assert_between(trace_growth(&trace), -1e-6, 1e-6);
        }
    }
}

static void growth_is_the_ratio_to_the_start_at_any_zoom(void **) {
    const float zooms[] = {0.5f, 1, 3, -2};
    for (size_t i = 0; i < G_N_ELEMENTS(zooms); i++) {
        Trace trace = {};
        for (size_t tick = 0; tick < 5000; tick++)
            trace_step(&trace, trace_compress(zooms[i] * (tick < 30 ? 100.0f : 130.0f), 5), 0.05f);
        assert_between(fabsf(trace_growth(&trace)) - logf(1.3f), -0.002, 0.002);
    }
}

/* Three welds that turn bad halfway, when feature 0 grows by a third in each and feature 1 in only one. */
static GPtrArray *two_witnesses(void) {
    GPtrArray *welds = weld_array_new();
    Random random = random_seeded(1);
    const float signals[SIGNAL_COUNT] = {};
    for (int w = 0; w < 3; w++) {
        Weld *weld = weld_new("weld", "plain", 2);
        for (int64_t i = 0; i < 400; i++) {
            bool bad = i >= 200;
            float values[] = {bad ? 400 : 300, bad && w == 0 ? 900 : 300};
            values[0] += (float)(10 * random_normal(&random));
            weld_append(weld, &(Frame){i * 10000, values, signals}, bad);
        }
        g_ptr_array_add(welds, weld);
    }
    return welds;
}

static Config *config_of_two_features(void) {
    Config *config = small_config();
    assert_succeeds(config_apply(config, nullptr, (char *[]){"schema.features=a,b", nullptr}, &error));
    return config;
}

static void the_trend_follows_what_every_weld_agrees_on(void **) {
    g_autoptr(Config) config = config_of_two_features();
    g_autoptr(GPtrArray) welds = two_witnesses();
    Scaling scaling = scaling_fit(config, welds);
    assert_between(scaling.trend_weight[0] * logf(4.0f / 3), 0.9, 1.1);
    assert_between(scaling.trend_weight[1] * logf(3), 0, 0.02);
}

static void a_settling_feature_joins_the_trend_only_if_all_settle(void **) {
    g_autoptr(Config) config = config_of_two_features();
    g_autoptr(GPtrArray) welds = two_witnesses();
    assert_succeeds(config_apply(config, nullptr, (char *[]){"schema.settling_features=a", nullptr}, &error));
    assert_between(scaling_fit(config, welds).trend_weight[0], 0, 0);
    assert_succeeds(
        config_apply(config, nullptr, (char *[]){"schema.settling_features=a,b", nullptr}, &error));
    assert_between(scaling_fit(config, welds).trend_weight[0], 1, 10);
}

/* The share of the welds' windows whose last row holds more than the trend. */
static double share_with_particulars(const Model *model, const GPtrArray *welds) {
    g_autoptr(Samples) samples = samples_new(model, welds);
    double count = 0;
    for (size_t i = 0; i < samples->list->len; i++)
        count += samples_window(samples, i)[samples->window_frames * samples->width - 2] != 0;
    return count / samples->list->len;
}

static void a_model_of_few_welds_reads_only_the_trend_of_others_until_a_round(void **) {
    g_autoptr(Config) config = small_config();
    g_autoptr(GPtrArray) few = weld_simulate_series("nominal", 1, config->few_welds, 3);
    g_autoptr(GPtrArray) many = weld_simulate_series("nominal", 1, config->few_welds + 1, 3);
    g_autoptr(GPtrArray) others = weld_simulate_series("gap", 2, 3, 3);
    Scaling scaling = scaling_fit(config, few);
    g_autoptr(Model) model = model_new(config, &scaling);
    assert_between(share_with_particulars(model, few), 0.98, 1);
    assert_between(share_with_particulars(model, others), 0, 0);
    scaling_update(&model->scaling, config, few);
    assert_between(share_with_particulars(model, others), 0.99, 1);
    model->scaling = scaling_fit(config, many);
    assert_between(share_with_particulars(model, others), 0.99, 1);
}

static float awkward_value(Random *random, size_t kind) {
    const float extremes[] = {FLT_MAX, -FLT_MAX, FLT_MIN, 1e-42f, 0, 1};
    const float values[] = {0,
                            -7,
                            (float)random_normal(random),
                            1e9f + (float)random_below(random, 500),
                            (float)random_chance(random, 0.02),
                            extremes[random_below(random, G_N_ELEMENTS(extremes))]};
    return values[kind % G_N_ELEMENTS(values)];
}

static GPtrArray *awkward_welds(Random *random) {
    GPtrArray *welds = weld_array_new();
    const float signals[SIGNAL_COUNT] = {};
    size_t kinds[] = {random_below(random, 60), random_below(random, 60)};
    for (size_t count = 1 + random_below(random, 7); count > 0; count--) {
        Weld *weld = weld_new("weld", count % 2 ? "odd" : "even", 2);
        for (size_t i = 0, frames = random_below(random, 80); i < frames; i++) {
            float values[] = {awkward_value(random, kinds[0]), awkward_value(random, kinds[1])};
            weld_append(weld, &(Frame){(int64_t)i * 10000, values, signals}, (int)(i / 30));
        }
        g_ptr_array_add(welds, weld);
    }
    return welds;
}

static void any_finite_columns_give_a_scaling_that_travels_and_bounded_rows(void **) {
    g_autoptr(Config) config = config_of_two_features();
    for (uint64_t seed = 0; seed < 150; seed++) {
        Random random = random_seeded(seed);
        g_autoptr(GPtrArray) training = awkward_welds(&random);
        g_autoptr(GPtrArray) others = awkward_welds(&random);
        Scaling fitted = scaling_fit(config, training);
        Scaling scaling = {};
        g_autoptr(json_t) json = scaling_to_json(config, &fitted);
        assert_succeeds(scaling_from_json(config, json, &scaling, &error));
        assert_memory_equal(&scaling, &fitted, sizeof scaling);

        g_autoptr(Model) model = model_new(config, &scaling);
        g_autoptr(Samples) samples = samples_new(model, others);
        for (size_t i = 0; i < samples->rows->len; i++)
            assert_between(g_array_index(samples->rows, float, i), -20, 20);
    }
}

static void a_scaling_that_would_divide_by_zero_is_refused(void **) {
    g_autoptr(Config) config = small_config();
    g_autoptr(Model) model = untrained_model(config);
    model->scaling.growth_unit[3] = 0;
    g_autoptr(json_t) json = scaling_to_json(config, &model->scaling);
    assert_fails(scaling_from_json(config, json, &model->scaling, &error), "growth_unit");
}

static void the_reference_survives_a_gap(void **) {
    g_autoptr(Config) config = config_of_two_features();
    g_autoptr(GPtrArray) welds = two_witnesses();
    Scaling scaling = scaling_fit(config, welds);
    g_autoptr(Model) model = model_new(config, &scaling);
    g_autoptr(Samples) whole = samples_new(model, welds);
    Weld *last = welds->pdata[welds->len - 1];
    for (size_t i = 300; i < last->frame_count; i++)
        last->times_us[i] += 5000000;
    g_autoptr(Samples) broken = samples_new(model, welds);
    assert_true(broken->list->len < whole->list->len);
    assert_all_near(samples_window(broken, broken->list->len - 1),
                    samples_window(whole, whole->list->len - 1), whole->window_frames * whole->width, 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_level_is_the_median_of_five),
        cmocka_unit_test(a_dropout_of_two_ticks_leaves_no_growth_wherever_it_falls),
        cmocka_unit_test(growth_is_the_ratio_to_the_start_at_any_zoom),
        cmocka_unit_test(the_trend_follows_what_every_weld_agrees_on),
        cmocka_unit_test(a_settling_feature_joins_the_trend_only_if_all_settle),
        cmocka_unit_test(a_model_of_few_welds_reads_only_the_trend_of_others_until_a_round),
        cmocka_unit_test(any_finite_columns_give_a_scaling_that_travels_and_bounded_rows),
        cmocka_unit_test(a_scaling_that_would_divide_by_zero_is_refused),
        cmocka_unit_test(the_reference_survives_a_gap),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
