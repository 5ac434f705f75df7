/* Lines, releases and the jobs that make them. */
#include "cloud/api/handlers.h"
#include "cloud/store/jobs.h"
#include "cloud/store/rollout_driver.h"
#include "common/tasks/task.h"

/* The body's group, task and settings, which are a list of "section.key=value". A misspelt group must not
 * pass for a new one, so only the default group is made unasked. */
static Line *read_line_and_settings(Request *request, json_t **settings, GError **error) {
    const char *group = nullptr;
    const char *task = nullptr;
    int create = false;
    if (!json_read(request->json, error, "{s?s s?s s?o s?b !}", "group", &group, "task", &task, "settings",
                   settings, "create", &create) ||
        (*settings && !json_read(*settings, error, "[]")) || (task && !task_find(task, error)))
        return nullptr;
    for (size_t i = 0; i < json_array_size(*settings); i++)
        if (!json_is_string(json_array_get(*settings, i)))
            return FAIL_NULL(error, ERROR_INVALID, "each setting is a text, SECTION.KEY=VALUE");
    g_autoptr(json_t) known =
        lines_matching(request->db, group ? group : DEFAULT_GROUP, task, nullptr, error);
    if (!known)
        return nullptr;
    create = (create || !group) && json_array_size(known) == 0;
    return line_find(request->db, group, create && !task ? task_default(nullptr)->name : task, create, error);
}

json_t *post_line_settings(Request *request, GError **error) {
    json_t *settings = nullptr;
    g_autoptr(Line) line = read_line_and_settings(request, &settings, error);
    if (!line || !line_change(request->db, line, settings, error))
        return nullptr;
    return json_pack("{sI ss ss so}", "id", (json_int_t)line->id, "group", line->group, "task", line->task,
                     "settings", settings_to_json(line_settings, line));
}

json_t *post_release(Request *request, GError **error) {
    const char *group = nullptr;
    if (!json_read(request->query, error, "{s?s !}", "group", &group))
        return nullptr;
    g_autoptr(Bundle) bundle = bundle_decode(request->body, nullptr, error);
    if (!bundle || !task_check_bundle(bundle, error))
        return nullptr;
    if (!task_find(bundle_task(bundle), nullptr)->model_role)
        return FAIL_NULL(error, ERROR_INVALID, "no agent runs a %s model by itself", bundle_task(bundle));
    g_autoptr(GBytes) signed_file = bundle_sign(request->body, request->keys->signing_key, error);
    g_autoptr(Line) line =
        signed_file ? line_find(request->db, group, bundle_task(bundle), true, error) : nullptr;
    Publication publication = {bundle, signed_file, request->keys->trust.generation, request->caller.name};
    request->id = line ? release_add(request->db, line, &publication, error) : 0;
    return request->id && rollout_start(request->db, line, request->id, request->caller.name, error) &&
                   jobs_wake(request->db, line->id, error)
               ? get_item(request, error)
               : nullptr;
}

json_t *get_release_bundle(Request *request, GError **error) {
    g_autoptr(json_t) release = listing_item(request->db, &release_listing, request->id, error);
    return release ? reply_with_bundle(request, json_get_text(release, "bundle"), error) : nullptr;
}

static void add_differences(json_t *differences, const char *path, json_t *left, json_t *right) {
    if (json_equal(left, right))
        return;
    if (!json_is_object(left) && !json_is_object(right)) {
        json_array_append_new(differences,
                              json_pack("{ss sO? sO?}", "what", path, "left", left, "right", right));
        return;
    }
    g_autoptr(json_t) keys = json_object();
    json_object_update(keys, left);
    json_object_update(keys, right);
    for (void *each = json_object_iter(keys); each; each = json_object_iter_next(keys, each)) {
        const char *key = json_object_iter_key(each);
        g_autofree char *below = g_strconcat(path, *path ? "." : "", key, nullptr);
        add_differences(differences, below, json_object_get(left, key), json_object_get(right, key));
    }
}

json_t *get_release_comparison(Request *request, GError **error) {
    int64_t other = 0;
    if (!request_integer(request, "with", 0, &other, error))
        return nullptr;
    g_autoptr(json_t) left = listing_item(request->db, &release_listing, request->id, error);
    other = other ? other : json_get_integer(left, "parent");
    if (left && !other)
        return FAIL_NULL(error, ERROR_INVALID,
                         "release %" PRId64 " has no parent; name another to compare it with", request->id);
    g_autoptr(json_t) right = left ? listing_item(request->db, &release_listing, other, error) : nullptr;
    if (!right)
        return nullptr;
    json_t *differences = json_array();
    add_differences(differences, "", left, right);
    return json_pack("{so}", "items", differences);
}

json_t *post_job(Request *request, GError **error) {
    json_t *settings = nullptr;
    g_autoptr(Line) line = read_line_and_settings(request, &settings, error);
    const Task *task = line ? task_find(line->task, error) : nullptr;
    request->id = task && (!task->check_job || task->check_job(settings, error))
                      ? job_add(request->db, line, request->caller.name, settings, error)
                      : 0;
    return request->id ? get_item(request, error) : nullptr;
}

json_t *post_job_cancel(Request *request, GError **error) {
    g_autoptr(json_t) job = get_item(request, error);
    return job && job_cancel(request->db, request->id, error) ? get_item(request, error) : nullptr;
}

json_t *post_job_retry(Request *request, GError **error) {
    g_autoptr(json_t) job = get_item(request, error);
    return job && job_retry(request->db, request->id, error) ? get_item(request, error) : nullptr;
}
