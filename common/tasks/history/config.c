#include "common/tasks/history/config.h"

#include <math.h>

#define AT(member) offsetof(HistoryConfig, member)

static const char *const optimisers[] = {"adam", "adagrad", nullptr};

const Setting history_settings[] = {
    {"schema", "points", SETTING_COUNT, AT(points), 1, TRACK_MOST_POINTS},
    {"schema", "length_mm", SETTING_NUMBER, AT(length_mm), 0.01, 1e4},
    {"schema", "first_ms", SETTING_NUMBER, AT(first_ms), -1e9, 1e9},
    {"schema", "last_ms", SETTING_NUMBER, AT(last_ms), 1e-6, 1e9},
    {"schema", "interval_ms", SETTING_NUMBER, AT(interval_ms), 1e-9, 1e9},
    {"trained", "least_power_w", SETTING_NUMBER, AT(power_w.least), 0, 1e5},
    {"trained", "most_power_w", SETTING_NUMBER, AT(power_w.most), 0, 1e5},
    {"trained", "least_speed_m_s", SETTING_NUMBER, AT(speed_m_s.least), 1e-4, 50},
    {"trained", "most_speed_m_s", SETTING_NUMBER, AT(speed_m_s.most), 1e-4, 50},
    {"trained", "least_spot_um", SETTING_NUMBER, AT(spot_um.least), 1, 2e4},
    {"trained", "most_spot_um", SETTING_NUMBER, AT(spot_um.most), 1, 2e4},
    {"model", "layers", SETTING_COUNT, AT(layers), 1, HISTORY_MOST_LAYERS},
    {"model", "relaxation", SETTING_NUMBER, AT(relaxation), 0.05, 1},
    {"physics", "ambient_k", SETTING_NUMBER, AT(physics.ambient_k), 1, 3000},
    {"physics", "absorptivity", SETTING_NUMBER, AT(physics.absorptivity), 1e-4, 100},
    {"physics", "depth_um", SETTING_NUMBER, AT(physics.depth_um), 0.01, 1e6},
    {"physics", "blur_um", SETTING_NUMBER, AT(physics.blur_um), 0, 1e6},
    {"physics", "diffusion_factor", SETTING_NUMBER, AT(physics.diffusion_factor), 1e-3, 1e3},
    {"physics", "evaporation", SETTING_NUMBER, AT(physics.evaporation), 0, 1e3},
    {"physics", "nonlinearity", SETTING_NUMBER, AT(physics.nonlinearity), 0, 10},
    MATERIAL_SETTINGS(HistoryConfig),
    {"training", "steps", SETTING_COUNT, AT(training.steps), 1, 1e7},
    {"training", "learning_rate", SETTING_NUMBER, AT(training.learning_rate), 1e-7, 1},
    {"training", "batch_size", SETTING_COUNT, AT(batch_size), 1, 4096},
    {"training", "optimiser", SETTING_CHOICE, AT(optimiser), 0, 0, optimisers},
    {"training", "seed", SETTING_COUNT, AT(seed), 0, 1e15},
    {"round", "steps", SETTING_COUNT, AT(round.steps), 1, 1e7},
    {"round", "learning_rate", SETTING_NUMBER, AT(round.learning_rate), 1e-7, 1},
    {"round", "frozen_layers", SETTING_COUNT, AT(frozen_layers), 0, HISTORY_MOST_LAYERS},
    {"round", "replay_ratio", SETTING_NUMBER, AT(replay_ratio), 0, 100},
    {"round", "tolerance", SETTING_NUMBER, AT(tolerance), 1e-4, 1},
    {},
};

HistoryConfig *history_config_new(void) {
    HistoryConfig *config = g_new(HistoryConfig, 1);
    *config = (HistoryConfig){
        .points = 3,
        .length_mm = 2,
        .last_ms = 10,
        .interval_ms = 0.1,
        .power_w = {NAN, NAN},
        .speed_m_s = {NAN, NAN},
        .spot_um = {NAN, NAN},
        .layers = 8,
        .relaxation = 0.8,
        .physics = {NAN, NAN, NAN, NAN, NAN, NAN, NAN},
        .material = material_settings_default(MATERIAL_TI64),
        .training = {.steps = 400, .learning_rate = 5e-3},
        .batch_size = 128,
        .seed = 1,
        .round = {.steps = 400, .learning_rate = 5e-3},
        .replay_ratio = 1,
        .tolerance = 0.05,
    };
    return config;
}

HistoryConfig *history_config_copy(const HistoryConfig *config) {
    return settings_copy(history_settings, config, sizeof *config);
}

void history_config_free(HistoryConfig *config) {
    settings_free(history_settings, config);
}

bool history_config_apply_job(HistoryConfig *config, const json_t *settings, GError **error) {
    static const char *const allowed[] = {"round.", "training.", nullptr};
    return settings_assign_job(history_settings, settings, allowed, config, error);
}

bool history_config_check_job(const json_t *settings, GError **error) {
    g_autoptr(HistoryConfig) config = history_config_new();
    return history_config_apply_job(config, settings, error);
}

bool history_config_check_scan(const HistoryConfig *config, const Scan *scan, GError **error) {
    return scan->points == config->points ||
           FAIL(error, ERROR_INVALID, "it has %zu points, and the model %zu", scan->points, config->points);
}

bool history_config_check_tracks(const HistoryConfig *config, const GPtrArray *tracks, GError **error) {
    for (size_t i = 0; i < tracks->len; i++) {
        const Track *track = tracks->pdata[i];
        if (!history_config_check_scan(config, &track->scan, error))
            return FAIL_WITHIN(error, "track %s: ", track->name);
    }
    return true;
}
