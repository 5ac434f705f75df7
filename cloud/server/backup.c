/* A backup is a private folder: database.dump, keys/, and backup.json, which is written last. */
#include "cloud/keys/keys.h"
#include "cloud/server/commands.h"
#include "cloud/store/access.h"
#include "cloud/store/cluster.h"
#include "cloud/store/site.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/version.h"

#include <unistd.h>

enum { VERSION = 1 };

static bool run_tool(const Site *site, const char **arguments, GError **error) {
    g_autofree char *program = cluster_program(arguments[0], error);
    g_auto(GStrv) environment = program ? db_tool_environment(site->conninfo, error) : nullptr;
    g_autofree char *complaint = nullptr;
    int status = 0;
    arguments[0] = program;
    return environment &&
           g_spawn_sync(nullptr, (char **)arguments, environment, G_SPAWN_STDOUT_TO_DEV_NULL, nullptr,
                        nullptr, nullptr, &complaint, &status, error) &&
           (status == 0 || FAIL(error, ERROR_UNAVAILABLE, "%s", g_strchomp(complaint)));
}

static bool copy_keys(const char *from, const char *to, GError **error) {
    g_autoptr(Keys) usable = keys_load(from, error);
    g_autoptr(GPtrArray) paths = usable && folder_make(to, error) ? folder_list(from, error) : nullptr;
    for (size_t i = 0; paths && i < paths->len; i++) {
        g_autofree char *copy = g_build_filename(to, strrchr(paths->pdata[i], '/') + 1, nullptr);
        g_autofree char *text = file_read_text(paths->pdata[i], error);
        if (!text || !file_write_text(copy, text, FILE_PRIVATE, error))
            return false;
    }
    return paths != nullptr;
}

static char *now_text(void) {
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    return g_date_time_format(now, "%FT%TZ");
}

static bool back_up(const Site *site, Db *db, const char *folder, GError **error) {
    g_autofree char *dump = g_build_filename(folder, "database.dump", nullptr);
    g_autofree char *keys = g_build_filename(folder, "keys", nullptr);
    g_autofree char *path = g_build_filename(folder, "backup.json", nullptr);
    g_autofree char *now = now_text();
    g_autoptr(json_t) manifest = json_pack("{si sI ss}", "version", VERSION, "database_version",
                                           (json_int_t)db_format_version(), "taken_at", now);
    if (g_file_test(folder, G_FILE_TEST_EXISTS))
        return FAIL(error, ERROR_CONFLICT, "%s exists; name a new folder", folder);
    if (!db_check_version(db, error) || !folder_make(folder, error) ||
        !run_tool(site,
                  (const char *[]){"pg_dump", "--format=custom", "--compress=1", "--file", dump, nullptr},
                  error) ||
        !copy_keys(site->keys_folder, keys, error) || !json_write_file(path, manifest, error))
        return false;
    printf("Wrote %s, as of %s. It holds the private keys: keep it as safe as they are.\n", folder, now);
    return audit_add(db, g_get_user_name(), "backup", manifest, error);
}

static bool restore(const Site *site, Db *db, const char *folder, GError **error) {
    g_autofree char *dump = g_build_filename(folder, "database.dump", nullptr);
    g_autofree char *keys = g_build_filename(folder, "keys", nullptr);
    g_autofree char *path = g_build_filename(folder, "backup.json", nullptr);
    g_autoptr(json_t) manifest = json_read_file(path, VERSION, error);
    if (!manifest ||
        !version_check(dump, json_get_integer(manifest, "database_version"), db_format_version(), error) ||
        !db_check_empty(db, error))
        return false;
    /* Keys that have survived may have been rotated since, and agents trust only the newest. */
    g_autoptr(Keys) surviving = nullptr;
    if (keys_exist(site->keys_folder) && !(surviving = keys_load(site->keys_folder, error)))
        return FAIL_WITHIN(error, "the backup's keys would replace these, unless you move them away: ");
    g_autoptr(Keys) saved = keys_load(keys, error);
    if (saved && surviving && !hex_equal(&saved->first_key, &surviving->first_key))
        return FAIL(error, ERROR_CONFLICT, "%s holds the keys of another installation; move it away",
                    site->keys_folder);
    if (!saved || (!surviving && !copy_keys(keys, site->keys_folder, error)) ||
        !run_tool(site,
                  (const char *[]){"pg_restore", "--single-transaction", "--no-owner", "--no-privileges",
                                   "--dbname=", dump, nullptr},
                  error))
        return false;
    g_autofree char *now = now_text();
    printf("Restored. The database lacks all that happened from %s to %s:\n"
           "  - records that were acknowledged in that period (what agents still hold in their spools will "
           "arrive);\n"
           "  - revocations: agents and tokens revoked in that period work again, so revoke them again;\n"
           "  - enrolments, releases and rollbacks: enrol those agents again, and check which release is "
           "current.\n%s",
           json_get_text(manifest, "taken_at"), now,
           surviving
               ? ""
               : "If the signing key was rotated in that period, put the newer keys folder in place.\n");
    return db_migrate(db, error) && audit_add(db, g_get_user_name(), "restore", manifest, error);
}

/* A private cluster that no server is running is started for the occasion. */
static bool with_database(const Usage *usage, int argc, char **argv,
                          bool (*work)(const Site *, Db *, const char *, GError **), GError **error) {
    char **paths = command_parse(usage, argc, argv, error);
    g_autoptr(Site) site = paths ? site_from_options(error) : nullptr;
    if (!site)
        return false;
    bool unattended = site->private_cluster && folder_lock(site->data_folder, false, nullptr) >= 0;
    Cluster *cluster = unattended ? cluster_start(site->data_folder, error) : nullptr;
    if (unattended && !cluster)
        return false;
    Db *db = db_new(site->conninfo, nullptr);
    bool done =
        db_await(db, site->private_cluster ? 30 * US_PER_S : 0, error) && work(site, db, paths[0], error);
    db_free(db);
    g_clear_pointer(&cluster, cluster_stop);
    return done;
}

bool backup_command(int argc, char **argv, GError **error) {
    Usage usage = {"FOLDER",
                   "Writes the database and the keys into a new folder. The server may keep running.",
                   site_options,
                   nullptr,
                   1,
                   1,
                   .service = "server",
                   .assists = true};
    return with_database(&usage, argc, argv, back_up, error);
}

bool restore_command(int argc, char **argv, GError **error) {
    Usage usage = {"FOLDER",
                   "Fills an empty database, or a new data folder, from a backup.",
                   site_options,
                   nullptr,
                   1,
                   1,
                   .service = "server",
                   .assists = true};
    return with_database(&usage, argc, argv, restore, error);
}
