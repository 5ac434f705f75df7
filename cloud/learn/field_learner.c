/* Fits the field task to the trainer's interface. A layer's later frames are its labels. */
#include "cloud/learn/field_train.h"
#include "cloud/learn/learner_table.h"
#include "common/tasks/field/cooling.h"
#include "common/tasks/field/model_file.h"
#include "common/tasks/field/records.h"
#include "common/tasks/field/score.h"

#include <math.h>

/* Replayed layers are many, and neighbouring windows nearly alike. */
enum { MOST_GATE_WINDOWS = 300 };

static FieldSequence *read_layer(const FieldConfig *config, const Chunk *records, size_t *first,
                                 GError **error) {
    g_autoptr(FieldSequence) layer = field_sequence_from_chunk(records, first, error);
    bool too_short = layer && layer->frames < config->known_frames + config->horizon_frames;
    if (too_short)
        return FAIL_NULL(error, ERROR_INVALID, "it has only %zu frames in a row", layer->frames);
    return layer && field_config_check_fit(config, layer, error) ? g_steal_pointer(&layer) : nullptr;
}

/* The tally's parts are the frames with the arc off, and those with it on. */
typedef struct {
    Tally tally;
    double arc_on_errors;
} LiveScore;

static void add_live_error(LiveScore *score, const FieldConfig *config, bool arc_on, double error) {
    if (isnan(error))
        return;
    score->tally.total[arc_on]++;
    score->tally.right[arc_on] += error <= config->tolerance;
    score->arc_on_errors += arc_on ? error : 0;
}

static json_t *hottest_c(const FieldSequence *layer, size_t frames) {
    size_t hottest = field_hottest_node(layer->temperature_k, frames * field_grid_nodes(&layer->grid));
    return json_number(layer->temperature_k[hottest] - ZERO_CELSIUS_K);
}

static json_t *assess([[maybe_unused]] const Line *line, const json_t *weld, const Chunk *records,
                      [[maybe_unused]] const json_t *kept, GError **error) {
    size_t first = 0;
    g_autoptr(FieldConfig) config = field_manifest_config(json_object_get(weld, "manifest"), error);
    g_autoptr(FieldSequence) layer = config ? read_layer(config, records, &first, error) : nullptr;
    if (!layer)
        return nullptr;
    LiveScore active = {};
    LiveScore shadow = {};
    for (size_t frame = 0; frame < layer->frames; frame++) {
        FieldErrors errors = field_record_errors(records, first + frame);
        add_live_error(&active, config, field_arc_is_on(layer, frame), errors.active);
        add_live_error(&shadow, config, field_arc_is_on(layer, frame), errors.shadow);
    }
    json_t *summary =
        json_pack("{sf so so s{so so}}", "duration_s", (double)(layer->frames - 1) * layer->interval_s,
                  "interlayer_c", hottest_c(layer, 1), "peak_c", hottest_c(layer, layer->frames), "score",
                  "accuracy", json_number(tally_accuracy(&active.tally)), "max_error",
                  json_number(active.arc_on_errors / active.tally.total[true]));
    return assess_measured(layer->temperature_k, layer->frames * field_grid_nodes(&layer->grid), summary,
                           &active.tally, &shadow.tally);
}

static const FieldConfig *config_of(const void *model) {
    return ((const FieldModel *)model)->config;
}

static void *load(const Bundle *bundle, const json_t *settings, GError **error) {
    g_autoptr(FieldModel) model = field_model_from_bundle(bundle, error);
    return model && field_config_apply_job(model->config, settings, error) ? g_steal_pointer(&model)
                                                                           : nullptr;
}

static Tuning tuning(const void *model) {
    return (Tuning){config_of(model)->replay_ratio, config_of(model)->frozen_layers};
}

static void *read_weld(const void *model, const Chunk *records, [[maybe_unused]] const json_t *row,
                       GError **error) {
    return read_layer(config_of(model), records, &(size_t){}, error);
}

static GBytes *fine_tune(const void *parent, const Course *course, GError **error) {
    g_autoptr(FieldModel) model = field_fine_tune(parent, course, error);
    return model ? field_model_encode(model, error) : nullptr;
}

/* All at the model's horizon. */
typedef struct {
    FieldStepScore model;
    FieldStepScore still;
    size_t layers;
} GateScore;

static void score(const void *model, const GPtrArray *layers, void *total) {
    const FieldTrial trial = {WINDOWS_ARC_ON, config_of(model)->horizon_frames, MOST_GATE_WINDOWS};
    GateScore *sums = total;
    field_score_horizon(&sums->model, field_network_forecaster, model, layers, trial);
    field_score_horizon(&sums->still, field_still_forecaster, model, layers, trial);
    sums->layers += layers->len;
}

static Figures figures(const void *total) {
    const GateScore *sums = total;
    return (Figures){.frames = sums->model.windows,
                     .welds = (double)sums->layers,
                     .baseline = field_mean_max_error(&sums->still),
                     .error_name = "the worst node's error",
                     .error = field_mean_max_error(&sums->model)};
}

const Learner field_learner = {
    .task = FIELD_TASK,
    .assess = assess,
    .method = {load, (GDestroyNotify)field_model_free, tuning, read_weld, (GDestroyNotify)field_sequence_free,
               fine_tune, sizeof(GateScore), score, figures},
};
