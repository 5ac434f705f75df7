/* The history task through the command line. */
#include "cloud/learn/history_baselines.h"
#include "common/base/files.h"
#include "common/base/random.h"
#include "common/tasks/history/model_file.h"
#include "common/tasks/history/outlook.h"
#include "common/tasks/history/track_files.h"
#include "common/tasks/history/track_frames.h"
#include "tests/support/testing.h"

#include <math.h>

#define COARSE "-s", "mesh.cell_um=35"
#define HEADER "run,power_w,speed_m_s,spot_um,time_ms,start_k,middle_k,end_k\n"

static const char *model;
static const TrackDefaults measured = {2};

static int train(void **) {
    model = scratch("apidl.model");
    run_successfully("weldloop", "simulate", "history", "-o", scratch("training"), "-n", "5", COARSE);
    run_successfully("weldloop", "simulate", "history", "-o", scratch("unseen"), "-n", "2", "--seed", "2",
                     COARSE);
    run_successfully("weldloop", "train", "history", scratch("training"), "-o", model);
    return 0;
}

static GPtrArray *read_tracks(const char *path) {
    GPtrArray *tracks = nullptr;
    assert_succeeds(tracks = tracks_read((char *[]){(char *)path, nullptr}, &measured, &error));
    return tracks;
}

static double figure(const json_t *scores, const char *part, const char *name) {
    return json_get_number(part ? json_object_get(scores, part) : scores, name);
}

static void five_tracks_forecast_unseen_ones(void **) {
    const char *page = scratch("report.html");
    const json_t *scores = last_line_json(
        run_successfully("weldloop", "eval", "-m", model, scratch("unseen"), "--json", "--report", page));
    assert_between(figure(scores, nullptr, "mape"), 0.005, 0.025);
    assert_between(figure(scores, nullptr, "r2"), 0.98, 1);
    assert_between(figure(scores, nullptr, "within_10_percent"), 0.95, 1);
    assert_between(figure(scores, nullptr, "mape"), 0, figure(scores, "equation", "mape"));
    assert_between(figure(scores, "trivial", "mape"), 0.1, 1);
    g_autofree char *html = file_read_text(page, nullptr);
    assert_contains(html, "Time above melting");
    assert_contains(html, "track-2-002");
}

static void another_metal_and_more_points_train_with_adagrad(void **) {
    const char *folder = scratch("steel");
    run_successfully("weldloop", "simulate", "history", "-o", folder, "-n", "3", COARSE, "-s",
                     "material.name=steel", "-s", "track.points=5", "-s", "frames.count=60");
    run_successfully("weldloop", "train", "history", scratch("steel/track-1-001.csv"),
                     scratch("steel/track-1-002.csv"), "-o", scratch("steel.model"), "-s",
                     "material.name=steel", "-s", "training.optimiser=adagrad", "-s", "model.layers=6", "-s",
                     "training.steps=150");
    const json_t *scores = last_line_json(run_successfully("weldloop", "eval", "-m", scratch("steel.model"),
                                                           scratch("steel/track-1-003.csv"), "--json"));
    assert_int_equal(json_array_size(json_object_get(scores, "points")), 5);
    assert_between(figure(scores, nullptr, "mape"), 0, 0.06);
    assert_contains(run_program("weldloop", "eval", "-m", model, folder).err,
                    "it has 5 points, and the model 3");
}

static void the_baselines_learn_too(void **) {
    g_autoptr(HistoryModel) trained = history_model_read_file(model, nullptr);
    g_autoptr(GPtrArray) training = read_tracks(scratch("training"));
    g_autoptr(GPtrArray) unseen = read_tracks(scratch("unseen"));
    HistoryBaseline baselines[] = {history_dense_net, history_lstm};
    for (size_t i = 0; i < G_N_ELEMENTS(baselines); i++) {
        HistoryScore score = {};
        baselines[i].recipe.steps = 300;
        assert_succeeds(
            history_baseline_try(&baselines[i], trained->config, training, unseen, &score, &error));
        assert_between(history_mape(&score), 0.005, 0.1);
    }
}

static Output predict(const char *power, const char *speed) {
    return run_program("weldloop", "predict", "-m", model, "--power-w", power, "--speed-m-s", speed,
                       "--spot-um", "100");
}

