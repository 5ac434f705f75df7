#include "cloud/learn/round.h"

#include "cloud/learn/folds.h"
#include "cloud/learn/gate.h"
#include "cloud/learn/train.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/score.h"

#include <math.h>

static void material_free(void *pointer) {
    Material *material = pointer;
    GPtrArray *arrays[] = {material->fresh, material->held_out, material->prior, material->reserved};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    model_free(material->champion);
    g_free(material->condition);
    g_free(material);
}

GPtrArray *materials_new(void) {
    return g_ptr_array_new_with_free_func(material_free);
}

Material *materials_get(GPtrArray *materials, const char *condition) {
    for (size_t i = 0; i < materials->len; i++)
        if (g_str_equal(((Material *)materials->pdata[i])->condition, condition))
            return materials->pdata[i];
    Material material = {g_strdup(condition), weld_array_new(), weld_array_new(), weld_array_new(),
                         weld_array_new()};
    g_ptr_array_add(materials, g_memdup2(&material, sizeof material));
    return materials->pdata[materials->len - 1];
}

void round_result_clear(RoundResult *result) {
    g_bytes_unref(result->candidate);
    json_decref(result->objections);
    json_decref(result->report);
    json_decref(result->champions);
}

typedef struct {
    const RoundPlan *plan;
    const Progress *progress;
    Model *start;     /* the parent, with the frozen layers that this round uses */
    GPtrArray *prior; /* all that is replayed */
    Score *validated; /* by material, from cross-validation */
    GArray *trials;
    RoundResult *result;
} Round;

static const Material *material_at(const Round *round, size_t index) {
    return round->plan->materials->pdata[index];
}

static bool needs_folds(const Material *material) {
    return material->fresh->len > 0 && material->held_out->len == 0;
}

/* Scores are of the bundle as an agent would load it, and not of the weights in memory. */
static Model *fit_and_export(const Round *round, const GPtrArray *fresh, GBytes **file, GError **error) {
    g_autoptr(Model) fitted = train_fine_tune(round->start, fresh, round->prior, round->progress, error);
    if (!fitted)
        return NULL;
    json_object_update(fitted->lineage, (json_t *)round->plan->lineage);
    g_autoptr(GBytes) encoded = model_encode(fitted, error);
    if (file && encoded)
        *file = g_bytes_ref(encoded);
    return encoded ? model_decode(encoded, error) : NULL;
}

/* Fits without one fold of the new welds, and adds that fold's scores by material. With `all`, every
 * condition gives up a fold; else only those that need it. */
static Model *fit_fold(const Round *round, size_t fold, bool all, Score *scores, GError **error) {
    const Config *config = round->start->config;
    g_autoptr(GPtrArray) masked = weld_array_new();
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    for (size_t i = 0; i < round->plan->materials->len; i++)
        if (all || needs_folds(material_at(round, i)))
            folds_add_side(masked, material_at(round, i)->fresh, config, fold, FOLD_TRAINING);
        else
            g_ptr_array_extend(fresh, material_at(round, i)->fresh, NULL, NULL);
    g_ptr_array_extend(fresh, masked, NULL, NULL);
    Model *model = fit_and_export(round, fresh, NULL, error);
    for (size_t i = 0; model && i < round->plan->materials->len; i++) {
        g_autoptr(GPtrArray) tested = weld_array_new();
        if (all || needs_folds(material_at(round, i)))
            folds_add_side(tested, material_at(round, i)->fresh, config, fold, FOLD_TEST);
        Score score = score_model(model, tested);
        score_add(&scores[i], &score);
    }
    return model;
}

typedef struct {
    size_t fold;
    Score *scores;
    GError *error;
} FoldWork;

static void work_on_fold(void *item, void *round) {
    FoldWork *work = item;
    model_free(fit_fold(round, work->fold, false, work->scores, &work->error));
}

/* The folds are independent, and each fit uses one core. */
static bool cross_validate(Round *round, GError **error) {
    const size_t count = round->plan->materials->len;
    bool needed = false;
    for (size_t i = 0; i < count; i++)
        needed |= needs_folds(material_at(round, i));
    if (!needed)
        return true;
    FoldWork works[FOLDS];
    g_autofree Score *scores = g_new0(Score, FOLDS * count);
    GThreadPool *pool =
        g_thread_pool_new(work_on_fold, round, (int)MIN(g_get_num_processors(), FOLDS), TRUE, NULL);
    for (size_t fold = 0; fold < FOLDS; fold++) {
        works[fold] = (FoldWork){fold, scores + fold * count};
        g_thread_pool_push(pool, &works[fold], NULL);
    }
    g_thread_pool_free(pool, FALSE, TRUE);
    bool validated = true;
    for (size_t fold = 0; fold < FOLDS; fold++) {
        for (size_t i = 0; i < count; i++)
            score_add(&round->validated[i], &works[fold].scores[i]);
        if (works[fold].error && validated)
            validated =
                FAIL(error, works[fold].error->code, "cross-validation: %s", works[fold].error->message);
        g_clear_error(&works[fold].error);
    }
    return validated;
}

