#include "tests/support/toy_welds.h"

#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

enum { FRAMES = 400, CALM_FRAMES = 100, PERIOD_US = 10000 };

GPtrArray *toy_welds(size_t count, bool flipped, uint64_t seed) {
    Random random = random_seeded(seed);
    GPtrArray *welds = weld_array_new();
    for (size_t w = 0; w < count; w++) {
        Weld *weld = weld_new(format("toy-%zu", w), flipped ? "flipped" : "plain", 2);
        bool bad = false;
        for (int64_t i = 0; i < FRAMES; i++) {
            bad ^= i >= CALM_FRAMES && random_chance(&random, 0.02);
            float features[2];
            fill_normal(features, 2, &random);
            features[0] += bad != flipped ? 120 : 100;
            features[1] += flipped ? 8 : 0;
            weld_append(weld, &(Frame){i * PERIOD_US, features, (float[SIGNAL_COUNT]){}}, bad);
        }
        g_ptr_array_add(welds, weld);
    }
    return welds;
}

Config *toy_config(void) {
    Config *config = config_new();
    const char *path =
        scratch_file("toy.ini", "[schema]\nfeatures = signal, noise\nclasses = good, bad\n"
                                "[model]\nscaling = fixed\nlayers = 1\nhidden_units = 8\nmlp_units = 8\n"
                                "window_frames = 2\nhorizon_frames = 0\n"
                                "[training]\nsteps = 150\nlearning_rate = 0.02\n"
                                "[round]\nsteps = 200\nlearning_rate = 0.02\nfrozen_layers = 0\n");
    assert_succeeds(config_apply(config, path, nullptr, &error));
    return config;
}
