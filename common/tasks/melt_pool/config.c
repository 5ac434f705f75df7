#include "common/tasks/melt_pool/config.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/tasks/melt_pool/saddle.h"
#include "common/tasks/vision/segmenter.h"

static const char *const networks[] = {"lstm-mlp", "gru-mlp", "rnn-mlp", "lstm", nullptr};
static const char *const no_yes[] = {"no", "yes", nullptr};
static const char *const input_groups[] = {"camera", "xray", "all", nullptr};
static const char *const scalings[] = {"causal", "fixed", "running", nullptr};
static const char *const saddle_nets[] = {"shared", "separate", nullptr};
static const char *const saddle_origins[] = {"zero", "median", nullptr};

#define AT(member) offsetof(Config, member)

const Setting config_settings[] = {
    {"schema", "features", SETTING_NAMES, AT(schema.features), 1, MAX_FEATURES, nullptr},
    {"schema", "xray_features", SETTING_NAMES, AT(schema.xray_features), 0, MAX_FEATURES, nullptr},
    {"schema", "settling_features", SETTING_NAMES, AT(schema.settling_features), 0, MAX_FEATURES, nullptr},
    {"schema", "classes", SETTING_NAMES, AT(schema.classes), 2, MAX_CLASSES, nullptr},
    {"schema", "seam_classes", SETTING_NAMES, AT(schema.seam_classes), 0, MAX_CLASSES, nullptr},
    {"schema", "rate_hz", SETTING_NUMBER, AT(schema.rate_hz), 0.1, 10000, nullptr},
    {"model", "network", SETTING_CHOICE, AT(network), 0, 0, networks},
    {"model", "inputs", SETTING_CHOICE, AT(inputs), 0, 0, input_groups},
    {"model", "leave_out", SETTING_NAMES, AT(leave_out), 0, MAX_FEATURES, nullptr},
    {"model", "scaling", SETTING_CHOICE, AT(scaling), 0, 0, scalings},
    {"model", "window_frames", SETTING_COUNT, AT(window_frames), 1, 500, nullptr},
    {"model", "horizon_frames", SETTING_COUNT, AT(horizon_frames), 0, 1000, nullptr},
    {"model", "hidden_units", SETTING_COUNT, AT(hidden_units), 1, 1024, nullptr},
    {"model", "layers", SETTING_COUNT, AT(layers), 1, 8, nullptr},
    {"model", "mlp_units", SETTING_COUNT, AT(mlp_units), 1, 4096, nullptr},
    {"model", "longest_gap_ms", SETTING_NUMBER, AT(longest_gap_ms), 0, 10000, nullptr},
    {"alarm", "threshold", SETTING_NUMBER, AT(alarm.threshold), 0.01, 0.9999, nullptr},
    {"alarm", "raise_ms", SETTING_NUMBER, AT(alarm.raise_ms), 0, 60000, nullptr},
    {"alarm", "release_ms", SETTING_NUMBER, AT(alarm.release_ms), 0, 60000, nullptr},
    {"training", "steps", SETTING_COUNT, AT(training.steps), 0, 1e7, nullptr},
    {"training", "batch_size", SETTING_COUNT, AT(training.batch_size), 1, 4096, nullptr},
    {"training", "learning_rate", SETTING_NUMBER, AT(training.learning_rate), 1e-9, 1, nullptr},
    {"training", "seed", SETTING_COUNT, AT(seed), 0, UINT32_MAX, nullptr},
    {"training", "few_welds", SETTING_COUNT, AT(few_welds), 0, MOST_FEW_WELDS, nullptr},
    {"round", "steps", SETTING_COUNT, AT(round.steps), 0, 1e7, nullptr},
    {"round", "batch_size", SETTING_COUNT, AT(round.batch_size), 1, 4096, nullptr},
    {"round", "learning_rate", SETTING_NUMBER, AT(round.learning_rate), 1e-9, 1, nullptr},
    {"round", "frozen_layers", SETTING_COUNT, AT(frozen_layers), 0, 8, nullptr},
    {"round", "frozen_search", SETTING_CHOICE, AT(frozen_search), 0, 0, no_yes},
    {"round", "replay_ratio", SETTING_NUMBER, AT(replay_ratio), 0, 100, nullptr},
    {"saddle", "nets", SETTING_CHOICE, AT(saddle.nets), 0, 0, saddle_nets},
    {"saddle", "origin", SETTING_CHOICE, AT(saddle.origin), 0, 0, saddle_origins},
    {"saddle", "noise", SETTING_NUMBER, AT(saddle.noise), 0, 10, nullptr},
    {"saddle", "stretch", SETTING_NUMBER, AT(saddle.stretch), 0, 10, nullptr},
    {"saddle", "steps", SETTING_COUNT, AT(saddle.recipe.steps), 1, 1e7, nullptr},
    {"saddle", "batch_size", SETTING_COUNT, AT(saddle.recipe.batch_size), 1, 4096, nullptr},
    {"saddle", "learning_rate", SETTING_NUMBER, AT(saddle.recipe.learning_rate), 1e-9, 1, nullptr},
    {},
};

#define XRAY_FEATURES                                                                                        \
    "saddle_depth,saddle_offset,front_channel_area,rear_inlet_channel_area,rear_outlet_channel_area"
#define OUTLET_FEATURES "outlet_axis,outlet_perimeter,outlet_area,outlet_compactness,outlet_eccentricity"

