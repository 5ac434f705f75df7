#include "cloud/store/site.h"

#include "cloud/store/cluster.h"
#include "cloud/store/db.h"
#include "common/base/options.h"

static char *data_folder;
static char *database;
static char *keys_folder;

const GOptionEntry site_options[] = {
    {"data", 'd', 0, G_OPTION_ARG_FILENAME, &data_folder, "The data folder (" DEFAULT_DATA_FOLDER ")", "DIR"},
    {"database", 0, 0, G_OPTION_ARG_STRING, &database,
     "PostgreSQL's URL, or set WELDLOOP_DATABASE (a private cluster in the data folder)", "URL"},
    {"keys", 0, 0, G_OPTION_ARG_FILENAME, &keys_folder, "The folder of keys (keys, in the data folder)",
     "DIR"},
    {},
};

Site *site_from_options(GError **error) {
    bool as_argument = database && options_expose(database);
    if (as_argument && db_names_password(database))
        return FAIL_NULL(error, ERROR_INVALID,
                         "other users can see arguments: give a URL with a password in WELDLOOP_DATABASE");
    const char *url =
        as_argument || !g_getenv("WELDLOOP_DATABASE") ? database : g_getenv("WELDLOOP_DATABASE");
    g_autoptr(Site) site = g_new0(Site, 1);
    site->data_folder = data_folder ? data_folder : DEFAULT_DATA_FOLDER;
    site->keys_folder =
        keys_folder ? g_strdup(keys_folder) : g_build_filename(site->data_folder, "keys", nullptr);
    site->private_cluster = !url || !*url;
    site->conninfo = site->private_cluster ? cluster_conninfo(site->data_folder, error) : g_strdup(url);
    g_auto(GStrv) parsed = site->conninfo ? db_tool_environment(site->conninfo, error) : nullptr;
    return parsed ? g_steal_pointer(&site) : nullptr;
}

void site_free(Site *site) {
    g_free(site->keys_folder);
    g_free(site->conninfo);
    g_free(site);
}
