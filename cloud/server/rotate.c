#include "cloud/keys/keys.h"
#include "cloud/server/commands.h"
#include "cloud/store/access.h"
#include "cloud/store/site.h"
#include "common/base/files.h"

static void note_rotation(const Site *site, const char *action) {
    g_autoptr(Db) db = db_new(site->conninfo, nullptr);
    g_autoptr(GError) error = nullptr;
    if (!db_check_version(db, &error) || !audit_add(db, g_get_user_name(), action, nullptr, &error))
        g_warning("the audit log has no entry for this: %s", error->message);
    puts("Done. Running servers take it up within a second, and agents follow by themselves. Make a new "
         "backup.");
}

bool keys_command(int argc, char **argv, GError **error) {
    Usage usage = {
        "FOLDER HOST...",
        "Makes the keys that the folder lacks, with a certificate for these host names or addresses.\n"
        "Run again, it renews a certificate that is in its last 90 days.",
        .least_operands = 2, .most_operands = -1};
    char **operands = command_parse(&usage, argc, argv, error);
    for (char **host = operands ? operands + 1 : nullptr; host && *host; host++)
        if (!g_hostname_is_ip_address(*host) && !g_regex_match_simple("^[[:alnum:].-]+$", *host, 0, 0))
            return FAIL_USAGE(error, "\"%s\" is no host name or address", *host);
    return operands &&
           keys_prepare(operands[0], (const char *[]){"localhost", "127.0.0.1", nullptr}, error) &&
           keys_prepare(operands[0], (const char *const *)operands + 1, error);
}

bool rotate_signing_key_command(int argc, char **argv, GError **error) {
    Usage usage = {"", "The old key signs a handover to the new one, and is destroyed.", site_options,
                   .service = "server", .assists = true};
    g_autoptr(Site) site = command_parse(&usage, argc, argv, error) ? site_from_options(error) : nullptr;
    if (!site || !keys_rotate_signing_key(site->keys_folder, error))
        return false;
    note_rotation(site, "rotate signing key");
    return true;
}

bool rotate_certificate_command(int argc, char **argv, GError **error) {
    Usage usage = {
        "[PEM...]",
        "Without files, issues a new key and certificate. For the plant's own, give its private key, its\n"
        "certificate, any intermediate ones, and its root authority's, in that order.",
        site_options,
        nullptr,
        0,
        -1,
        .service = "server",
        .assists = true};
    char **paths = command_parse(&usage, argc, argv, error);
    g_autoptr(Site) site = paths ? site_from_options(error) : nullptr;
    g_autoptr(GString) identity = g_string_new(nullptr);
    for (; site && *paths; paths++) {
        g_autofree char *text = file_read_text(*paths, error);
        if (!text)
            return false;
        g_string_append_printf(identity, "%s\n", text);
    }
    if (!site || !keys_rotate_certificate(site->keys_folder, identity->len ? identity->str : nullptr, error))
        return false;
    note_rotation(site, "rotate certificate");
    return true;
}