static void a_forecast_is_a_table_that_reads_back_and_warns_outside_the_trained_range(void **) {
    Output inside = predict("300", "0.7");
    assert_string_equal(inside.err, "");
    g_autoptr(GPtrArray) tracks = read_tracks(scratch_file("forecast.csv", inside.out));
    assert_int_equal(track_samples(tracks->pdata[0]), 100);
    assert_contains(predict("600", "0.7").err, "outside the trained range: power 600 W (trained on ");
    const char *plan =
        scratch_file("plan.csv", "Power (W);Speed (mm/s);Spot size (mm)\n300;700;0,1\n250;500;0,1\n");
    g_autoptr(GPtrArray) planned =
        read_tracks(scratch_file("planned.csv", run_successfully("weldloop", "predict", "-m", model, plan)));
    assert_int_equal(planned->len, 2);
    assert_all_within(track_temperatures_k(planned->pdata[0], 0), track_temperatures_k(tracks->pdata[0], 0),
                      300, 0.11);
}

static void zero_speed_and_negative_power_are_refused_and_zero_power_is_cold(void **) {
    assert_contains(predict("300", "0").err, "the speed is 0");
    assert_contains(predict("-300", "0.7").err, "the power is -300 W");
    g_autoptr(GPtrArray) tracks = read_tracks(scratch_file("cold.csv", predict("0", "0.7").out));
    for (size_t i = 0; i < 300; i++)
        assert_between(track_temperatures_k(tracks->pdata[0], 0)[i], 290, 306);
}

static void uneven_time_steps_give_the_same_temperatures(void **) {
    g_autoptr(GPtrArray) tracks = read_tracks(scratch("training"));
    g_autoptr(GString) text = track_table_header(3);
    Random random = random_seeded(1);
    for (size_t i = 0; i < tracks->len; i++) {
        const Track *track = tracks->pdata[i];
        g_autoptr(Track) uneven = track_new(track->name, &track->scan);
        for (size_t sample = 0; sample < track_samples(track); sample += 1 + random_below(&random, 3)) {
            float values_k[3];
            memcpy(values_k, track_temperatures_k(track, sample), sizeof values_k);
            values_k[random_below(&random, 3)] *= random_chance(&random, 0.1) ? NAN : 1;
            track_append(uneven, track_times_ms(track)[sample], values_k);
        }
        track_table_append(text, uneven);
    }
    run_successfully("weldloop", "train", "history", scratch_file("uneven.csv", text->str), "-o",
                     scratch("uneven.model"), "-s", "training.steps=200");
    const json_t *scores = last_line_json(
        run_successfully("weldloop", "eval", "-m", scratch("uneven.model"), scratch("unseen"), "--json"));
    assert_between(figure(scores, nullptr, "mape"), 0, 0.025);
}

static void more_power_and_less_speed_keep_the_metal_molten_for_longer(void **) {
    g_autoptr(HistoryModel) trained = history_model_read_file(model, nullptr);
    g_autoptr(GPtrArray) tracks = read_tracks(scratch("unseen"));
    for (size_t i = 0; i < tracks->len; i++) {
        const Track *track = tracks->pdata[i];
        HistoryOutlook seen = {};
        for (size_t sample = 0; sample < track_samples(track); sample++) {
            seen.peak_k = MAX(seen.peak_k, track_temperatures_k(track, sample)[1]);
            seen.molten_ms += track_temperatures_k(track, sample)[1] > 1877 ? 0.1 : 0;
        }
        HistoryOutlook outlook = history_outlook(trained, &track->scan);
        assert_between(outlook.peak_k / seen.peak_k, 0.85, 1.15);
        assert_between(outlook.molten_ms - seen.molten_ms, -0.3, 0.3);
    }
    const Scan central = history_central_scan(trained);
    g_autofree ProcessMap *map = process_map_new(trained, &central);
    assert_true(map->outlooks[PROCESS_MAP_SIDE - 1][0].molten_ms >
                2 * map->outlooks[0][PROCESS_MAP_SIDE - 1].molten_ms);
    g_auto(GStrv) lines = g_strsplit(run_successfully("weldloop", "predict", "-m", model, "--map"), "\n", -1);
    assert_int_equal(g_strv_length(lines), PROCESS_MAP_SIDE * PROCESS_MAP_SIDE + 2);
}

