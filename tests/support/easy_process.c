#include "tests/support/easy_process.h"

#include "cloud/learn/train.h"

enum { FEATURES = 18, FRAMES = 150, PERIOD_US = 10000 };

Weld *easy_weld(const char *name, size_t condition, size_t stretch, Random *random) {
    const float signals[SIGNAL_COUNT] = {[SIGNAL_SPEED_MM_S] = 5};
    Weld *weld = weld_new(name, format("c%zu", condition), FEATURES);
    size_t onset = stretch * (40 + random_below(random, 20));
    for (size_t i = 0; i < stretch * FRAMES; i++) {
        int state = i < onset ? 0 : i < onset + stretch * 45 ? 1 : 2;
        float features[FEATURES];
        for (size_t feature = 0; feature < FEATURES; feature++)
            features[feature] = (float)random_between(random, -1, 1);
        features[condition % FEATURES] += (condition < FEATURES ? 8.0f : -8.0f) * (float)state;
        weld_append(weld, &(Frame){(int64_t)i * PERIOD_US, features, signals}, state);
    }
    return weld;
}

GPtrArray *easy_welds(size_t condition, uint64_t seed) {
    Random random = random_seeded(1000 * seed + condition);
    GPtrArray *welds = weld_array_new();
    for (size_t w = 0; w < EASY_WELDS; w++)
        g_ptr_array_add(welds, easy_weld(format("easy-%zu-%zu", condition, w), condition, 1, &random));
    return welds;
}

const Model *easy_model(void) {
    static Model *model;
    g_autoptr(GPtrArray) welds = easy_welds(0, 0);
    if (!model) {
        g_autoptr(Config) config = config_new();
        char *settings[] = {"model.inputs=all",         "model.scaling=fixed",   "model.window_frames=1",
                            "model.horizon_frames=0",   "model.layers=1",        "model.hidden_units=48",
                            "model.mlp_units=32",       "training.steps=300",    "round.steps=400",
                            "round.learning_rate=0.01", "round.frozen_layers=0", nullptr};
        assert_succeeds(config_apply(config, nullptr, settings, &error) &&
                        (model = train_model(config, welds, nullptr, &error)));
    }
    return model;
}

const char *easy_publish(const char *group) {
    g_autoptr(GPtrArray) welds = easy_welds(0, 0);
    publish(easy_model(), group);
    return save_welds("easy", welds);
}

Score easy_play(Cell *cell, size_t condition, uint64_t seed) {
    Score score = {};
    g_autoptr(GPtrArray) welds = easy_welds(condition, seed);
    g_autoptr(json_t) last = nullptr;
    assert_succeeds(cell_weld_all(cell, welds, &score, &error) &&
                    (last = cell_await_weld(cell, plant, &error)));
    return score;
}
