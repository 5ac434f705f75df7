#include "common/tasks/melt_pool/config_options.h"

static char *path;
static char **assignments;

const GOptionEntry config_options[] = {
    {"config", 'c', 0, G_OPTION_ARG_FILENAME, &path, "Schema and settings; see docs/settings.md", "FILE"},
    {"set", 's', 0, G_OPTION_ARG_STRING_ARRAY, &assignments, "One setting, as in model.window_frames=50",
     "SECTION.KEY=VALUE"},
    {0},
};

Config *config_from_options(const Config *base, GError **error) {
    g_autoptr(Config) config = base ? config_copy(base) : config_new();
    return config_apply(config, path, assignments, error) ? g_steal_pointer(&config) : NULL;
}
