#include "common/base/settings.h"

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/version.h"

#include <math.h>

enum { FILE_VERSION = 1 };

static void *field_of(const Setting *setting, const void *base) {
    return (char *)base + setting->offset;
}

static const Setting *find(const Setting *table, const char *section, const char *key, GError **error) {
    g_autoptr(GString) known = g_string_new(nullptr);
    for (const Setting *setting = table; setting->key; setting++) {
        if (g_ascii_strcasecmp(setting->section, section) != 0)
            continue;
        if (text_matches(setting->key, key))
            return setting;
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", setting->key);
    }
    if (!known->len)
        return FAIL_NULL(error, ERROR_INVALID, "there is no section [%s]", section);
    return FAIL_NULL(error, ERROR_INVALID, "[%s] has no setting \"%s\"; it has %s", section, key, known->str);
}

static bool store_number(const Setting *setting, const json_t *value, void *field, GError **error) {
    double number = json_is_number(value) ? json_number_value(value) : NAN;
    bool whole = setting->type == SETTING_COUNT;
    if (!(number >= setting->least && number <= setting->most) || (whole && number != floor(number)))
        return FAIL(error, ERROR_INVALID, "expected a %snumber from %.10g to %.10g", whole ? "whole " : "",
                    setting->least, setting->most);
    if (whole)
        *(size_t *)field = (size_t)number;
    else
        *(double *)field = number;
    return true;
}

static bool store_choice(const Setting *setting, const json_t *value, int *field, GError **error) {
    for (int i = 0; json_is_string(value) && setting->choices[i]; i++)
        if (text_matches(setting->choices[i], json_string_value(value))) {
            *field = i;
            return true;
        }
    g_autofree char *choices = g_strjoinv(", ", (char **)setting->choices);
    return FAIL(error, ERROR_INVALID, "expected one of %s", choices);
}

static bool store_names(const Setting *setting, const json_t *value, GStrv *field, GError **error) {
    size_t count = json_array_size(value);
    if (!json_is_array(value) || (double)count < setting->least || (double)count > setting->most)
        return FAIL(error, ERROR_INVALID, "expected %g to %g names", setting->least, setting->most);
    g_auto(GStrv) names = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        names[i] = g_strdup(json_string_value(json_array_get(value, i)));
        if (!text_check_name("each name", names[i], error))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (text_matches(names[earlier], names[i]))
                return FAIL(error, ERROR_INVALID, "\"%s\" is named twice", names[i]);
    }
    g_strfreev(*field);
    *field = g_steal_pointer(&names);
    return true;
}

static bool store(const Setting *setting, const json_t *value, void *target, GError **error) {
    void *field = field_of(setting, target);
    bool stored = setting->type == SETTING_CHOICE  ? store_choice(setting, value, field, error)
                  : setting->type == SETTING_NAMES ? store_names(setting, value, field, error)
                                                   : store_number(setting, value, field, error);
    return stored || FAIL_WITHIN(error, "[%s] %s: ", setting->section, setting->key);
}

static json_t *value_from_text(const Setting *setting, char *text) {
    g_strstrip(text);
    if (setting->type == SETTING_CHOICE)
        return json_string(text);
    if (setting->type == SETTING_NAMES) {
        g_auto(GStrv) names = g_strsplit_set(text, ",;", -1);
        json_t *array = json_array();
        for (char **name = names; *name; name++)
            if (*g_strstrip(*name))
                json_array_append_new(array, json_string(*name));
        return array;
    }
    char *end = nullptr;
    double number = g_ascii_strtod(text, &end);
    return end > text && !*end ? json_number(number) : nullptr;
}

typedef struct {
    const Setting *table;
    void *target;
} Destination;

static bool store_text(void *context, const char *section, const char *key, char *text, GError **error) {
    const Destination *destination = context;
    const Setting *setting = find(destination->table, section, key, error);
    if (!setting)
        return false;
    g_autoptr(json_t) value = value_from_text(setting, text);
    if (!value && strchr(text, ','))
        return FAIL(error, ERROR_INVALID, "[%s] %s is \"%s\"; write it with a decimal point, and no comma",
                    section, key, text);
    return store(setting, value, destination->target, error);
}

