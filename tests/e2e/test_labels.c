/* Labels land on the right frames or are set aside, and engineers have the last word. */
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/records.h"
#include "tests/support/fleet.h"

#include <signal.h>

static int set_up(void **state) {
    plant_up(state);
    weldloop("group", "set", "learning.start=on-request");
    weldloop("data", "import", good_model_welds());
    publish(good_model(), nullptr);
    return 0;
}

static Weld *collapsing_weld(const char *condition, uint64_t seed) {
    return weld_simulate(&(SimPlan){condition, SIM_COLLAPSES, .duration_s = 4, .seed = seed},
                         format("part-%" PRIu64, seed));
}

static json_t *details_of(const json_t *row) {
    return api_get(format("/v1/welds/%" PRId64, json_get_integer(row, "id")));
}

static json_t *await_details(const Cell *cell) {
    g_autoptr(json_t) row = nullptr;
    assert_succeeds(row = cell_await_weld(cell, plant, &error));
    return details_of(row);
}

static json_t *play(Cell *cell, const Weld *weld, const int8_t *seen) {
    assert_succeeds(cell_weld(cell, weld, seen, nullptr, &error));
    return await_details(cell);
}

/* Within two frames, which is what measuring a clock on a busy machine allows. */
static void expect_labels_in_place(const json_t *details, const Weld *weld, const Schema *schema) {
    g_autoptr(json_t) expected = spans_from_labels(weld->labels, weld->frame_count, schema->classes);
    const json_t *found = json_object_get(details, "labels");
    assert_string_equal(json_get_text(details, "status"), "corrected");
    for (size_t i = 0; i < json_array_size(expected); i++) {
        const json_t *span = json_array_get(found, i);
        double first = json_number_value(json_array_get(json_array_get(expected, i), 0));
        assert_between(json_number_value(json_array_get(span, 0)), first - 2, first + 2);
        assert_true(json_equal(json_array_get(span, 1), json_array_get(json_array_get(expected, i), 1)));
    }
}

static void labels_fit_although_the_two_clocks_differ_and_step(void **) {
    Cell *cell = enrolled_cell("clocks", nullptr);
    set_clock(&cell->predictor, -7);
    set_clock(&cell->labeler, 86400);
    assert_succeeds(cell_start(cell, &error));
    g_autoptr(Weld) weld = collapsing_weld("nominal", 1);
    await_running(cell, 1);
    await_value(agent_path(&cell->labeler), "state", "\"online\"");
    expect_labels_in_place(play(cell, weld, nullptr), weld, &cell->config->schema);

    /* Between welds, and with no server to measure against. */
    process_stop(plant->server, SIGTERM);
    set_clock(&cell->labeler, -3);
    assert_succeeds(cell_weld(cell, weld, nullptr, nullptr, &error) && plant_start_server(plant, &error));
    expect_labels_in_place(await_details(cell), weld, &cell->config->schema);

    assert_succeeds(cell_start_weld(cell, &error));
    for (size_t i = 0; i < weld->frame_count; i++) {
        Verdict verdict;
        if (i == weld->frame_count / 2)
            set_clock(&cell->predictor, -6);
        cell_send_frame(cell, weld, i);
        assert_succeeds(cell_read_verdict(cell, &verdict, &error));
    }
    assert_succeeds(cell_end_weld(cell, weld, nullptr, &error));
    assert_contains(json_get_text(await_details(cell), "reason"), "the predictor's clock stepped by");

    /* A camera whose own clock has drifted from its device's: nothing can measure that, but it shows. */
    cell->labeler.clock_error_us += 300000;
    json_t *shifted = play(cell, weld, nullptr);
    assert_string_equal(json_get_text(shifted, "status"), "set_aside");
    assert_contains(json_get_text(shifted, "reason"), "later than the frames");
}

static void a_labeler_gone_wrong_teaches_nothing_and_is_named(void **) {
    static const char *const reasons[] = {"every label is quasistable", "every label is nonstationary",
                                          "every label is instability", "look random"};
    Cell *sound = started_cell("sound", nullptr);
    weld_some(sound, "nominal", 3, 4);
    Random random = random_seeded(1);
    for (size_t fault = 0; fault < G_N_ELEMENTS(reasons); fault++) {
        Cell *cell = started_cell(format("faulty-%zu", fault), nullptr);
        g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 10 + fault, 8, 4);
        for (size_t w = 0; w < welds->len; w++) {
            const Weld *weld = welds->pdata[w];
            g_autofree int8_t *seen = g_new(int8_t, weld->frame_count);
            for (size_t i = 0; i < weld->frame_count; i++)
                seen[i] = (int8_t)(fault < 3 ? fault : random_below(&random, 3));
            json_t *details = play(cell, weld, seen);
            /* Short of a collapse, "all stable" may well be true. */
            if (fault != STATE_STABLE || weld_worst_state(weld) == SIM_INSTABILITY)
                assert_null(json_get_text(details, "purpose"));
        }
        assert_contains(run_successfully("weldloop", "agent", "list", "--cell", cell->name), reasons[fault]);
    }
    assert_int_equal(json_array_size(json_object_get(api_get(agent_path(&sound->labeler)), "faults")), 0);

    /* The gate turns down what a round makes of the rest, or it is no worse. */
    weldloop("job", "start");
    const json_t *job = await_words("/v1/jobs", "ended_at", "Z");
    if (g_str_equal(json_get_text(job, "state"), "rejected"))
        return;
    assert_string_equal(json_get_text(job, "state"), "published");
    run_successfully("weldloop", "release", "download", format("%" PRId64, json_get_integer(job, "release")),
                     "-o", scratch("after.model"));
    g_autoptr(Model) after = model_read_file(scratch("after.model"), nullptr);
    g_autoptr(GPtrArray) fresh = weld_simulate_series("nominal", 50, 30, 4);
    Score scores[] = {score_model(good_model(), fresh), score_model(after, fresh)};
    assert_between(score_balanced_accuracy(&scores[1]), score_balanced_accuracy(&scores[0]) - 0.02, 1);
}

