/* Steering rollouts, rolling back, and pinning cells. */
#include "cloud/api/handlers.h"
#include "cloud/store/rollout_driver.h"
#include "cloud/store/rollouts.h"

json_t *post_rollout(Request *request, GError **error) {
    json_int_t release_id = 0;
    if (!json_read(request->json, error, "{sI !}", "release", &release_id))
        return nullptr;
    g_autoptr(json_t) release = release_get(request->db, release_id, error);
    g_autoptr(Line) line =
        release ? line_lock(request->db, json_get_integer(release, "line_id"), error) : nullptr;
    request->id = line ? rollout_start(request->db, line, release_id, request->caller.name, error) : 0;
    return request->id ? get_item(request, error) : nullptr;
}

/* The line of the rollout that the request names, if that is still open once the line is locked. */
static Line *lock_open_rollout(const Request *request, GError **error) {
    g_autoptr(json_t) named = rollout_get(request->db, request->id, error);
    g_autoptr(Line) line =
        named ? line_lock(request->db, json_get_integer(named, "line_id"), error) : nullptr;
    g_autoptr(json_t) open = line ? rollout_of_line(request->db, line, error) : nullptr;
    if (open && json_get_integer(open, "id") != request->id)
        return FAIL_NULL(error, ERROR_CONFLICT, "rollout %" PRId64 " has ended", request->id);
    return open ? g_steal_pointer(&line) : nullptr;
}

json_t *post_rollout_approve(Request *request, GError **error) {
    g_autoptr(Line) line = lock_open_rollout(request, error);
    return line && rollout_set_approved(request->db, request->id, error) ? get_item(request, error) : nullptr;
}

json_t *post_rollout_pause(Request *request, GError **error) {
    g_autoptr(Line) line = lock_open_rollout(request, error);
    return line && rollout_set_paused(request->db, request->id, true, error) ? get_item(request, error)
                                                                             : nullptr;
}

json_t *post_rollout_resume(Request *request, GError **error) {
    g_autoptr(Line) line = lock_open_rollout(request, error);
    return line && rollout_set_paused(request->db, request->id, false, error) ? get_item(request, error)
                                                                              : nullptr;
}

json_t *post_rollout_abort(Request *request, GError **error) {
    g_autoptr(Line) line = lock_open_rollout(request, error);
    return line && rollout_abort(request->db, line, request->caller.name, error) ? get_item(request, error)
                                                                                 : nullptr;
}

typedef struct {
    const char *cell;
    const char *group;
    const char *task;
    int force;
} Scope;

static json_t *find_lines(const Request *request, const Scope *scope, GError **error) {
    g_autoptr(json_t) lines = lines_matching(request->db, scope->group, scope->task, scope->cell, error);
    if (lines && json_array_size(lines) == 0)
        return FAIL_NULL(error, ERROR_NOT_FOUND, "there is no such %s", scope->cell ? "cell" : "group");
    if (scope->cell && json_array_size(lines) > 1)
        return FAIL_NULL(error, ERROR_INVALID, "several groups or tasks have a cell %s; name one",
                         scope->cell);
    return g_steal_pointer(&lines);
}

json_t *post_rollback(Request *request, GError **error) {
    Scope scope = {};
    int fleet = false;
    json_int_t release = 0;
    if (!json_read(request->json, error, "{s?I s?s s?s s?s s?b s?b !}", "release", &release, "cell",
                   &scope.cell, "group", &scope.group, "task", &scope.task, "fleet", &fleet, "force",
                   &scope.force))
        return nullptr;
    if (fleet == (scope.cell || scope.group))
        return FAIL_NULL(error, ERROR_INVALID, "name a cell, a group, or the whole fleet");
    if (release && (fleet || scope.cell))
        return FAIL_NULL(error, ERROR_INVALID, "a release can be named only for a group");
    Rollback order = {request->caller.name, scope.force, release};
    g_autoptr(json_t) lines = find_lines(request, &scope, error);
    g_autoptr(json_t) done = json_array();
    for (size_t i = 0; i < json_array_size(lines); i++) {
        g_autoptr(Line) line =
            line_lock(request->db, json_get_integer(json_array_get(lines, i), "id"), error);
        json_t *step = !line        ? nullptr
                       : scope.cell ? roll_back_cell(request->db, line, scope.cell, &order, error)
                                    : roll_back_line(request->db, line, &order, error);
        if (!step)
            return nullptr;
        if (!json_is_null(step))
            json_array_append_new(done, step);
    }
    if (lines && json_array_size(done) == 0)
        return FAIL_NULL(error, ERROR_CONFLICT, "there is no earlier release to go back to");
    return lines ? json_pack("{sO}", "items", done) : nullptr;
}

static bool check_pinnable(const Request *request, const Line *line, int64_t release_id, GError **error) {
    g_autoptr(json_t) release = release_get(request->db, release_id, error);
    if (release && json_get_integer(release, "line_id") != line->id)
        return FAIL(error, ERROR_CONFLICT, "release %" PRId64 " belongs to another group", release_id);
    if (json_get_text(release, "withdrawn_at"))
        return FAIL(error, ERROR_CONFLICT, "release %" PRId64 " was rolled back, and is never offered again",
                    release_id);
    return release != nullptr;
}

json_t *post_pin(Request *request, GError **error) {
    Scope scope = {};
    json_int_t release_id = 0;
    int remove = false;
    if (!json_read(request->json, error, "{ss s?s s?s s?I s?b s?b !}", "cell", &scope.cell, "group",
                   &scope.group, "task", &scope.task, "release", &release_id, "remove", &remove, "force",
                   &scope.force))
        return nullptr;
    g_autoptr(json_t) lines = find_lines(request, &scope, error);
    g_autoptr(Line) line =
        lines ? line_lock(request->db, json_get_integer(json_array_get(lines, 0), "id"), error) : nullptr;
    if (!line)
        return nullptr;
    release_id = remove ? 0 : release_id ? release_id : cell_release(request->db, line, scope.cell, error);
    if (*error || (!remove && !check_pinnable(request, line, release_id, error)))
        return nullptr;
    if (!pin_set(request->db, line, scope.cell, release_id, error) ||
        line_assign(request->db, line, scope.force, error) < 0)
        return nullptr;
    return json_pack("{ss ss so}", "group", line->group, "cell", scope.cell, "pinned_release",
                     remove ? json_null() : json_integer(release_id));
}
