#include "cloud/store/lines.h"

#include "cloud/store/query.h"
#include "common/base/text.h"

static const char *const starts[] = {"automatic", "on-request", nullptr};
static const char *const modes[] = {"automatic", "approved", "direct", nullptr};

#define AT(member) offsetof(Line, member)

const Setting line_settings[] = {
    {"learning", "start", SETTING_CHOICE, AT(learning.start), 0, 0, starts},
    {"learning", "least_welds", SETTING_COUNT, AT(learning.least_welds), 1, 32},
    {"learning", "new_frames", SETTING_COUNT, AT(learning.new_frames), 1, 1e9},
    {"learning", "accuracy_floor", SETTING_NUMBER, AT(learning.accuracy_floor), 0, 1},
    {"learning", "every_hours", SETTING_NUMBER, AT(learning.every_hours), 0, 1e5},
    {"learning", "learn_from", SETTING_NAMES, AT(learning.learn_from), 0, 100},
    {"rollout", "mode", SETTING_CHOICE, AT(rollout.mode), 0, 0, modes},
    {"rollout", "least_welds", SETTING_COUNT, AT(rollout.least_welds), 1, 2000},
    {"rollout", "least_frames", SETTING_COUNT, AT(rollout.least_frames), 1, 1e8},
    {"rollout", "canary_share", SETTING_NUMBER, AT(rollout.canary_share), 0, 1},
    {"rollout", "most_loss", SETTING_NUMBER, AT(rollout.most_loss), 0, 1},
    {"rollout", "most_cell_loss", SETTING_NUMBER, AT(rollout.most_cell_loss), 0, 1},
    {"rollout", "deadline_s", SETTING_NUMBER, AT(rollout.deadline_s), 2, 1e6},
    {},
};

static Line default_line(void) {
    return (Line){
        .learning = {.least_welds = 6,
                     .new_frames = 60000,
                     .accuracy_floor = 0.9,
                     .learn_from = g_new0(char *, 1)},
        .rollout = rollout_default_policy,
    };
}

void line_free(Line *line) {
    settings_clear(line_settings, line);
    g_free(line->group);
    g_free(line->task);
    g_free(line);
}

static Line *read_line(Db *db, const char *sql, int64_t id, GError **error) {
    g_autoptr(json_t) row =
        db_require(db_row(db, error, sql, "i", id), error, ERROR_NOT_FOUND, "there is no line %" PRId64, id);
    if (!row)
        return nullptr;
    g_autoptr(Line) line = g_new(Line, 1);
    *line = default_line();
    line->id = id;
    line->group = g_strdup(json_get_text(row, "group_name"));
    line->task = g_strdup(json_get_text(row, "task"));
    line->current_release = json_get_integer(row, "current_release");
    return settings_read_json(line_settings, json_object_get(row, "settings"), line, error)
               ? g_steal_pointer(&line)
               : nullptr;
}

Line *line_get(Db *db, int64_t id, GError **error) {
    return read_line(db, "SELECT * FROM lines WHERE id = $1", id, error);
}

Line *line_lock(Db *db, int64_t id, GError **error) {
    return read_line(db, "SELECT * FROM lines WHERE id = $1 FOR NO KEY UPDATE", id, error);
}

json_t *lines_matching(Db *db, const char *group, const char *task, const char *cell, GError **error) {
    return db_rows(
        db, error,
        "SELECT id FROM lines l WHERE group_name = coalesce($1, group_name) AND task = coalesce($2, task)"
        " AND ($3::text IS NULL OR EXISTS (SELECT FROM agents WHERE (line_id, cell) = (l.id, $3)"
        "                                  AND runs_model AND revoked_at IS NULL)) ORDER BY id",
        "sss", group, task, cell);
}

Line *line_find(Db *db, const char *group, const char *task, bool create, GError **error) {
    group = group ? group : DEFAULT_GROUP;
    if (!text_check_name("the group", group, error) ||
        (create && !db_run(db, error,
                           "INSERT INTO lines (group_name, task) SELECT $1, $2 WHERE NOT EXISTS"
                           " (SELECT FROM lines WHERE (group_name, task) = ($1, $2)) ON CONFLICT DO NOTHING",
                           "ss", group, task)))
        return nullptr;
    g_autoptr(json_t) rows = lines_matching(db, group, task, nullptr, error);
    if (!rows)
        return nullptr;
    if (json_array_size(rows) == 0)
        return FAIL_NULL(
            error, ERROR_NOT_FOUND,
            "there is no group %s; inviting an agent, publishing, importing or --create makes one", group);
    if (json_array_size(rows) > 1)
        return FAIL_NULL(error, ERROR_INVALID, "group %s has several tasks; name one", group);
    return line_lock(db, json_get_integer(json_array_get(rows, 0), "id"), error);
}

bool line_change(Db *db, Line *line, const json_t *assignments, GError **error) {
    for (size_t i = 0; i < json_array_size(assignments); i++) {
        const char *assignment = json_string_value(json_array_get(assignments, i));
        if (!settings_assign(line_settings, assignment ? assignment : "", line, error))
            return false;
    }
    /* Only what differs is stored, so that the rest follows a later release's defaults. */
    Line plain = default_line();
    g_autoptr(json_t) defaults = settings_to_json(line_settings, &plain);
    g_autoptr(json_t) changed = settings_to_json(line_settings, line);
    settings_clear(line_settings, &plain);
    for (const Setting *setting = line_settings; setting->key; setting++) {
        json_t *section = json_object_get(changed, setting->section);
        if (json_equal(json_object_get(section, setting->key),
                       json_object_get(json_object_get(defaults, setting->section), setting->key)))
            json_object_del(section, setting->key);
    }
    return db_run(db, error,
                  "UPDATE lines SET settings = $2 WHERE id = $1 RETURNING pg_notify('weldloop_work', '')",
                  "ij", line->id, changed);
}
