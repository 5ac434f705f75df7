#include "cloud/learn/round.h"

#include "cloud/learn/curate.h"
#include "common/base/threads.h"

#include <math.h>

Contender *contender_load(const Method *method, GBytes *file, const json_t *settings, GError **error) {
    g_autoptr(Bundle) bundle = bundle_decode(file, nullptr, error);
    void *model = bundle ? method->load(bundle, settings, error) : nullptr;
    return model ? g_memdup2(&(Contender){method, model, g_steal_pointer(&bundle)}, sizeof(Contender))
                 : nullptr;
}

void contender_free(Contender *contender) {
    if (!contender)
        return;
    contender->method->free_model(contender->model);
    bundle_free(contender->bundle);
    g_free(contender);
}

static void stock_free(void *pointer) {
    Stock *stock = pointer;
    GPtrArray *arrays[] = {stock->fresh, stock->held_out, stock->prior, stock->reserved};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    contender_free(stock->champion);
    g_free(stock->condition);
    g_free(stock);
}

GPtrArray *stocks_new(void) {
    return g_ptr_array_new_with_free_func(stock_free);
}

static GPtrArray *welds_new(const Method *method) {
    return g_ptr_array_new_with_free_func(method->free_weld);
}

Stock *stocks_get(GPtrArray *stocks, const Method *method, const char *condition) {
    for (size_t i = 0; i < stocks->len; i++)
        if (g_str_equal(((Stock *)stocks->pdata[i])->condition, condition))
            return stocks->pdata[i];
    Stock stock = {g_strdup(condition), welds_new(method), welds_new(method), welds_new(method),
                   welds_new(method)};
    g_ptr_array_add(stocks, g_memdup2(&stock, sizeof stock));
    return stocks->pdata[stocks->len - 1];
}

void round_result_clear(RoundResult *result) {
    g_bytes_unref(result->candidate);
    json_decref(result->objections);
    json_decref(result->report);
    json_decref(result->champions);
}

typedef struct {
    const RoundPlan *plan;
    const Method *method;
    const Progress *progress;
    size_t frozen_layers;
    GPtrArray *prior; /* all that is replayed */
    char *validated;  /* a score for each stock, from cross-validation */
    GArray *trials;
    RoundResult *result;
} Round;

static const Stock *stock_at(const Round *round, size_t index) {
    return round->plan->stocks->pdata[index];
}

static void *validated_at(const Round *round, size_t index) {
    return round->validated + index * round->method->score_bytes;
}

static bool needs_folds(const Stock *stock) {
    return stock->fresh->len > 0 && stock->held_out->len == 0;
}

static Figures measure(const Contender *contender, const GPtrArray *welds) {
    g_autofree void *score = g_malloc0(contender->method->score_bytes);
    contender->method->score(contender->model, welds, score);
    return contender->method->figures(score);
}

/* Scores are of the bundle as an agent would load it, and not of the weights in memory. */
static Contender *fit_and_export(const Round *round, const GPtrArray *fresh, GBytes **file, GError **error) {
    Course course = {fresh, round->prior, round->frozen_layers, round->plan->lineage, round->progress};
    g_autoptr(GBytes) encoded = round->method->fine_tune(round->plan->parent->model, &course, error);
    if (file && encoded)
        *file = g_bytes_ref(encoded);
    return encoded ? contender_load(round->method, encoded, nullptr, error) : nullptr;
}

/* Fits without one fold of the new welds. With `all`, every condition gives up a fold; else only those that
 * need it. */
static Contender *fit_fold(const Round *round, size_t fold, bool all, GError **error) {
    g_autoptr(GPtrArray) masked = welds_new(round->method);
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    for (size_t i = 0; i < round->plan->stocks->len; i++)
        if (all || needs_folds(stock_at(round, i)))
            round->method->add_fold_side(masked, stock_at(round, i)->fresh, round->plan->parent->model, fold,
                                         FOLD_TRAINING);
        else
            g_ptr_array_extend(fresh, stock_at(round, i)->fresh, nullptr, nullptr);
    g_ptr_array_extend(fresh, masked, nullptr, nullptr);
    return fit_and_export(round, fresh, nullptr, error);
}