/* By a fold of the training welds and by the replayed ones, so that the gate's welds stay unseen. */
static bool search_frozen_layers(Round *round, GError **error) {
    Config *config = round->start->config;
    json_t *tried = json_array();
    json_object_set_new(round->result->report, "frozen_search", tried);
    size_t best_layers = config->frozen_layers;
    double best = -1;
    for (config->frozen_layers = 0; config->frozen_layers <= config->layers; config->frozen_layers++) {
        g_autofree Score *scores = g_new0(Score, round->plan->materials->len);
        g_autoptr(Model) model = fit_fold(round, FOLDS / 2, true, scores, error);
        if (!model)
            return false;
        Score fresh = {0};
        for (size_t i = 0; i < round->plan->materials->len; i++)
            score_add(&fresh, &scores[i]);
        Score prior = score_model(model, round->prior);
        double merit =
            score_balanced_accuracy(&fresh) + (round->prior->len ? score_balanced_accuracy(&prior) : 0);
        json_array_append_new(tried,
                              json_pack("{sI so so}", "frozen_layers", (json_int_t)config->frozen_layers,
                                        "new", json_number(score_balanced_accuracy(&fresh)), "prior",
                                        json_number(score_balanced_accuracy(&prior))));
        best_layers = merit >= best ? config->frozen_layers : best_layers;
        best = fmax(merit, best);
    }
    config->frozen_layers = best_layers;
    return true;
}

static Figures figures_of(const Score *score) {
    return (Figures){(double)score_frame_count(score),
                     (double)score_label_count(score, STATE_STABLE),
                     score_accuracy(score),
                     score_balanced_accuracy(score),
                     score_collapse_recall(score),
                     score_false_alarm_rate(score)};
}

static json_t *figures_to_json(const Figures *figures) {
    return json_pack("{so so so so}", "accuracy", json_number(figures->accuracy), "balanced_accuracy",
                     json_number(figures->balanced_accuracy), "collapse_recall",
                     json_number(figures->collapse_recall), "false_alarm_rate",
                     json_number(figures->false_alarm_rate));
}

typedef struct {
    const Model *model;
    Score score;
} Entrant;

static void add_trial(Round *round, const Material *material, bool is_new, const char *evidence,
                      const Entrant *candidate, const Entrant *rival) {
    Trial trial = {material->condition, is_new, figures_of(&candidate->score), figures_of(&rival->score)};
    g_array_append_val(round->trials, trial);
    json_object_set_new(json_object_get(round->result->report, is_new ? "new" : "prior"), material->condition,
                        json_pack("{ss sI sI so so so ss}", "evidence", evidence, "welds",
                                  (json_int_t)rival->score.welds, "frames", (json_int_t)trial.rival.frames,
                                  "majority_accuracy", json_number(score_majority_accuracy(&rival->score)),
                                  "candidate", figures_to_json(&trial.candidate), "rival",
                                  figures_to_json(&trial.rival), "rival_bundle", rival->model->hash.text));
    const Entrant *best =
        trial.candidate.balanced_accuracy >= trial.rival.balanced_accuracy ? candidate : rival;
    if (!json_object_get(round->result->champions, material->condition))
        json_object_set_new(round->result->champions, material->condition,
                            json_string(best->model->hash.text));
}

static Entrant enter(const Model *model, const GPtrArray *welds) {
    return (Entrant){model, score_model(model, welds)};
}

/* Against the best release so far, so that small losses cannot add up. */
static void try_prior(Round *round, const Material *material, const Model *candidate) {
    const GPtrArray *welds = material->reserved->len ? material->reserved : material->prior;
    if (welds->len == 0)
        return;
    Entrant entrant = enter(candidate, welds);
    Entrant parent = enter(round->plan->parent, welds);
    Entrant champion = material->champion ? enter(material->champion, welds) : parent;
    add_trial(round, material, false,
              material->reserved->len ? "reserved welds" : "replayed welds, which both models have seen",
              &entrant,
              score_balanced_accuracy(&champion.score) > score_balanced_accuracy(&parent.score) ? &champion
                                                                                                : &parent);
}

static void try_new(Round *round, size_t index, const Model *candidate) {
    const Material *material = material_at(round, index);
    if (material->fresh->len == 0)
        return;
    bool folded = needs_folds(material);
    Entrant entrant =
        folded ? (Entrant){candidate, round->validated[index]} : enter(candidate, material->held_out);
    Entrant parent = enter(round->plan->parent, folded ? material->fresh : material->held_out);
    add_trial(round, material, true,
              folded ? "blocked cross-validation, then refitted on all" : "held-out welds", &entrant,
              &parent);
}

bool round_run(const RoundPlan *plan, const Progress *progress, RoundResult *result, GError **error) {
    g_autoptr(Model) start = model_copy(plan->parent);
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    g_autoptr(GPtrArray) prior = g_ptr_array_new();
    g_autoptr(GArray) trials = g_array_new(FALSE, FALSE, sizeof(Trial));
    g_autofree Score *validated = g_new0(Score, plan->materials->len);
    *result = (RoundResult){.report = json_pack("{s{} s{}}", "new", "prior"), .champions = json_object()};
    Round round = {plan, progress, start, prior, validated, trials, result};
    for (size_t i = 0; i < plan->materials->len; i++) {
        g_ptr_array_extend(fresh, material_at(&round, i)->fresh, NULL, NULL);
        g_ptr_array_extend(prior, material_at(&round, i)->prior, NULL, NULL);
    }
    g_ptr_array_extend(prior, (GPtrArray *)plan->borrowed, NULL, NULL);
    if ((start->config->frozen_search == FROZEN_BY_SEARCH && !search_frozen_layers(&round, error)) ||
        !cross_validate(&round, error))
        return false;
    g_autoptr(Model) candidate = fit_and_export(&round, fresh, &result->candidate, error);
    if (!candidate)
        return false;
    for (size_t i = 0; i < plan->materials->len; i++) {
        if (!progress_report(progress, "gating", (double)i / plan->materials->len, error))
            return false;
        try_prior(&round, material_at(&round, i), candidate);
        try_new(&round, i, candidate);
    }
    result->objections = gate_objections((const Trial *)trials->data, trials->len);
    json_object_set(result->report, "objections", result->objections);
    json_object_set(result->report, "lineage", candidate->lineage);
    return true;
}
