#include "cloud/study/study.h"

#include "cloud/learn/train_saddle.h"
#include "cloud/study/figures.h"
#include "cloud/study/folds.h"

enum { RESULT_VERSION = 1 };

typedef struct {
    const StudyPlan *plan;
    size_t fold_count;
    Score *scores;       /* [row][seed] */
    Score *prior_scores; /* likewise */
    GPtrArray *names;    /* of the rows; borrowed */
    size_t trainings_done;
    Progress progress; /* of one training */
} Run;

static bool report_overall(void *context, [[maybe_unused]] const char *stage, double fraction) {
    const Run *run = context;
    const StudyPlan *plan = run->plan;
    size_t trainings = plan->seeds * run->fold_count * plan->variants->len;
    return progress_report(plan->progress, plan->study->name,
                           ((double)run->trainings_done + fraction) / (double)trainings, nullptr);
}

static Model *train_with_own_saddle(Config *config, const GPtrArray *welds, const Progress *progress,
                                    GError **error) {
    g_autoptr(Saddle) saddle = train_saddle(config, welds, nullptr, error);
    return saddle && saddle_attach(saddle, config, error)
               ? train_with_estimates(config, welds, progress, error)
               : nullptr;
}

/* One seed on one fold. */
typedef struct {
    size_t seed;
    Fold welds;
    Fold prior;
    Model *parent; /* in a transfer study, the first variant's model */
} Trial;

static Model *train_variant(Run *run, const Trial *trial, const Variant *variant, GError **error) {
    g_autoptr(Config) config = config_copy(variant->config);
    config->seed += trial->seed;
    if (variant->kind == VARIANT_ESTIMATED)
        return train_with_own_saddle(config, trial->welds.training, &run->progress, error);
    if (variant->kind == VARIANT_TUNED) {
        g_assert(trial->parent);
        Model parent = *trial->parent;
        parent.config = config;
        return train_fine_tune(&parent, trial->welds.training, trial->prior.training, &run->progress, error);
    }
    const Fold *source = run->plan->study->kind == STUDY_TRANSFER ? &trial->prior : &trial->welds;
    return train_model(config, source->training, &run->progress, error);
}

static Score score_variant(const Variant *variant, const Model *model, const GPtrArray *welds) {
    if (variant->kind != VARIANT_ESTIMATED)
        return score_model(model, welds);
    g_autoptr(GPtrArray) bare = welds_without_xray(welds, &model->config->schema);
    return score_model(model, bare);
}

static bool run_trial(Run *run, size_t seed, size_t fold, GError **error) {
    const StudyPlan *plan = run->plan;
    g_auto(Fold) welds = fold_new(plan->welds, fold, run->fold_count);
    g_auto(Fold) prior = fold_new(plan->prior, fold, run->fold_count);
    g_autoptr(Model) first = nullptr;
    for (size_t row = 0; row < plan->variants->len; row++, run->trainings_done++) {
        const Variant *variant = plan->variants->pdata[row];
        g_autoptr(Model) model = train_variant(run, &(Trial){seed, welds, prior, first}, variant, error);
        if (!model)
            return FAIL_WITHIN(error, "row \"%s\", fold %zu of %zu: ", variant->name, fold + 1,
                               run->fold_count);
        Score score = score_variant(variant, model, welds.held_out);
        Score on_prior = score_variant(variant, model, prior.held_out);
        score_add(&run->scores[row * plan->seeds + seed], &score);
        score_add(&run->prior_scores[row * plan->seeds + seed], &on_prior);
        run->names->pdata[row] = variant->name;
        if (plan->study->kind == STUDY_EACH_WELD) {
            run->scores[(1 + fold) * plan->seeds + seed] = score;
            run->names->pdata[1 + fold] = ((const Weld *)welds.held_out->pdata[0])->name;
        }
        if (row == 0)
            first = g_steal_pointer(&model);
    }
    return true;
}

static json_t *result_of(const Run *run) {
    const StudyPlan *plan = run->plan;
    json_t *rows = json_array();
    for (size_t row = 0; row < run->names->len; row++) {
        json_t *json = json_pack("{ss}", "name", run->names->pdata[row]);
        json_object_update_new(json, figures_over_seeds(run->scores + row * plan->seeds, plan->seeds));
        if (plan->study->kind == STUDY_TRANSFER)
            json_object_set_new(json, "prior",
                                figures_over_seeds(run->prior_scores + row * plan->seeds, plan->seeds));
        json_array_append_new(rows, json);
    }
    return json_pack("{si ss ss? sI sI sI sI so}", "version", RESULT_VERSION, "study", plan->study->name,
                     "setting", plan->study->setting, "welds", (json_int_t)plan->welds->len, "prior_welds",
                     (json_int_t)plan->prior->len, "folds", (json_int_t)run->fold_count, "seeds",
                     (json_int_t)plan->seeds, "rows", rows);
}

json_t *study_run(const StudyPlan *plan, GError **error) {
    const StudyKind kind = plan->study->kind;
    size_t fewest = kind == STUDY_TRANSFER ? MIN(plan->welds->len, plan->prior->len) : plan->welds->len;
    if (fewest < 2)
        return FAIL_NULL(error, ERROR_INVALID, "a study holds whole welds out, so it needs at least two%s",
                         kind == STUDY_TRANSFER ? " prior and two new ones" : "");
    const size_t fold_count = kind == STUDY_EACH_WELD ? fewest : MIN(fewest, plan->most_folds);
    const size_t row_count = plan->variants->len + (kind == STUDY_EACH_WELD ? fold_count : 0);
    g_autofree Score *scores = g_new0(Score, row_count * plan->seeds);
    g_autofree Score *prior_scores = g_new0(Score, row_count * plan->seeds);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_set_size(names, (int)row_count);
    Run run = {plan, fold_count, scores, prior_scores, names, .progress = {report_overall, &run}};
    for (size_t seed = 0; seed < plan->seeds; seed++)
        for (size_t fold = 0; fold < fold_count; fold++)
            if (!run_trial(&run, seed, fold, error))
                return nullptr;
    return result_of(&run);
}