static void score_fold(const Contender *fitted, const Stock *stock, size_t fold, void *score) {
    g_autoptr(GPtrArray) tested = welds_new(fitted->method);
    fitted->method->add_fold_side(tested, stock->fresh, fitted->model, fold, FOLD_TEST);
    fitted->method->score(fitted->model, tested, score);
}

typedef struct {
    const Round *round;
    Contender *fitted;
    GError *error;
} FoldWork;

static void work_on_fold(size_t fold, void *works) {
    FoldWork *work = (FoldWork *)works + fold;
    work->fitted = fit_fold(work->round, fold, false, &work->error);
}

static bool cross_validate(Round *round, GError **error) {
    FoldWork works[FOLDS];
    for (size_t fold = 0; fold < FOLDS; fold++)
        works[fold] = (FoldWork){round};
    threads_share(FOLDS, work_on_fold, works);
    bool validated = true;
    for (size_t fold = 0; fold < FOLDS; fold++) {
        for (size_t i = 0; works[fold].fitted && i < round->plan->stocks->len; i++)
            if (needs_folds(stock_at(round, i)))
                score_fold(works[fold].fitted, stock_at(round, i), fold, validated_at(round, i));
        if (works[fold].error && validated)
            validated =
                FAIL(error, works[fold].error->code, "cross-validation: %s", works[fold].error->message);
        g_clear_error(&works[fold].error);
        contender_free(works[fold].fitted);
    }
    return validated;
}

/* By a fold of the training welds and by the replayed ones, so that the gate's welds stay unseen. */
static bool search_frozen_layers(Round *round, size_t most_layers, GError **error) {
    json_t *tried = json_array();
    json_object_set_new(round->result->report, "frozen_search", tried);
    size_t best_layers = round->frozen_layers;
    double best = -INFINITY;
    for (round->frozen_layers = 0; round->frozen_layers <= most_layers; round->frozen_layers++) {
        g_autoptr(Contender) fitted = fit_fold(round, FOLDS / 2, true, error);
        if (!fitted)
            return false;
        g_autofree void *score = g_malloc0(round->method->score_bytes);
        for (size_t i = 0; i < round->plan->stocks->len; i++)
            score_fold(fitted, stock_at(round, i), FOLDS / 2, score);
        double fresh = figures_merit(round->method->figures(score));
        double prior = figures_merit(measure(fitted, round->prior));
        double merit = fresh + (round->prior->len ? prior : 0);
        json_array_append_new(tried,
                              json_pack("{sI so so}", "frozen_layers", (json_int_t)round->frozen_layers,
                                        "new", json_number(fresh), "prior", json_number(prior)));
        best_layers = merit >= best ? round->frozen_layers : best_layers;
        best = fmax(merit, best);
    }
    round->frozen_layers = best_layers;
    return true;
}

typedef struct {
    const Hex *hash;
    Figures figures;
} Entrant;

static Entrant enter(const Contender *contender, const GPtrArray *welds) {
    return (Entrant){&contender->bundle->hash, measure(contender, welds)};
}

static const Entrant *better_of(const Entrant *favourite, const Entrant *other) {
    return figures_merit(other->figures) > figures_merit(favourite->figures) ? other : favourite;
}

static void add_trial(Round *round, const Stock *stock, bool is_new, const char *evidence,
                      const Entrant *candidate, const Entrant *rival) {
    Trial trial = {stock->condition, is_new, candidate->figures, rival->figures};
    g_array_append_val(round->trials, trial);
    json_t *entry = trial_to_json(&trial);
    json_object_update_new(entry,
                           json_pack("{ss ss}", "evidence", evidence, "rival_bundle", rival->hash->text));
    json_object_set_new(json_object_get(round->result->report, is_new ? "new" : "prior"), stock->condition,
                        entry);
    if (!json_object_get(round->result->champions, stock->condition))
        json_object_set_new(round->result->champions, stock->condition,
                            json_string(better_of(candidate, rival)->hash->text));
}