static void an_engineer_outranks_the_labeler_and_can_export_the_result(void **) {
    Cell *cell = started_cell("engineer", nullptr);
    g_autoptr(Weld) weld = collapsing_weld("nominal", 2);
    g_autofree int8_t *stuck = g_new0(int8_t, weld->frame_count);
    assert_string_equal(json_get_text(play(cell, weld, stuck), "status"), "doubted");
    json_t *row = first_item(weldloop("data", "list", "--part", "part-2"));
    const char *id = format("%" PRId64, json_get_integer(row, "id"));
    const char *path = format("/v1/welds/%s", id);
    assert_int_equal(json_get_integer(row, "release"), 1);
    const json_t *alarm =
        json_array_get(json_object_get(json_object_get(details_of(row), "summary"), "alarms"), 0);
    double speed_mm_s = weld_frame(weld, 0).signals[SIGNAL_SPEED_MM_S];
    assert_between(json_get_number(alarm, "position_mm") / json_get_number(alarm, "at_s"), 0.999 * speed_mm_s,
                   1.001 * speed_mm_s);

    assert_contains(run_program("weldloop", "data", "correct", id, "melted").err, "\"melted\" is none of");
    assert_contains(run_program("weldloop", "data", "correct", id, "severed", "--from-mm", "900").err,
                    "past the weld's end");
    g_autofree char *table = g_strdelimit(
        g_strdup_printf("Radiography\nState;From mm;To mm;Weld\nSEVERED;%.3f;900;w1\nsevered;0;9;w2\n",
                        1.495 * speed_mm_s),
        ".", ',');
    weldloop("data", "inspect", id, scratch_file("inspection.csv", table));
    weldloop("data", "correct", id, "unknown", "--to-s", "0.495");
    await_value(path, "labels", "[[50,\"quasistable\"],[150,\"instability\"]]");
    await_value(path, "purpose", "\"new\"");

    run_successfully("weldloop", "data", "export", id, "-o", scratch("weld.csv"));
    g_autoptr(GPtrArray) read = recording_read((char *[]){(char *)scratch("weld.csv"), nullptr}, cell->config,
                                               NEED_FEATURES | NEED_LABELS, nullptr);
    const Weld *exported = read->pdata[0];
    assert_int_equal(exported->frame_count, weld->frame_count);
    assert_memory_equal(exported->features, weld->features,
                        weld->frame_count * weld->feature_count * sizeof(float));
    assert_memory_equal(exported->labels + 149, "\0\2", 2);
    run_successfully("weldloop", "train", "melt-pool", scratch("weld.csv"), "-o", scratch("m"), "--set",
                     "training.steps=2");

    weldloop("data", "exclude", id);
    assert_null(json_get_text(await_value(path, "status", "\"excluded\""), "purpose"));
    weldloop("data", "include", id);
    await_value(path, "purpose", "\"new\"");
}

/* The recipe says "nominal", whatever the truth. Returns the condition that the weld is filed under. */
static const char *play_unannounced(Cell *cell, const char *truth, uint64_t seed) {
    g_autoptr(Weld) weld = collapsing_weld(truth, seed);
    weld_set_condition(weld, "nominal");
    return json_get_text(play(cell, weld, nullptr), "condition");
}

static void an_unannounced_shift_becomes_a_condition_of_its_own(void **) {
    Cell *cell = started_cell("shift", nullptr);
    assert_string_equal(play_unannounced(cell, "nominal", 20), "nominal");
    /* It takes a weld that the model gets wrong. */
    for (uint64_t seed = 21; g_str_equal(play_unannounced(cell, "gap", seed), "nominal"); seed++)
        assert_true(seed < 24);
    for (uint64_t seed = 30; seed < 34; seed++) {
        assert_string_equal(play_unannounced(cell, "gap", seed), "nominal~2");
        assert_string_equal(play_unannounced(cell, "nominal", seed), "nominal");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(an_unannounced_shift_becomes_a_condition_of_its_own, cells_down),
        cmocka_unit_test_teardown(labels_fit_although_the_two_clocks_differ_and_step, cells_down),
        cmocka_unit_test_teardown(an_engineer_outranks_the_labeler_and_can_export_the_result, cells_down),
        cmocka_unit_test_teardown(a_labeler_gone_wrong_teaches_nothing_and_is_named, cells_down),
    };
    return cmocka_run_group_tests(tests, set_up, plant_down);
}