static size_t hottest_sample(const Track *track, size_t point) {
    size_t hottest = 0;
    for (size_t sample = 0; sample < track_samples(track); sample++)
        if (track_temperatures_k(track, sample)[point] > track_temperatures_k(track, hottest)[point])
            hottest = sample;
    return hottest;
}

/* The hottest spots lie a little inside the track's ends, so the middle compares best. */
static void frames_give_the_track_that_was_filmed(void **) {
    run_successfully("weldloop", "simulate", "history", "-o", scratch("filmed"), "-n", "2", "--seed", "2",
                     "--frames", COARSE);
    g_autoptr(GPtrArray) found = read_tracks(scratch("filmed"));
    g_autoptr(GPtrArray) tables = read_tracks(scratch("unseen"));
    for (size_t i = 0; i < tables->len; i++) {
        const Track *track = found->pdata[i];
        HistoryScore by_point[3] = {};
        assert_int_equal(track_samples(track), 100);
        assert_between(track_times_ms(track)[0], -0.5001, -0.4999);
        history_score_track(&(HistoryScore){}, by_point, tables->pdata[i], track_temperatures_k(track, 0));
        assert_between(history_mape(&by_point[1]), 0, 0.07);
        for (size_t point = 0; point < 3; point++)
            assert_between((double)hottest_sample(track, point) -
                               (double)hottest_sample(tables->pdata[i], point),
                           -3, 1);
    }
    scratch_file("filmed/track-2-001/track.ini",
                 "[track]\npower_w=300\nspeed_m_s=0.1\nspot_um=100\nlength_mm=2\n"
                 "[frames]\nunit=K\nscale=2.07\nrate_hz=10000\n");
    assert_fails(track_frames_read(scratch("filmed/track-2-001"), &error),
                 "the frames end before the laser goes off");
}

static void bad_tables_are_refused_with_the_cause(void **) {
    const char *const cases[][2] = {
        {HEADER "a,300,0,100,0,300,300,300\n", "line 2: the speed is 0"},
        {HEADER "a,-300,1,100,0,300,300,300\n", "line 2: the power is -300 W"},
        {HEADER "a,300,700,100,0,300,300,300\n", "the speed is 700 m/s"},
        {HEADER "a,300,1,100,1,300,300,300\na,300,1,100,1,300,300,300\n",
         "line 3: the time of run a does not go forward"},
        {HEADER "a,300,1,100,1,300,300,300\na,400,1,100,2,300,300,300\n", "the settings of run a change"},
        {HEADER "a,300,1,100,1,25,25,25\n", "column 6 is \"25\", expected a temperature from 100"},
        {HEADER "a,300,1,100,0,300,300,300\na,300,1,100,0.5,300,300,300\na,300,1,100,0.6,2000,300,300\n",
         "point 1 heats up at 0.6 ms"},
        {HEADER, "no rows"},
        {"run,power_w,speed,spot_um,time_ms,t1_k\n", "no column is headed speed_m_s or speed_mm_s"},
        {"run,power_w,speed_m_s,spot_um,time_ms,start,middle,end\n", "column 6 needs a unit"},
        {"run,power_w,speed_m_s,spot_um,time_ms,t1_k,t3_k\n", "none left out"},
        {"run,power_w,speed_m_s,spot_um,time_ms\n", "no temperatures"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_fails(
            tracks_read((char *[]){(char *)scratch_file("bad.csv", cases[i][0]), nullptr}, &measured, &error),
            cases[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(five_tracks_forecast_unseen_ones),
        cmocka_unit_test(another_metal_and_more_points_train_with_adagrad),
        cmocka_unit_test(the_baselines_learn_too),
        cmocka_unit_test(a_forecast_is_a_table_that_reads_back_and_warns_outside_the_trained_range),
        cmocka_unit_test(zero_speed_and_negative_power_are_refused_and_zero_power_is_cold),
        cmocka_unit_test(uneven_time_steps_give_the_same_temperatures),
        cmocka_unit_test(more_power_and_less_speed_keep_the_metal_molten_for_longer),
        cmocka_unit_test(frames_give_the_track_that_was_filmed),
        cmocka_unit_test(bad_tables_are_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, train, nullptr);
}
