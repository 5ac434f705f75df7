#include "cloud/store/listings.h"

#include "cloud/store/query.h"

const Listing agent_listing = {
    "agent", "agent_list", "agent_details", {"group", "task", "cell", "role", "state"}};
const Listing audit_listing = {"entry", "audit", "audit", {"actor", "action"}, true};
const Listing cell_listing = {"cell", "cell_list", "cell_list", {"group", "task", "cell"}};
const Listing job_listing = {"job", "job_list", "job_details", {"group", "task", "state"}};
const Listing line_listing = {"line", "line_list", "line_list", {"group", "task"}};
const Listing release_listing = {
    "release", "release_list", "release_details", {"group", "task", "state", "bundle"}};
const Listing rollout_listing = {
    "rollout", "rollout_list", "rollout_details", {"group", "task", "stage", "release"}};
const Listing token_listing = {"token", "token_list", "token_list", {"role"}};
const Listing weld_listing = {
    "weld",
    "weld_list",
    "weld_details",
    {"part", "work_order", "purpose", "name", "cell", "status", "bundle", "condition", "group", "task"},
    true};

/* The filter whose index the query is to follow, or NULL. */
static const char *leading_filter(const Listing *listing, const json_t *query) {
    for (const char *const *filter = listing->filters; listing->indexed && *filter; filter++)
        if (json_object_get(query, *filter))
            return *filter;
    return nullptr;
}

json_t *listing_page(Db *db, const Listing *listing, const json_t *query, GError **error) {
    g_autoptr(GString) sql = g_string_new(nullptr);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    gint64 limit = PAGE_DEFAULT;
    g_string_printf(sql, "SELECT * FROM %s WHERE true", listing->list_view);
    const char *leader = leading_filter(listing, query);
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach ((json_t *)query, key, value) {
        if (g_str_equal(key, "limit")) {
            if (!g_ascii_string_to_signed(json_string_value(value), 10, 1, PAGE_MOST, &limit, nullptr))
                return FAIL_NULL(error, ERROR_INVALID, "limit must be from 1 to %d", PAGE_MOST);
            continue;
        }
        g_ptr_array_add(texts, (char *)json_string_value(value));
        if (g_str_equal(key, "before"))
            g_string_append_printf(sql, " AND id < $%u", texts->len);
        else if (g_strcmp0(key, leader) == 0) /* a range, for the reason that latest_welds() gives */
            g_string_append_printf(sql, " AND \"%s\" BETWEEN $%u AND $%u", key, texts->len, texts->len);
        else if (g_strv_contains(listing->filters, key))
            g_string_append_printf(sql, " AND \"%s\" = $%u", key, texts->len);
        else
            return FAIL_NULL(error, ERROR_INVALID, "this list has no filter \"%s\"", key);
    }
    g_string_append_printf(sql, " ORDER BY \"%s\" DESC, id DESC LIMIT %" PRId64, leader ? leader : "id",
                           limit + 1);
    json_t *items = db_rows_with(db, error, sql->str, texts);
    if (!items)
        return nullptr;
    bool more = json_array_remove(items, limit) == 0;
    return json_pack("{so sO?}", "items", items, "next",
                     more ? json_object_get(json_array_get(items, limit - 1), "id") : nullptr);
}

json_t *listing_item(Db *db, const Listing *listing, int64_t id, GError **error) {
    g_autofree char *sql = g_strdup_printf("SELECT * FROM %s WHERE id = $1", listing->details_view);
    return db_require(db_row(db, error, sql, "i", id), error, ERROR_NOT_FOUND, "there is no %s %" PRId64,
                      listing->noun, id);
}

json_t *listing_gauges(Db *db, GError **error) {
    /* Names hold no control characters, so JSON's quoting is also Prometheus's. */
    return db_rows(
        db, error,
        "WITH a AS MATERIALIZED (SELECT state, faults, running_release, waiting_records, dropped_records,"
        "   format('cell=%s,role=%s,task=%s,group=%s', to_json(cell), to_json(role), to_json(task), to_json(\"group\"))"
        "   AS labels FROM agent_list WHERE state <> 'revoked')"
        " SELECT name, help, string_agg(format(E'weldloop_%s{%s} %s\\n', name, labels, coalesce(value, 0)), '') AS lines"
        " FROM (SELECT g.name, g.help, labels, g.value FROM a, LATERAL (VALUES"
        "   ('agent_online', 'Whether the agent has reported in the last 10 s.', (state = 'online')::int::bigint),"
        "   ('agent_faults', 'How many faults the agent has.', jsonb_array_length(faults)),"
        "   ('agent_running_release', 'The release that the agent says it runs.', running_release),"
        "   ('agent_waiting_records', 'Records in the spool.', waiting_records::bigint),"
        "   ('agent_dropped_records', 'Records that the agent has had to drop.', dropped_records::bigint)"
        "  ) g (name, help, value)"
        "  UNION ALL SELECT 'jobs', 'Jobs by state.', 'state=' || to_json(state), count(*) FROM jobs GROUP BY state"
        "  UNION ALL SELECT 'rollouts', 'Rollouts by stage.', 'stage=' || to_json(stage), count(*)"
        "   FROM rollouts GROUP BY stage"
        "  UNION ALL SELECT 'pending_runs', 'Runs that wait for a trainer.', '', count(*) FROM runs"
        "   WHERE pending AND closed"
        "  UNION ALL SELECT 'raw_bytes', 'The size of the raw records.', '', sum(bytes)::bigint FROM partitions"
        " ) gauges GROUP BY name, help ORDER BY name",
        "");
}