Config *config_new(void) {
    Config *config = g_new(Config, 1);
    *config = (Config){
        .schema.features = g_strsplit(
            "pool_length,pool_length_ahead,pool_length_behind," XRAY_FEATURES ","
            "inlet_axis,inlet_perimeter,inlet_area,inlet_compactness,inlet_eccentricity," OUTLET_FEATURES,
            ",", -1),
        .schema.xray_features = g_strsplit(XRAY_FEATURES, ",", -1),
        .schema.settling_features = g_strsplit(OUTLET_FEATURES, ",", -1),
        .schema.classes = g_strsplit("quasistable,nonstationary,instability", ",", -1),
        .schema.seam_classes = g_strsplit("intact,irregular,severed", ",", -1),
        .schema.rate_hz = 100,
        .leave_out = g_new0(char *, 1),
        .window_frames = 20,
        .horizon_frames = 5,
        .hidden_units = 64,
        .layers = 4,
        .mlp_units = 128,
        .longest_gap_ms = 100,
        .alarm = {.threshold = 0.9, .raise_ms = 150, .release_ms = 200},
        .training = {.batch_size = 32, .learning_rate = 3e-3},
        .seed = 1,
        .few_welds = MOST_FEW_WELDS,
        .round = {.batch_size = 36, .learning_rate = 3e-3},
        .frozen_layers = 2,
        .replay_ratio = 2,
        .saddle = {.noise = 0.05,
                   .stretch = 1,
                   .recipe = {.steps = 3000, .batch_size = 64, .learning_rate = 1e-2}},
    };
    return config;
}

Config *config_copy(const Config *config) {
    Config *copy = settings_copy(config_settings, config, sizeof *config);
    saddle_ref(copy->xray_estimator);
    segmenter_ref(copy->segmenter);
    return copy;
}

void config_free(Config *config) {
    if (!config)
        return;
    settings_clear(config_settings, config);
    saddle_unref(config->xray_estimator);
    segmenter_unref(config->segmenter);
    g_free(config);
}

bool config_apply(Config *config, const char *path, char **assignments, GError **error) {
    if (path && !settings_read_file(config_settings, path, config, error))
        return false;
    for (; assignments && *assignments; assignments++)
        if (!settings_assign(config_settings, *assignments, config, error))
            return false;
    return config_check(config, error);
}

bool config_apply_job(Config *config, const json_t *settings, GError **error) {
    static const char *const allowed[] = {"round.", "alarm.", "training.seed", nullptr};
    return settings_assign_job(config_settings, settings, allowed, config, error);
}

bool config_check_job(const json_t *settings, GError **error) {
    g_autoptr(Config) config = config_new();
    return config_apply_job(config, settings, error);
}

static int find_name(GStrv names, const char *name) {
    for (int i = 0; names[i]; i++)
        if (text_matches(names[i], name))
            return i;
    return -1;
}

bool config_check(const Config *config, GError **error) {
    for (char **name = config->leave_out; *name; name++)
        if (find_name(config->schema.features, *name) < 0)
            return FAIL(error, ERROR_INVALID, "[model] leave_out: the schema has no feature \"%s\"", *name);
    if (config_inputs(config).count == 0)
        return FAIL(error, ERROR_INVALID, "[model] inputs and leave_out leave no feature to read");
    if (find_name(config->schema.classes, "invalid") >= 0)
        return FAIL(error, ERROR_INVALID,
                    "[schema] classes: \"invalid\" is kept for frames that have no verdict");
    return true;
}

Inputs config_inputs(const Config *config) {
    Inputs inputs = {};
    for (size_t i = 0; config->schema.features[i]; i++) {
        const char *name = config->schema.features[i];
        InputGroup group = find_name(config->schema.xray_features, name) >= 0 ? INPUTS_XRAY : INPUTS_CAMERA;
        if ((config->inputs == INPUTS_ALL || config->inputs == group) &&
            find_name(config->leave_out, name) < 0)
            inputs.features[inputs.count++] = i;
    }
    return inputs;
}

Inputs schema_group(const Schema *schema, InputGroup group) {
    return config_inputs(&(Config){.schema = *schema, .inputs = group, .leave_out = (char *[]){nullptr}});
}

int64_t config_horizon_us(const Config *config) {
    return (int64_t)config->horizon_frames * schema_period_us(&config->schema);
}

bool schema_is_settling(const Schema *schema, size_t feature) {
    return find_name(schema->settling_features, schema->features[feature]) >= 0;
}

size_t schema_feature_count(const Schema *schema) {
    return g_strv_length(schema->features);
}

size_t schema_class_count(const Schema *schema) {
    return g_strv_length(schema->classes);
}

int64_t schema_period_us(const Schema *schema) {
    return us_from_seconds(1 / schema->rate_hz);
}

int schema_find_class(const Schema *schema, const char *label) {
    size_t count = schema_class_count(schema);
    if (*label == '-')
        return -1;
    int found = find_name(schema->classes, label);
    if (found < 0 && g_strv_length(schema->seam_classes) == count)
        found = find_name(schema->seam_classes, label);
    /* An index, perhaps as a spreadsheet writes it: 1, 1.0 or 1,00. */
    if (found < 0 && g_ascii_isdigit(*label) && (size_t)(*label - '0') < count &&
        (!label[1] || (strchr(".,", label[1]) && !label[2 + strspn(label + 2, "0")])))
        found = *label - '0';
    return found;
}
