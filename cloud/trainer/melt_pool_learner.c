/* Brings the store's rows to the melt-pool task's pure functions. */
#include "cloud/learn/assess.h"
#include "cloud/learn/join.h"
#include "cloud/store/releases.h"
#include "cloud/store/welds.h"
#include "cloud/trainer/learner.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/records.h"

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
    return config ? assess_weld(&weld_case, error) : NULL;
}

static Model *load_model(Db *db, const char *hash, GError **error) {
    g_autoptr(GBytes) file = bundle_get(db, hash, NULL, error);
    return file ? model_decode(file, error) : NULL;
}

static GPtrArray *place_for(const json_t *row, GPtrArray *materials, GPtrArray *borrowed) {
    if (json_get_flag(row, "borrowed"))
        return borrowed;
    const Material *material = materials_get(materials, json_get_text(row, "condition"));
    const char *purpose = json_get_text(row, "purpose");
    return g_str_equal(purpose, "prior")      ? material->prior
           : g_str_equal(purpose, "reserved") ? material->reserved
           : json_get_flag(row, "held_out")   ? material->held_out
                                              : material->fresh;
}

static bool load_welds(const RoundJob *job, const Config *config, GPtrArray *materials, GPtrArray *borrowed,
                       GError **error) {
    const size_t count = json_array_size(job->welds);
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(job->welds, count - 1 - i);
        g_autoptr(Chunk) records = progress_report(job->progress, "loading", (double)i / (double)count, error)
                                       ? weld_records(job->db, row, error)
                                       : NULL;
        Weld *weld = records ? weld_from_chunk(records, json_object_get(row, "labels"), config, error) : NULL;
        if (!weld)
            return FAIL_WITHIN(error, "weld %" PRId64 ": ", json_get_integer(row, "id"));
        weld_set_condition(weld, json_get_text(row, "condition"));
        g_ptr_array_add(place_for(row, materials, borrowed), weld);
    }
    return true;
}

static bool run_round(const RoundJob *job, RoundResult *result, GError **error) {
    g_autoptr(Model) parent = load_model(job->db, json_get_text(job->release, "bundle"), error);
    g_autoptr(GPtrArray) materials = materials_new();
    g_autoptr(GPtrArray) borrowed = weld_array_new();
    if (!parent || !config_apply_job(parent->config, job->settings, error) ||
        !load_welds(job, parent->config, materials, borrowed, error))
        return false;
    size_t prior = borrowed->len;
    for (size_t i = 0; i < materials->len; i++) {
        Material *material = materials->pdata[i];
        const char *champion = json_get_text(json_object_get(job->release, "champions"), material->condition);
        if (champion && !g_str_equal(champion, parent->hash.text) &&
            !(material->champion = load_model(job->db, champion, error)))
            return false;
        prior += material->prior->len;
    }
    if (prior == 0 && parent->config->replay_ratio > 0)
        return FAIL(error, ERROR_NOT_FOUND,
                    "there is nothing to replay, so the model would forget; load its training welds with "
                    "weldloop data import");
    return round_run(&(RoundPlan){parent, materials, borrowed, job->lineage}, job->progress, result, error);
}

const Learner melt_pool_learner = {MELT_POOL_TASK, join_labels, assess, run_round};
