#include "common/tasks/melt_pool/config_options.h"

Config *config_from_options(const Config *base, GError **error) {
    g_autoptr(Config) config = base ? config_copy(base) : config_new();
    return settings_from_options(config_settings, config, error) && config_check(config, error)
               ? g_steal_pointer(&config)
               : nullptr;
}
