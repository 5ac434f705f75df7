#include "cloud/trainer/gather.h"

#include "cloud/store/releases.h"
#include "cloud/store/welds.h"

static Contender *load(const RoundJob *job, const char *hash, const json_t *settings, GError **error) {
    g_autoptr(GBytes) file = bundle_get(job->db, hash, nullptr, error);
    return file ? contender_load(job->method, file, settings, error) : nullptr;
}

static GPtrArray *place_in(const Stock *stock, const json_t *row) {
    const char *purpose = json_get_text(row, "purpose");
    return g_str_equal(purpose, "prior")      ? stock->prior
           : g_str_equal(purpose, "reserved") ? stock->reserved
           : json_get_flag(row, "held_out")   ? stock->held_out
                                              : stock->fresh;
}

/* Moves the weld's id from the lineage's other lists to "left_out". */
static void leave_out(const RoundJob *job, const json_t *row, const GError *reason) {
    json_t *id = json_object_get(row, "id"), *ids = nullptr;
    const char *key = nullptr;
    json_object_foreach (job->lineage, key, ids)
        for (size_t i = json_array_size(ids); i-- > 0;)
            if (json_equal(json_array_get(ids, i), id))
                json_array_remove(ids, i);
    if (!json_object_get(job->lineage, "left_out")) {
        g_warning("welds are left out of the round, the first because %s", reason->message);
        json_object_set_new(job->lineage, "left_out", json_array());
    }
    json_array_append(json_object_get(job->lineage, "left_out"), id);
}

static bool load_welds(const RoundJob *job, const Contender *parent, GPtrArray *stocks, GPtrArray *borrowed,
                       GError **error) {
    const size_t count = json_array_size(job->welds);
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(job->welds, count - 1 - i);
        g_autoptr(Chunk) records = progress_report(job->progress, "loading", (double)i / (double)count, error)
                                       ? weld_records(job->db, row, error)
                                       : nullptr;
        g_autoptr(GError) problem = nullptr;
        void *weld = records ? job->method->read_weld(parent->model, records, row, &problem) : nullptr;
        if (problem && error_is(problem, ERROR_CONFLICT)) {
            leave_out(job, row, problem);
            continue;
        }
        if (problem)
            g_propagate_error(error, g_steal_pointer(&problem));
        if (!weld)
            return FAIL_WITHIN(error, "weld %" PRId64 ": ", json_get_integer(row, "id"));
        const char *condition = json_get_text(row, "condition");
        g_ptr_array_add(json_get_flag(row, "borrowed")
                            ? borrowed
                            : place_in(stocks_get(stocks, job->method, condition), row),
                        weld);
    }
    return true;
}

bool gather_and_run(const RoundJob *job, RoundResult *result, GError **error) {
    g_autoptr(Contender) parent = load(job, json_get_text(job->release, "bundle"), job->settings, error);
    g_autoptr(GPtrArray) stocks = stocks_new();
    g_autoptr(GPtrArray) borrowed = g_ptr_array_new_with_free_func(job->method->free_weld);
    if (!parent || !load_welds(job, parent, stocks, borrowed, error))
        return false;
    if (json_array_size(json_object_get(job->lineage, "trained_on")) == 0)
        return FAIL(error, ERROR_INVALID,
                    "the new welds were all measured otherwise than the model's own features are");
    for (size_t i = 0; i < stocks->len; i++) {
        Stock *stock = stocks->pdata[i];
        const char *champion = json_get_text(json_object_get(job->release, "champions"), stock->condition);
        if (champion && !g_str_equal(champion, parent->bundle->hash.text) &&
            !(stock->champion = load(job, champion, nullptr, error)))
            return false;
    }
    return round_run(&(RoundPlan){parent, stocks, borrowed, job->lineage}, job->progress, result, error);
}