/* Against the best release so far, so that small losses cannot add up. */
static void try_prior(Round *round, const Stock *stock, const Contender *candidate) {
    const GPtrArray *welds = stock->reserved->len ? stock->reserved : stock->prior;
    if (welds->len == 0)
        return;
    Entrant entrant = enter(candidate, welds);
    Entrant parent = enter(round->plan->parent, welds);
    Entrant champion = stock->champion ? enter(stock->champion, welds) : parent;
    add_trial(round, stock, false,
              stock->reserved->len ? "reserved welds" : "replayed welds, which both models have seen",
              &entrant, better_of(&parent, &champion));
}

static void try_new(Round *round, size_t index, const Contender *candidate) {
    const Stock *stock = stock_at(round, index);
    if (stock->fresh->len == 0)
        return;
    bool folded = needs_folds(stock);
    Entrant entrant =
        folded ? (Entrant){&candidate->bundle->hash, round->method->figures(validated_at(round, index))}
               : enter(candidate, stock->held_out);
    Entrant parent = enter(round->plan->parent, folded ? stock->fresh : stock->held_out);
    add_trial(round, stock, true,
              folded ? "blocked cross-validation, then refitted on all" : "held-out welds", &entrant,
              &parent);
}

static bool prepare(Round *round, GPtrArray *fresh, GError **error) {
    const Tuning tuning = round->method->tuning(round->plan->parent->model);
    const Stock *scarce = nullptr;
    for (size_t i = 0; i < round->plan->stocks->len; i++) {
        const Stock *stock = stock_at(round, i);
        g_ptr_array_extend(fresh, stock->fresh, nullptr, nullptr);
        g_ptr_array_extend(round->prior, stock->prior, nullptr, nullptr);
        scarce = needs_folds(stock) ? stock : scarce;
    }
    g_ptr_array_extend(round->prior, (GPtrArray *)round->plan->borrowed, nullptr, nullptr);
    if (round->prior->len == 0 && tuning.replay_ratio > 0)
        return FAIL(error, ERROR_NOT_FOUND,
                    "there is nothing to replay, so the model would forget; load its training welds with "
                    "weldloop data import");
    if (scarce && !round->method->add_fold_side)
        return FAIL(error, ERROR_NOT_FOUND,
                    "%s has %u new welds, and needs %d so that some can be held out for the gate",
                    scarce->condition, scarce->fresh->len, LEAST_WELDS_TO_SPLIT);
    round->frozen_layers = tuning.frozen_layers;
    return (!tuning.searched_layers || search_frozen_layers(round, tuning.searched_layers, error)) &&
           (!scarce || cross_validate(round, error));
}

bool round_run(const RoundPlan *plan, const Progress *progress, RoundResult *result, GError **error) {
    const Method *method = plan->parent->method;
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    g_autoptr(GPtrArray) prior = g_ptr_array_new();
    g_autoptr(GArray) trials = g_array_new(FALSE, FALSE, sizeof(Trial));
    g_autofree char *validated = g_malloc0_n(plan->stocks->len, method->score_bytes);
    *result = (RoundResult){.report = json_pack("{s{} s{}}", "new", "prior"), .champions = json_object()};
    Round round = {plan, method, progress, 0, prior, validated, trials, result};
    g_autoptr(Contender) candidate =
        prepare(&round, fresh, error) ? fit_and_export(&round, fresh, &result->candidate, error) : nullptr;
    if (!candidate)
        return false;
    for (size_t i = 0; i < plan->stocks->len; i++) {
        if (!progress_report(progress, "gating", (double)i / plan->stocks->len, error))
            return false;
        try_prior(&round, stock_at(&round, i), candidate);
        try_new(&round, i, candidate);
    }
    result->objections = gate_objections((const Trial *)trials->data, trials->len);
    json_object_set(result->report, "objections", result->objections);
    json_object_set(result->report, "lineage", json_object_get(candidate->bundle->manifest, "lineage"));
    return true;
}
