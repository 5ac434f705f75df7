#include "common/tasks/field/config.h"

const char *const field_variant_names[] = {"pigeornn", "geornn", "pirnn", "baseline", nullptr};

#define AT(member) offsetof(FieldConfig, member)

const Setting field_settings[] = {
    {"schema", "interval_s", SETTING_NUMBER, AT(interval_s), 0, 1e3},
    {"schema", "row_spacing_mm", SETTING_NUMBER, AT(row_spacing_mm), 0, 1e3},
    {"schema", "column_spacing_mm", SETTING_NUMBER, AT(column_spacing_mm), 0, 1e3},
    {"model", "variant", SETTING_CHOICE, AT(variant), 0, 0, field_variant_names},
    {"model", "patch", SETTING_COUNT, AT(sizes.patch), 1, 8},
    {"model", "features", SETTING_COUNT, AT(sizes.features), 1, 256},
    {"model", "channels", SETTING_COUNT, AT(sizes.channels), 1, 128},
    {"model", "kernel", SETTING_COUNT, AT(sizes.kernel), 1, 7},
    {"model", "node_channels", SETTING_COUNT, AT(sizes.node_channels), 1, 128},
    {"model", "known_frames", SETTING_COUNT, AT(known_frames), 1, FIELD_MOST_WINDOW_FRAMES},
    {"model", "horizon_frames", SETTING_COUNT, AT(horizon_frames), 2, FIELD_MOST_WINDOW_FRAMES},
    {"model", "hottest_c", SETTING_NUMBER, AT(hottest_c), 100, 1e4},
    MATERIAL_SETTINGS(FieldConfig),
    {"physics", "plate_transfer_w_m2k", SETTING_NUMBER, AT(plate_transfer_w_m2k), 0, 1e5},
    {"physics", "pde_weight", SETTING_NUMBER, AT(pde_weight), 0, 0.99},
    {"training", "steps", SETTING_COUNT, AT(training.steps), 1, 1e7},
    {"training", "batch_size", SETTING_COUNT, AT(training.batch_size), 1, 256},
    {"training", "learning_rate", SETTING_NUMBER, AT(training.learning_rate), 1e-7, 1},
    {"training", "crop_rows", SETTING_COUNT, AT(crop_rows), 12, FIELD_MOST_SIDE},
    {"training", "crop_columns", SETTING_COUNT, AT(crop_columns), 12, FIELD_MOST_SIDE},
    {"training", "seed", SETTING_COUNT, AT(seed), 0, 1e15},
    {"round", "steps", SETTING_COUNT, AT(round.steps), 1, 1e7},
    {"round", "batch_size", SETTING_COUNT, AT(round.batch_size), 1, 256},
    {"round", "learning_rate", SETTING_NUMBER, AT(round.learning_rate), 1e-7, 1},
    {"round", "frozen_layers", SETTING_COUNT, AT(frozen_layers), 0, 1 + PIGEORNN_CELLS},
    {"round", "replay_ratio", SETTING_NUMBER, AT(replay_ratio), 0, 100},
    {"round", "tolerance", SETTING_NUMBER, AT(tolerance), 1e-4, 1},
    {},
};

FieldConfig *field_config_new(void) {
    FieldConfig *config = g_new(FieldConfig, 1);
    *config = (FieldConfig){
        .sizes = {.patch = 3, .features = 32, .channels = 16, .kernel = 1, .node_channels = 16},
        .known_frames = 5,
        .horizon_frames = 5,
        .hottest_c = 1850,
        .material = material_settings_default(MATERIAL_STEEL),
        .pde_weight = 0.3,
        .training = {.steps = 3000, .batch_size = 4, .learning_rate = 0.012},
        .crop_rows = 18,
        .crop_columns = 30,
        .seed = 1,
        .round = {.steps = 1200, .batch_size = 6, .learning_rate = 0.01},
        .replay_ratio = 2,
        .tolerance = 0.08,
    };
    return config;
}

FieldConfig *field_config_copy(const FieldConfig *config) {
    return settings_copy(field_settings, config, sizeof *config);
}

void field_config_free(FieldConfig *config) {
    settings_free(field_settings, config);
}

bool field_config_apply_job(FieldConfig *config, const json_t *settings, GError **error) {
    static const char *const allowed[] = {"round.", "physics.", "training.seed", nullptr};
    return settings_assign_job(field_settings, settings, allowed, config, error);
}

bool field_config_check_job(const json_t *settings, GError **error) {
    g_autoptr(FieldConfig) config = field_config_new();
    return field_config_apply_job(config, settings, error);
}

FieldSequence field_config_shape(const FieldConfig *config) {
    return (FieldSequence){
        .grid = {.row_spacing_mm = config->row_spacing_mm, .column_spacing_mm = config->column_spacing_mm},
        .interval_s = config->interval_s};
}

void field_config_take_shape(FieldConfig *config, const FieldSequence *sequence) {
    config->interval_s = sequence->interval_s;
    config->row_spacing_mm = sequence->grid.row_spacing_mm;
    config->column_spacing_mm = sequence->grid.column_spacing_mm;
}

bool field_config_check_fit(const FieldConfig *config, const FieldSequence *sequence, GError **error) {
    const FieldSequence like = field_config_shape(config);
    return field_sequence_check_like(sequence, &like, error);
}
