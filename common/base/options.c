#include "common/base/options.h"

#include "common/base/settings.h"
#include "common/base/text.h"

#define PREFIX "WELDLOOP_"

static char *file_path;

const GOptionEntry options_file_option[] = {
    {"options", 0, 0, G_OPTION_ARG_FILENAME, &file_path,
     "A file of these options; the environment and the command line override it", "FILE"},
    {},
};

typedef struct {
    const OptionSet *set;
    GHashTable *values; /* text, by GOptionEntry */
} Gathering;

static const GOptionEntry *find(const OptionSet *set, const char *key) {
    for (const GOptionEntry **table = set->tables; *table; table++)
        for (const GOptionEntry *entry = *table; entry->long_name; entry++)
            if (text_matches(entry->long_name, key))
                return entry;
    return nullptr;
}

static bool refuse_key(const OptionSet *set, const char *key, GError **error) {
    g_autoptr(GString) known = g_string_new(nullptr);
    for (const GOptionEntry **table = set->tables; *table; table++)
        for (const GOptionEntry *entry = *table; entry->long_name; entry++)
            g_string_append_printf(known, "%s%s", known->len ? ", " : "", entry->long_name);
    return FAIL(error, ERROR_INVALID, "the %s has no option \"%s\"; it has %s", set->service, key,
                known->str);
}

static bool is_one_of(const char *text, const char *words) {
    return g_regex_match_simple(words, text, G_REGEX_CASELESS, 0);
}

/* An empty value, or "no" for a flag, leaves the option at its default. */
static bool take(const Gathering *gathering, const char *key, const char *value, GError **error) {
    const GOptionEntry *entry = find(gathering->set, key);
    if (!entry)
        return gathering->set->partial || refuse_key(gathering->set, key, error);
    bool flag = entry->arg == G_OPTION_ARG_NONE;
    if (!*value || (flag && is_one_of(value, "^(no|false|off|0)$"))) {
        g_hash_table_remove(gathering->values, entry);
        return true;
    }
    char *rest = nullptr;
    g_ascii_strtod(value, &rest);
    if (flag ? !is_one_of(value, "^(yes|true|on|1)$")
             : *rest && (entry->arg == G_OPTION_ARG_DOUBLE || entry->arg == G_OPTION_ARG_INT))
        return FAIL(error, ERROR_INVALID, "%s is \"%s\", expected %s", key, value,
                    flag ? "yes or no" : "a number with a decimal point, if any");
    g_hash_table_insert(gathering->values, (void *)entry, g_strdup(value));
    return true;
}

static bool take_from_file(void *context, const char *section, const char *key, char *value, GError **error) {
    const Gathering *gathering = context;
    if (!text_matches(section, gathering->set->service))
        return FAIL(error, ERROR_INVALID, "the section is [%s], expected [%s]", section,
                    gathering->set->service);
    return take(gathering, key, value, error);
}

static bool take_from_environment(const Gathering *gathering, GError **error) {
    g_autofree char *service = g_ascii_strup(gathering->set->service, -1);
    g_autofree char *prefix = g_strconcat(PREFIX, service, "_", nullptr);
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, prefix) &&
            !take(gathering, *name + strlen(prefix), g_getenv(*name), error))
            return FAIL_WITHIN(error, "%s: ", *name);
    return true;
}

bool options_peek(const GOptionEntry *options, char **argv, GError **error) {
    g_autoptr(GOptionContext) context = g_option_context_new(nullptr);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_ignore_unknown_options(context, TRUE);
    g_option_context_add_main_entries(context, options, nullptr);
    g_auto(GStrv) copy = g_strdupv(argv);
    return g_option_context_parse_strv(context, &copy, error);
}

GStrv options_gather(const OptionSet *set, char **argv, GError **error) {
    g_autoptr(GHashTable) values = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    Gathering gathering = {set, values};
    bool found = options_peek(options_file_option, argv, error);
    g_autofree char *path = g_steal_pointer(&file_path);
    if (!found || (path && !settings_visit_file(path, take_from_file, &gathering, error)) ||
        !take_from_environment(&gathering, error))
        return nullptr;
    GPtrArray *arguments = g_ptr_array_new_null_terminated(1, nullptr, TRUE);
    GHashTableIter each;
    g_hash_table_iter_init(&each, values);
    for (void *key = nullptr, *value = nullptr; g_hash_table_iter_next(&each, &key, &value);) {
        const GOptionEntry *entry = key;
        g_ptr_array_add(arguments,
                        g_strconcat("--", entry->long_name, entry->arg == G_OPTION_ARG_NONE ? nullptr : "=",
                                    value, nullptr));
    }
    return (GStrv)g_ptr_array_free(arguments, FALSE);
}

bool options_expose(const char *text) {
    g_autofree char *arguments = nullptr;
    size_t length = 0;
    return !g_file_get_contents("/proc/self/cmdline", &arguments, &length, nullptr) ||
           memmem(arguments, length, text, strlen(text));
}

GStrv options_remove_from(GStrv environment) {
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, PREFIX) && !is_one_of(*name, "^" PREFIX "(LOG|KERNELS)$"))
            environment = g_environ_unsetenv(environment, *name);
    return environment;
}
