#include "cloud/study/folds.h"
#include "cloud/study/study.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"
#include "tests/support/toy_welds.h"

#include <math.h>

static const char *const brief[] = {
    "model.hidden_units=8", "model.layers=2", "model.mlp_units=8", "training.steps=3", "round.steps=3",
    "saddle.steps=3",       nullptr};

static Config *brief_config(void) {
    Config *config = config_new();
    assert_succeeds(config_apply(config, nullptr, (char **)brief, &error));
    return config;
}

static json_t *run_study(const char *name, const Config *config, const char *values, const GPtrArray *welds,
                         const GPtrArray *prior) {
    const Study *study = study_find(name, nullptr);
    g_autoptr(GPtrArray) variants = study_variants(study, config, values, nullptr);
    g_autoptr(GPtrArray) none = weld_array_new();
    StudyPlan plan = {study, variants, welds, study->kind == STUDY_TRANSFER ? prior : none, 2, 1, nullptr};
    json_t *result = nullptr;
    assert_succeeds(result = study_run(&plan, &error));
    return result;
}

static json_t *row_of(const json_t *result, size_t index) {
    return json_array_get(json_object_get(result, "rows"), index);
}

static void every_weld_is_held_out_once_and_conditions_are_spread(void **) {
    Random random = random_seeded(1);
    for (int trial = 0; trial < 100; trial++) {
        g_autoptr(GPtrArray) welds = weld_array_new();
        const size_t count = 2 + random_below(&random, 30);
        const size_t folds = 2 + random_below(&random, count - 1);
        double rare = 0;
        for (size_t i = 0; i < count; i++) {
            bool is_rare = random_chance(&random, 0.3);
            g_ptr_array_add(welds, weld_new("weld", is_rare ? "rare" : "usual", 1));
            rare += is_rare;
        }
        g_autoptr(GHashTable) held = g_hash_table_new(nullptr, nullptr);
        for (size_t index = 0; index < folds; index++) {
            g_auto(Fold) fold = fold_new(welds, index, folds);
            assert_int_equal(fold.training->len + fold.held_out->len, count);
            double rare_here = 0;
            for (size_t i = 0; i < fold.held_out->len; i++) {
                const Weld *weld = fold.held_out->pdata[i];
                assert_true(g_hash_table_add(held, (Weld *)weld));
                assert_false(g_ptr_array_find(fold.training, weld, nullptr));
                rare_here += g_str_equal(weld->condition, "rare");
            }
            assert_between(rare_here, floor(rare / (double)folds), ceil(rare / (double)folds));
        }
        assert_int_equal(g_hash_table_size(held), count);
    }
}

static void every_study_gives_its_rows_beside_a_baseline(void **) {
    static const struct {
        const char *name;
        size_t rows;
    } expected[] = {
        {"leave-one-weld-out", 4}, {"networks", 4},      {"horizon", 6}, {"window", 5}, {"inputs", 4},
        {"ablation", 14},          {"frozen-layers", 4}, {"replay", 6}};
    g_autoptr(Config) config = brief_config();
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 3, 3);
    g_autoptr(GPtrArray) prior = weld_simulate_series("nominal", 2, 3, 3);
    assert_null(studies[G_N_ELEMENTS(expected)].name);
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        g_autoptr(json_t) result = run_study(expected[i].name, config, nullptr, welds, prior);
        assert_int_equal(json_array_size(json_object_get(result, "rows")), expected[i].rows);
        for (size_t row = 0; row < expected[i].rows; row++) {
            assert_between(json_get_number(row_of(result, row), "balanced_accuracy"), 0, 1);
            assert_between(json_get_number(row_of(result, row), "chance_balanced_accuracy"), 0.33, 1);
        }
    }
}

static double balanced(const json_t *figures) {
    return json_get_number(figures, "balanced_accuracy");
}

static void ablation_finds_the_feature_that_matters(void **) {
    g_autoptr(Config) config = toy_config();
    g_autoptr(GPtrArray) welds = toy_welds(4, false, 1);
    g_autoptr(json_t) result = run_study("ablation", config, nullptr, welds, nullptr);
    assert_string_equal(json_get_text(row_of(result, 1), "name"), "signal");
    assert_between(balanced(row_of(result, 0)), 0.95, 1);
    assert_between(balanced(row_of(result, 1)), 0.35, 0.65);
    assert_between(balanced(row_of(result, 2)), 0.95, 1);
}

static void a_weld_unlike_the_others_is_not_learned_by_heart(void **) {
    g_autoptr(Config) config = toy_config();
    g_autoptr(GPtrArray) welds = toy_welds(2, false, 1);
    g_ptr_array_extend_and_steal(welds, toy_welds(1, true, 2));
    g_autoptr(json_t) result = run_study("leave-one-weld-out", config, nullptr, welds, nullptr);
    /* Rows go by condition, so the flipped weld follows the total. */
    assert_between(balanced(row_of(result, 1)), 0, 0.6);
    assert_between(balanced(row_of(result, 2)), 0.9, 1);
}

static void replay_keeps_what_plain_fine_tuning_forgets(void **) {
    g_autoptr(Config) config = toy_config();
    g_autoptr(GPtrArray) prior = toy_welds(4, false, 1);
    g_autoptr(GPtrArray) fresh = toy_welds(4, true, 2);
    g_autoptr(json_t) result = run_study("replay", config, "0,1", fresh, prior);
    assert_between(balanced(row_of(result, 0)), 0, 0.6);
    assert_between(balanced(row_of(result, 1)), 0.9, 1);
    assert_between(balanced(json_object_get(row_of(result, 1), "prior")), 0, 0.6);
    assert_between(balanced(row_of(result, 2)), 0.9, 1);
    assert_between(balanced(json_object_get(row_of(result, 2), "prior")), 0.9, 1);
}

static void the_command_prints_a_table_and_names_mistakes(void **) {
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 3, 3);
    const char *folder = save_welds("welds", welds);
    const char *table = run_successfully("weldloop", "study", "window", folder, "--values", "3,7", "--seeds",
                                         "2", "-s", brief[0], "-s", brief[3]);
    assert_contains(table, "3 welds in 3 folds, 2 seeds");
    assert_contains(table, "\n7   ");
    assert_contains(run_program("weldloop", "study", "replay", folder).err, "--prior or --new");
    assert_contains(run_program("weldloop", "study", "window", format("%s/nominal-1-001.csv", folder)).err,
                    "at least two");

    g_autoptr(Config) config = config_new();
    assert_fails(study_find("windows", &error), "there are leave-one-weld-out, networks");
    assert_fails(study_variants(study_find("window", nullptr), config, "5,0", &error), "the value \"0\"");
    assert_fails(study_variants(study_find("ablation", nullptr), config, "colour", &error),
                 "no feature \"colour\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_weld_is_held_out_once_and_conditions_are_spread),
        cmocka_unit_test(every_study_gives_its_rows_beside_a_baseline),
        cmocka_unit_test(ablation_finds_the_feature_that_matters),
        cmocka_unit_test(a_weld_unlike_the_others_is_not_learned_by_heart),
        cmocka_unit_test(replay_keeps_what_plain_fine_tuning_forgets),
        cmocka_unit_test(the_command_prints_a_table_and_names_mistakes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
