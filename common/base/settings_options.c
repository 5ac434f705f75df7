#include "common/base/settings_options.h"

static char *path;
static char **assignments;

const GOptionEntry settings_options[] = {
    {"config", 'c', 0, G_OPTION_ARG_FILENAME, &path, "A file of settings", "FILE"},
    {"set", 's', 0, G_OPTION_ARG_STRING_ARRAY, &assignments, "One setting", "SECTION.KEY=VALUE"},
    {},
};

bool settings_from_options(const Setting *table, void *target, GError **error) {
    if (path && !settings_read_file(table, path, target, error))
        return false;
    for (char **assignment = assignments; assignment && *assignment; assignment++)
        if (!settings_assign(table, *assignment, target, error))
            return false;
    return true;
}

bool settings_options_given(void) {
    return path || assignments;
}
