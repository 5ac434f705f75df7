/* The fleet by cell: what each is doing, how well, and what needs attention. */
#include "cloud/api/handlers.h"
#include "common/tasks/task.h"

#include <math.h>

/* A minute of frames at 100 Hz. A cell that keeps up has about a second's. */
enum { WORRYING_BACKLOG = 6000 };
enum { WORRYING_SEAMS = 3 };

/* The places in a row of the view's `welds`. */
enum { SEVERITY, MODEL, TALLY };

static json_t *describe_agents(json_t *agents, int64_t *backlog) {
    json_t *attention = json_array();
    size_t index = 0;
    json_t *agent = nullptr;
    json_array_foreach (agents, index, agent) {
        const char *role = json_get_text(agent, "role");
        const char *state = json_get_text(agent, "state");
        bool online = g_str_equal(state, "online");
        if (g_str_equal(state, "offline"))
            json_array_append_new(attention, json_sprintf("The %s has gone silent.", role));
        if (online && json_get_flag(agent, "runs_model") && !json_get_text(agent, "running"))
            json_array_append_new(attention, json_sprintf("The %s has no model to run.", role));
        const json_t *faults = json_object_get(agent, "faults");
        for (size_t i = 0; i < json_array_size(faults); i++)
            json_array_append_new(attention, json_sprintf("The %s reports %s", role,
                                                          json_string_value(json_array_get(faults, i))));
        *backlog += json_get_integer(agent, "waiting_records");
    }
    if (*backlog >= WORRYING_BACKLOG)
        json_array_append_new(attention, json_string("Records are piling up in its spool."));
    return attention;
}

/* Over those of the latest welds that the running model watched. */
static Tally tally_welds(const json_t *welds, const char *running, json_t *severities) {
    Tally tally = {};
    size_t index = 0;
    json_t *weld = nullptr;
    json_array_foreach (welds, index, weld) {
        const char *model = json_string_value(json_array_get(weld, MODEL));
        json_array_append(severities, json_array_get(weld, SEVERITY));
        Tally more = tally_from_json(json_array_get(weld, TALLY));
        if (model && running && g_str_has_prefix(running, model))
            tally_add(&tally, &more);
    }
    return tally;
}

static size_t count_troubled_in_a_row(const json_t *severities) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(severities); i++)
        if (json_is_integer(json_array_get(severities, i)))
            count = json_integer_value(json_array_get(severities, i)) > 0 ? count + 1 : 0;
    return count;
}

static const char *state_of(const json_t *agent) {
    const char *state = json_get_text(agent, "state");
    return !g_str_equal(state, "online") ? state : json_get_flag(agent, "welding") ? "welding" : "idle";
}

static json_t *read_list(const json_t *cell, const char *key) {
    return json_loads(json_get_text(cell, key), 0, nullptr);
}

/* Turns a row of the view into what the API shows. `lines` keeps those that have been read, by id. */
static bool describe_cell(Db *db, GHashTable *lines, json_t *cell, GError **error) {
    int64_t line_id = json_get_integer(cell, "line_id");
    Line *line = g_hash_table_lookup(lines, &line_id);
    if (!line && (line = line_get(db, line_id, error)))
        g_hash_table_insert(lines, &line->id, line);
    if (!line)
        return false;
    g_autoptr(json_t) agents = read_list(cell, "agents");
    g_autoptr(json_t) welds = read_list(cell, "welds");
    const json_t *first = json_array_get(agents, 0);
    int64_t backlog = 0;
    json_t *attention = describe_agents(agents, &backlog);
    json_t *severities = json_array();
    Tally tally = tally_welds(welds, json_get_text(first, "running"), severities);
    double accuracy = tally_accuracy(&tally);
    /* Only a task with a labeler has states, and so seams to show and a chance of guessing them. */
    const Task *task = task_find(line->task, nullptr);
    size_t parts = task && task->label_role ? tally_parts(&tally) : 0;
    if (!(task && task->label_role))
        json_array_clear(severities);
    if (accuracy < line->learning.accuracy_floor)
        json_array_append_new(attention, json_sprintf("Its live accuracy is below the group's floor of %g%%.",
                                                      100 * line->learning.accuracy_floor));
    if (count_troubled_in_a_row(severities) >= WORRYING_SEAMS)
        json_array_append_new(attention, json_string("Its seams keep showing trouble."));
    json_object_update_new(
        cell, json_pack("{ss sO sO sO so so sI sI so so so}", "state", state_of(first), "release",
                        json_object_get(first, "running_release"), "shadow_release",
                        json_object_get(first, "shadow_release"), "pinned_release",
                        json_object_get(first, "pinned_release"), "accuracy", json_number(accuracy),
                        "baseline_accuracy", json_number(parts > 1 ? 1.0 / (double)parts : NAN),
                        "scored_welds", (json_int_t)tally.welds, "backlog", (json_int_t)backlog, "severities",
                        severities, "attention", attention, "watcher",
                        json_get_flag(first, "runs_model") ? json_integer(json_get_integer(first, "id"))
                                                           : json_null()));
    static const char *const inner[] = {"line_id", "agents", "welds"};
    for (size_t i = 0; i < G_N_ELEMENTS(inner); i++)
        json_object_del(cell, inner[i]);
    return true;
}

static GHashTable *lines_new(void) {
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, nullptr, (GDestroyNotify)line_free);
}

json_t *get_cells(Request *request, GError **error) {
    g_autoptr(json_t) page = listing_page(request->db, &cell_listing, request->query, error);
    g_autoptr(GHashTable) lines = lines_new();
    size_t index = 0;
    json_t *cell = nullptr;
    json_array_foreach (json_object_get(page, "items"), index, cell)
        if (!describe_cell(request->db, lines, cell, error))
            return nullptr;
    return g_steal_pointer(&page);
}

json_t *get_cell(Request *request, GError **error) {
    g_autoptr(json_t) cell = listing_item(request->db, &cell_listing, request->id, error);
    g_autoptr(GHashTable) lines = lines_new();
    return cell && describe_cell(request->db, lines, cell, error) ? g_steal_pointer(&cell) : nullptr;
}
