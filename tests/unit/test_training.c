#include "cloud/learn/prune.h"
#include "cloud/learn/replay.h"
#include "cloud/learn/train.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

/* A sample's number spells its age, condition and state, as decimal digits. */
static void stock(Replay *replay, SampleAge age, size_t condition, size_t state, size_t count) {
    for (size_t i = 0; i < count; i++)
        replay_add(replay, age, format("c%zu", condition), state, 100 * age + 10 * condition + state);
}

static void batches_hold_one_new_sample_to_two_prior_ones(void **) {
    g_autoptr(Config) config = config_new();
    for (size_t size = 1; size <= 64; size++) {
        g_autoptr(Replay) replay = replay_new(3, config->replay_ratio, size);
        stock(replay, SAMPLE_NEW, 0, 0, 1000);
        stock(replay, SAMPLE_PRIOR, 1, 0, 7);
        size_t new_in_all = 0;
        for (size_t batch = 0; batch < 30; batch++) {
            size_t drawn[64];
            size_t new_here = 0;
            replay_draw(replay, drawn, size);
            for (size_t i = 0; i < size; i++)
                new_here += drawn[i] < 100;
            assert_in_range(new_here, size / 3, (size + 2) / 3);
            new_in_all += new_here;
        }
        assert_int_equal(new_in_all, 10 * size);
    }
}

static void replay_balances_states_and_conditions_and_supplies_a_missing_state(void **) {
    g_autoptr(Replay) replay = replay_new(3, 2, 1);
    stock(replay, SAMPLE_NEW, 0, 0, 900);
    stock(replay, SAMPLE_NEW, 0, 1, 5);
    for (size_t pool_state = 0; pool_state < 3; pool_state++) {
        stock(replay, SAMPLE_PRIOR, 1, pool_state, 500);
        stock(replay, SAMPLE_PRIOR, 2, pool_state, 3);
    }
    size_t drawn[36];
    size_t by_state[3] = {};
    size_t by_condition[3] = {};
    replay_draw(replay, drawn, 36);
    for (size_t i = 0; i < 36; i++) {
        by_state[drawn[i] % 10]++;
        by_condition[drawn[i] / 10 % 10]++;
    }
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(by_state[i], 12);
        assert_int_equal(by_condition[i], 12);
    }
}

static void pruning_drops_a_frozen_picture_and_keeps_a_live_one(void **) {
    g_autoptr(Config) config = small_config();
    config->few_welds = 0;
    g_autoptr(Model) model = untrained_model(config);
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 5, 1, 4);
    g_autoptr(Samples) live = samples_new(model, welds);
    g_autoptr(GArray) kept_live = prune_near_duplicates(live);
    assert_between(kept_live->len, 0.5 * live->list->len, live->list->len);

    Weld *weld = welds->pdata[0];
    for (size_t i = 1; i < weld->frame_count; i++) {
        memcpy(weld->features + i * weld->feature_count, weld->features, weld->feature_count * sizeof(float));
        weld->labels[i] = (int8_t)(i > 200);
    }
    g_autoptr(Samples) frozen = samples_new(model, welds);
    g_autoptr(GArray) kept = prune_near_duplicates(frozen);
    assert_in_range(kept->len, 2, frozen->list->len / 10);
    assert_int_equal(samples_at(frozen, g_array_index(kept, size_t, kept->len - 1))->state, 1);
}

static bool same_bits(const Model *left, const Model *right, const char *name) {
    const Tensor *tensor = tensors_find(left->weights, name);
    return memcmp(tensor->data, tensors_find(right->weights, name)->data,
                  shape_count(tensor->shape) * sizeof(float)) == 0;
}

static void fine_tuning_leaves_two_layers_bit_identical_and_repeats_exactly(void **) {
    g_autoptr(Config) config = config_new();
    config->round.steps = 10;
    g_autoptr(Model) parent = untrained_model(config);
    g_autoptr(GPtrArray) fresh = weld_simulate_series("gap", 1, 4, 3);
    g_autoptr(GPtrArray) prior = weld_simulate_series("nominal", 1, 4, 3);
    g_autoptr(Model) tuned = train_fine_tune(parent, fresh, prior, nullptr, nullptr);
    g_autoptr(Model) again = train_fine_tune(parent, fresh, prior, nullptr, nullptr);
    for (size_t i = 0; i < tensors_count(parent->weights); i++) {
        const char *name = tensors_at(parent->weights, i)->name;
        assert_int_equal(same_bits(parent, tuned, name),
                         g_str_has_suffix(name, "_l0") || g_str_has_suffix(name, "_l1"));
        assert_true(same_bits(tuned, again, name));
    }
}

static void training_that_diverges_gives_no_model(void **) {
    g_autoptr(Config) config = small_config();
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 4, 3);
    config->training.learning_rate = 1e30;
    assert_fails(train_model(config, welds, nullptr, &error), "training diverged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_hold_one_new_sample_to_two_prior_ones),
        cmocka_unit_test(replay_balances_states_and_conditions_and_supplies_a_missing_state),
        cmocka_unit_test(pruning_drops_a_frozen_picture_and_keeps_a_live_one),
        cmocka_unit_test(fine_tuning_leaves_two_layers_bit_identical_and_repeats_exactly),
        cmocka_unit_test(training_that_diverges_gives_no_model),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
