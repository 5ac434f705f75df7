/* Invitations, operators' tokens and revocation. */
#include "cloud/api/handlers.h"
#include "common/base/clock.h"
#include "common/client/credentials.h"
#include "common/tasks/task.h"

static const double default_valid_s = 3600;
static const double longest_valid_s = 30 * 86400;

/* Borrows its texts. */
static Credentials new_credentials(const Request *request, const char *cell, const char *role) {
    return (Credentials){(char *)request->url, request->keys->authority, (char *)cell,   (char *)role,
                         secret_token(),       request->keys->trust,     clock_wall_us()};
}

json_t *get_caller(Request *request, [[maybe_unused]] GError **error) {
    return json_pack("{ss ss ss}", "name", request->caller.name, "role", role_names[request->caller.role],
                     "server_version", WELDLOOP_VERSION);
}

json_t *post_invitation(Request *request, GError **error) {
    const char *group = nullptr;
    const char *task_name = nullptr;
    Invitation invitation = {.valid_s = default_valid_s};
    if (!json_read(request->json, error, "{ss ss s?s s?s s?F !}", "cell", &invitation.cell, "role",
                   &invitation.role, "group", &group, "task", &task_name, "valid_s", &invitation.valid_s) ||
        !text_check_name("the cell", invitation.cell, error))
        return nullptr;
    const Task *task = task_name ? task_find(task_name, error) : task_default(invitation.role);
    if (!task)
        return nullptr;
    invitation.runs_model = g_strcmp0(invitation.role, task->model_role) == 0;
    if (!invitation.runs_model && g_strcmp0(invitation.role, task->label_role) != 0)
        return FAIL_NULL(error, ERROR_INVALID, "the role is %s or %s",
                         task->model_role ? task->model_role : "none",
                         task->label_role ? task->label_role : "none");
    if (!(invitation.valid_s > 0 && invitation.valid_s <= longest_valid_s))
        return FAIL_NULL(error, ERROR_INVALID, "an invitation is valid for up to 30 days");
    g_autoptr(Line) line = line_find(request->db, group, task->name, true, error);
    if (!line)
        return nullptr;
    invitation.line_id = line->id;
    Credentials credentials = new_credentials(request, invitation.cell, invitation.role);
    Hex hash = digest_text(credentials.token.text);
    json_t *reply = invitation_add(request->db, &invitation, &hash, error);
    g_autofree char *text = invitation_encode(&credentials);
    json_object_set_new(reply, "invitation", json_string(text));
    return reply;
}

json_t *post_agent_revoke(Request *request, GError **error) {
    return agent_revoke(request->db, request->id, error);
}

json_t *post_token(Request *request, GError **error) {
    const char *name = nullptr;
    const char *role_name = nullptr;
    if (!json_read(request->json, error, "{ss ss !}", "name", &name, "role", &role_name) ||
        !text_check_name("the name", name, error))
        return nullptr;
    Role role = ROLE_VIEWER;
    while (role < ROLE_COUNT && !g_str_equal(role_names[role], role_name))
        role++;
    if (role == ROLE_COUNT)
        return FAIL_NULL(error, ERROR_INVALID, "the role is viewer, operator or admin");
    if (!token_check_name_is_free(request->db, name, error))
        return nullptr;
    Credentials credentials = new_credentials(request, nullptr, nullptr);
    Hex hash = digest_text(credentials.token.text);
    json_t *reply = token_add(request->db, name, role, &hash, error);
    json_object_set_new(reply, "credentials", credentials_to_json(&credentials));
    return reply;
}

json_t *post_token_revoke(Request *request, GError **error) {
    return token_revoke(request->db, request->id, error);
}
