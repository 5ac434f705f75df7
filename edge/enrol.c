#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/client/client.h"
#include "edge/agent.h"
#include "edge/commands.h"

#include <unistd.h>

enum { MOST_INVITATION_BYTES = 16 * 1024 };

static Credentials *read_invitation(const char *path, GError **error) {
    if (path && g_str_has_prefix(path, "weldloop-invitation-"))
        return FAIL_NULL(error, ERROR_INVALID,
                         "other users can see arguments: give the invitation on standard input or in a file");
    if (!path && isatty(STDIN_FILENO))
        fputs("Paste the invitation, and press Enter and Ctrl-D.\n", stderr);
    g_autofree char *text = path ? file_read_text(path, error) : g_malloc0(MOST_INVITATION_BYTES);
    if (!path)
        text[fread(text, 1, MOST_INVITATION_BYTES - 1, stdin)] = '\0';
    return text ? invitation_decode(text, error) : nullptr;
}

/* The device makes its own secret, and the server only ever learns the hash. */
static bool enrol(Credentials *credentials, const char *folder, GError **error) {
    g_autofree char *path = agent_credentials_path(folder);
    g_autoptr(Credentials) before = nullptr;
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !(before = credentials_read_file(path, error)))
        return FAIL_WITHIN(error, "enrolling would replace this file, unless you move it away: ");
    if (before &&
        (g_strcmp0(before->cell, credentials->cell) != 0 || g_strcmp0(before->role, credentials->role) != 0))
        return FAIL(error, ERROR_CONFLICT,
                    "%s belongs to the %s of cell %s; name another folder, or remove that one", folder,
                    before->role, before->cell);
    Hex secret = secret_token();
    g_autoptr(Client) client = client_new(credentials, nullptr);
    client_assume_time(client, credentials->issued_us);
    g_autoptr(json_t) request = json_pack("{ss}", "token_hash", digest_text(secret.text).text);
    g_autoptr(json_t) agent = client_call(client, "/v1/enrolment", request, 30 * US_PER_S, error);
    credentials->token = secret;
    if (!agent || !credentials_write_file(credentials, path, error))
        return false;
    printf("Enrolled as the %s agent of cell %s, in group %s.\n", json_get_text(agent, "role"),
           json_get_text(agent, "cell"), json_get_text(agent, "group"));
    return true;
}

bool enrol_command(int argc, char **argv, GError **error) {
    g_autofree char *folder = nullptr;
    const GOptionEntry options[] = {
        {"data", 'd', 0, G_OPTION_ARG_FILENAME, &folder, "The agent's own folder", "DIR"},
        {},
    };
    Usage usage = {
        "--data DIR [FILE]",
        "Reads an invitation, made by `weldloop agent invite`, from the file or from standard input.",
        options,
        nullptr,
        0,
        1};
    char **paths = command_parse(&usage, argc, argv, error);
    if (!paths)
        return false;
    if (!folder)
        return FAIL_USAGE(error, "name the agent's folder with --data");
    g_autoptr(Credentials) invitation = read_invitation(paths[0], error);
    int lock = invitation ? folder_lock(folder, false, error) : -1;
    if (lock < 0)
        return false;
    bool enrolled = enrol(invitation, folder, error);
    close(lock);
    return enrolled;
}
