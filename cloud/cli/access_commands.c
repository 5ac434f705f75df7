/* weldloop agent, token and audit. */
#include "cloud/cli/commands.h"
#include "cloud/cli/remote.h"
#include "common/base/files.h"

static bool invite_agent(int argc, char **argv, GError **error) {
    static const Remote remote = {
        "Prints an invitation that works once. ROLE is predictor, labeler or thermal. On the device, give it to:\n"
        "  weldloop-edge enrol --data DIR",
        "/v1/invitations",
        true,
        nullptr,
        {{"CELL"},
         {"ROLE"},
         GROUP_PARAMETER,
         {"task", "The agent's task, where its role serves several"},
         {"valid-s", "How long it is valid (3600)", AS_NUMBER}}};
    g_autoptr(Call) call = call_prepare(&remote, argc, argv, error);
    g_autoptr(json_t) reply = call ? call_send_json(&remote, call, error) : nullptr;
    if (reply && call->as_json)
        json_print(reply);
    else if (reply)
        puts(json_get_text(reply, "invitation"));
    return reply != nullptr;
}

static REMOTE_COMMAND(
    list_agents, "Lists agents, with what each says that it runs.", "/v1/agents", false,
    "id group cell role state running_release pinned_release waiting_records dropped_records faults",
    {GROUP_PARAMETER,
     {"cell", "One cell"},
     {"state", "online, offline, stopped, enrolled or revoked"},
     PAGE_PARAMETERS})
static REMOTE_COMMAND(show_agent, "Shows one agent.", "/v1/agents/%s", false, nullptr, {{"ID"}})
static REMOTE_COMMAND(revoke_agent, "Shuts an agent out at once. It keeps predicting and spooling.",
                      "/v1/agents/%s/revoke", true, nullptr, {{"ID"}})

const Command agent_commands[] = {
    {"invite", "Make a one-time invitation for a device.", invite_agent},
    {"list", "List agents, their models and their faults.", list_agents},
    {"show", "Show one agent.", show_agent},
    {"revoke", "Shut an agent out.", revoke_agent},
    {},
};

static bool create_token(int argc, char **argv, GError **error) {
    static const Remote remote = {
        "Writes credentials for a person or a program. ROLE is viewer, operator or admin.",
        "/v1/tokens",
        true,
        nullptr,
        {{"NAME"}, {"ROLE"}, {"output", "The private file to write"}}};
    g_autoptr(Call) call = call_prepare(&remote, argc, argv, error);
    g_autofree char *output = call ? call_take_text(call, "output") : nullptr;
    if (call && !output)
        return FAIL_USAGE(error, "name the credentials file with -o");
    if (call && g_file_test(output, G_FILE_TEST_EXISTS))
        return FAIL(error, ERROR_CONFLICT, "%s exists, and may hold someone's only token", output);
    g_autoptr(json_t) reply =
        call && file_check_writable(output, error) ? call_send_json(&remote, call, error) : nullptr;
    if (!reply || !json_write_file(output, json_object_get(reply, "credentials"), error))
        return false;
    json_object_del(reply, "credentials");
    call_print(&remote, call, reply);
    return true;
}

static REMOTE_COMMAND(list_tokens, "Lists tokens.", "/v1/tokens", false, "id name role created_at revoked_at",
                      {PAGE_PARAMETERS})
static REMOTE_COMMAND(revoke_token, "Ends a token at once.", "/v1/tokens/%s/revoke", true, nullptr, {{"ID"}})

const Command token_commands[] = {
    {"create", "Make a viewer's, operator's or admin's credentials.", create_token},
    {"list", "List tokens.", list_tokens},
    {"revoke", "End a token.", revoke_token},
    {},
};

REMOTE_COMMAND(audit_command, "Lists every change that a person or the system has made.", "/v1/audit", false,
               "id at actor action detail", {{"actor", "One token's name"}, PAGE_PARAMETERS})