static char *unquote(char *text) {
    size_t length = strlen(g_strstrip(text));
    if (length < 2 || text[0] != '"' || strchr(text + 1, '"') != text + length - 1)
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

typedef struct {
    SettingVisitor *visit;
    void *context;
} Visit;

static bool is_version(const char *key) {
    return g_ascii_strcasecmp(key, "version") == 0;
}

static bool check_version([[maybe_unused]] void *context, [[maybe_unused]] const char *section,
                          const char *key, char *text, GError **error) {
    return !is_version(key) ||
           version_check("the file", g_ascii_strtoll(unquote(text), nullptr, 10), FILE_VERSION, error);
}

static bool pass_on(void *context, const char *section, const char *key, char *text, GError **error) {
    const Visit *visit = context;
    if (g_regex_match_simple("^[^\"]*(\"[^\"]*\")?\\s+#", text, 0, 0))
        return FAIL(error, ERROR_INVALID, "%s: a comment needs a line of its own", key);
    return is_version(key) || visit->visit(visit->context, section, key, unquote(text), error);
}

static bool visit_keys(GKeyFile *file, SettingVisitor *visit, void *context, GError **error) {
    g_auto(GStrv) sections = g_key_file_get_groups(file, nullptr);
    for (char **section = sections; *section; section++) {
        g_auto(GStrv) keys = g_key_file_get_keys(file, *section, nullptr, nullptr);
        for (char **key = keys; *key; key++) {
            g_autofree char *value = g_key_file_get_value(file, *section, *key, nullptr);
            if (!visit(context, *section, *key, value, error))
                return false;
        }
    }
    return true;
}

bool settings_visit_file(const char *path, SettingVisitor *visit, void *context, GError **error) {
    g_autofree char *content = file_read_text(path, error);
    if (!content)
        return false;
    if (!g_utf8_validate(content, -1, nullptr) || !*content)
        return FAIL(error, ERROR_INVALID, "%s: empty, or not UTF-8 text", path);
    g_autoptr(GString) text = g_string_new(g_strdelimit(content, "\r", '\n'));
    g_string_replace(text, "\u00A0", " ", 0); /* as copied from a web page */
    g_autoptr(GKeyFile) file = g_key_file_new();
    return (g_key_file_load_from_data(file, text->str, text->len, G_KEY_FILE_NONE, error) &&
            visit_keys(file, check_version, nullptr, error) &&
            visit_keys(file, pass_on, &(Visit){visit, context}, error)) ||
           FAIL_WITHIN(error, "%s: ", path);
}

bool settings_read_file(const Setting *table, const char *path, void *target, GError **error) {
    return settings_visit_file(path, store_text, &(Destination){table, target}, error);
}

bool settings_assign(const Setting *table, const char *assignment, void *target, GError **error) {
    g_auto(GStrv) sides = g_strsplit(assignment, "=", 2);
    g_auto(GStrv) name = g_strsplit(sides[0] ? sides[0] : "", ".", 2);
    if (g_strv_length(sides) != 2 || g_strv_length(name) != 2)
        return FAIL(error, ERROR_INVALID, "\"%s\": expected SECTION.KEY=VALUE", assignment);
    return store_text(&(Destination){table, target}, name[0], name[1], sides[1], error);
}

bool settings_assign_job(const Setting *table, const json_t *assignments, const char *const *allowed,
                         void *target, GError **error) {
    for (size_t i = 0; i < json_array_size(assignments); i++) {
        const char *assignment = json_string_value(json_array_get(assignments, i));
        const char *const *prefix = allowed;
        while (*prefix && !g_str_has_prefix(assignment, *prefix))
            prefix++;
        if (!*prefix) {
            g_autofree char *list = g_strjoinv(", ", (char **)allowed);
            return FAIL(error, ERROR_INVALID, "\"%s\": a job can set only keys that begin with %s",
                        assignment, list);
        }
        if (!settings_assign(table, assignment, target, error))
            return false;
    }
    return true;
}

bool settings_read_json(const Setting *table, const json_t *json, void *target, GError **error) {
    if (!json_is_object(json))
        return FAIL(error, ERROR_INVALID, "settings must be an object of sections");
    const char *section = nullptr;
    json_t *members = nullptr;
    json_object_foreach ((json_t *)json, section, members) {
        if (!json_is_object(members))
            return FAIL(error, ERROR_INVALID, "the section \"%s\" must be an object of settings", section);
        const char *key = nullptr;
        json_t *value = nullptr;
        json_object_foreach (members, key, value) {
            const Setting *setting = find(table, section, key, error);
            if (!setting || !store(setting, value, target, error))
                return false;
        }
    }
    return true;
}

static json_t *value_of(const Setting *setting, const void *field) {
    switch (setting->type) {
    case SETTING_COUNT:
        return json_integer((json_int_t) * (const size_t *)field);
    case SETTING_NUMBER:
        return json_real(*(const double *)field);
    case SETTING_CHOICE:
        return json_string(setting->choices[*(const int *)field]);
    case SETTING_NAMES:
        break;
    }
    json_t *array = json_array();
    for (char **name = *(const GStrv *)field; name && *name; name++)
        json_array_append_new(array, json_string(*name));
    return array;
}

json_t *settings_to_json(const Setting *table, const void *source) {
    json_t *json = json_object();
    for (const Setting *setting = table; setting->key; setting++) {
        if (!json_object_get(json, setting->section))
            json_object_set_new(json, setting->section, json_object());
        json_object_set_new(json_object_get(json, setting->section), setting->key,
                            value_of(setting, field_of(setting, source)));
    }
    return json;
}

void *settings_copy(const Setting *table, const void *source, size_t size) {
    void *copy = g_memdup2(source, size);
    for (const Setting *setting = table; setting->key; setting++)
        if (setting->type == SETTING_NAMES) {
            GStrv *names = field_of(setting, copy);
            *names = g_strdupv(*names);
        }
    return copy;
}

void settings_clear(const Setting *table, void *target) {
    for (const Setting *setting = table; setting->key; setting++)
        if (setting->type == SETTING_NAMES)
            g_clear_pointer((GStrv *)field_of(setting, target), g_strfreev);
}

void settings_free(const Setting *table, void *target) {
    if (target)
        settings_clear(table, target);
    g_free(target);
}
