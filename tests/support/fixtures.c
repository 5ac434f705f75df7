#include "tests/support/fixtures.h"

#include "common/base/files.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/recording.h"
#include "tests/support/testing.h"

#include <math.h>

void fill_normal(float *values, size_t count, Random *random) {
    for (size_t i = 0; i < count; i++)
        values[i] = (float)random_normal(random);
}

GPtrArray *welds_without_arc(const GPtrArray *welds) {
    GPtrArray *copies = weld_array_new();
    for (size_t w = 0; w < welds->len; w++) {
        Weld *copy = weld_copy(welds->pdata[w]);
        for (size_t frame = 0; frame < copy->frame_count; frame++)
            for (size_t i = 0; i < ARC_SIGNALS; i++)
                copy->signals[frame * SIGNAL_COUNT + SIGNAL_EN_CURRENT_A + i] = NAN;
        g_ptr_array_add(copies, copy);
    }
    return copies;
}

const char *save_welds(const char *folder, const GPtrArray *welds) {
    g_autoptr(Config) config = config_new();
    assert_succeeds(folder_make(scratch(folder), &error));
    for (size_t i = 0; i < welds->len; i++) {
        const Weld *weld = welds->pdata[i];
        assert_succeeds(
            recording_write(format("%s/%s.csv", scratch(folder), weld->name), &config->schema, weld, &error));
    }
    return scratch(folder);
}

Config *small_config(void) {
    Config *config = config_new();
    config->hidden_units = 24;
    config->layers = 3;
    config->mlp_units = 32;
    config->training.steps = 500;
    config->training.learning_rate = 5e-3;
    config->round.steps = 300;
    config->round.learning_rate = 5e-3;
    return config;
}

Model *untrained_model(const Config *config) {
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 4, 3);
    Scaling scaling = scaling_fit(config, welds);
    return model_new(config, &scaling);
}
