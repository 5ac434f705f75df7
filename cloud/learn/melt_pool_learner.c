/* Fits the melt-pool task's pure functions to the trainer's interface. */
#include "cloud/learn/assess.h"
#include "cloud/learn/folds.h"
#include "cloud/learn/join.h"
#include "cloud/learn/learner_table.h"
#include "cloud/learn/train.h"
#include "common/tasks/melt_pool/gauge.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/records.h"
#include "common/tasks/melt_pool/score.h"

static json_t *assess(const Line *line, const json_t *weld, const Chunk *records, const json_t *kept,
                      GError **error) {
    g_autoptr(Config) config = model_manifest_config(json_object_get(weld, "manifest"), error);
    WeldCase weld_case = {config,
                          records,
                          json_object_get(weld, "seam_labels"),
                          json_get_text(weld, "join_problem"),
                          json_object_get(weld, "corrections"),
                          kept,
                          line->learning.accuracy_floor,
                          json_get_flag(weld, "shadow_is_incumbent"),
                          json_get_flag(weld, "labeler_in_doubt")};
    return config ? assess_weld(&weld_case, error) : nullptr;
}

static const Config *config_of(const void *model) {
    return ((const Model *)model)->config;
}

static void *load(const Bundle *bundle, const json_t *settings, GError **error) {
    g_autoptr(Model) model = model_from_bundle(bundle, error);
    return model && config_apply_job(model->config, settings, error) ? g_steal_pointer(&model) : nullptr;
}

static Tuning tuning(const void *model) {
    const Config *config = config_of(model);
    return (Tuning){config->replay_ratio, config->frozen_layers,
                    config->frozen_search == FROZEN_BY_SEARCH ? config->layers : 0};
}

static void *read_weld(const void *model, const Chunk *records, const json_t *row, GError **error) {
    g_autoptr(Weld) weld = weld_from_chunk(records, json_object_get(row, "labels"), config_of(model), error);
    if (!weld || !weld_check_origin(weld, origin_of_config(config_of(model)), error))
        return nullptr;
    weld_set_condition(weld, json_get_text(row, "condition"));
    return g_steal_pointer(&weld);
}

static GBytes *fine_tune(const void *parent, const Course *course, GError **error) {
    g_autoptr(Model) start = model_copy(parent);
    start->config->frozen_layers = course->frozen_layers;
    g_autoptr(Model) fitted = train_fine_tune(start, course->fresh, course->prior, course->progress, error);
    if (!fitted)
        return nullptr;
    json_object_update(fitted->lineage, (json_t *)course->lineage);
    return model_encode(fitted, error);
}

static void score(const void *model, const GPtrArray *welds, void *total) {
    Score more = score_model(model, welds);
    score_add(total, &more);
}

static Figures figures(const void *total) {
    return (Figures){
        .frames = (double)score_frame_count(total),
        .stable_frames = (double)score_label_count(total, STATE_STABLE),
        .accuracy = score_accuracy(total),
        .balanced_accuracy = score_balanced_accuracy(total),
        .collapse_recall = score_collapse_recall(total),
        .false_alarm_rate = score_false_alarm_rate(total),
        .baseline = score_majority_accuracy(total),
        .welds = (double)((const Score *)total)->welds,
        .warned_collapses = (double)score_warned_collapses(total),
    };
}

static void add_fold_side(GPtrArray *copies, const GPtrArray *welds, const void *model, size_t fold,
                          FoldSide side) {
    folds_add_side(copies, welds, config_of(model), fold, side);
}

const Learner melt_pool_learner = {
    .task = MELT_POOL_TASK,
    .join = join_labels,
    .assess = assess,
    .method = {load, (GDestroyNotify)model_free, tuning, read_weld, (GDestroyNotify)weld_free, fine_tune,
               sizeof(Score), score, figures, add_fold_side},
};
