#include "cloud/cli/print.h"

#include "common/crypto/digest.h"

/* The API gives these as fractions. */
static bool is_share(const char *key) {
    static const char *const endings[] = {"accuracy", "recall", "error", "false_alarm_rate", "progress"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(key, endings[i]))
            return true;
    return false;
}

/* Agents' and users' text must not be able to steer the terminal. */
static GString *append_text(GString *text, const char *string) {
    for (const char *c = string; *c; c = g_utf8_next_char(c))
        g_string_append_unichar(text, g_unichar_iscntrl(g_utf8_get_char(c)) ? ' ' : g_utf8_get_char(c));
    return text;
}

static void append_value(GString *text, const char *key, const json_t *value, bool brief);

static void append_members(GString *text, const json_t *object, bool brief) {
    const char *separator = "";
    const char *key = nullptr;
    json_t *member = nullptr;
    json_object_foreach ((json_t *)object, key, member) {
        bool nested = json_object_size(member) > 0;
        append_text(g_string_append(text, separator), key);
        append_value(g_string_append(text, nested ? "=(" : "="), key, member, brief);
        g_string_append(text, nested ? ")" : "");
        separator = " ";
    }
}

static void append_items(GString *text, const char *key, const json_t *list, bool brief) {
    const char *separator = json_is_number(json_array_get(list, 0)) ? ", " : "; ";
    for (size_t i = 0; i < json_array_size(list); i++)
        append_value(g_string_append(text, i ? separator : ""), key, json_array_get(list, i), brief);
}

static void append_value(GString *text, const char *key, const json_t *value, bool brief) {
    const char *string = json_string_value(value);
    if (!value || json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0) ||
        (json_is_object(value) && json_object_size(value) == 0)) {
        g_string_append_c(text, '-');
    } else if (string && brief && hex_parse(string, &(Hex){})) {
        g_string_append_len(text, string, 12);
    } else if (string && g_pattern_match_simple("\?\?\?\?-\?\?-\?\?T\?\?:\?\?:\?\?*Z", string)) {
        g_string_append_printf(text, "%.19sZ", string);
    } else if (string) {
        append_text(text, string);
    } else if (json_is_number(value) && is_share(key)) {
        g_string_append_printf(text, "%.1f%%", 100 * json_number_value(value));
    } else if (json_is_real(value)) {
        g_string_append_printf(text, "%.6g", json_real_value(value));
    } else if (json_is_integer(value)) {
        g_string_append_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else if (json_is_boolean(value)) {
        g_string_append(text, json_is_true(value) ? "true" : "false");
    } else if (json_is_array(value)) {
        append_items(text, key, value, brief);
    } else {
        append_members(text, value, brief);
    }
}

static void print_rows(const json_t *rows, GStrv keys, int indent) {
    const size_t count = g_strv_length(keys);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_autofree glong *widths = g_new0(glong, count);
    for (size_t row = 0; row <= json_array_size(rows); row++)
        for (size_t column = 0; column < count; column++) {
            GString *cell = g_string_new(nullptr);
            if (row)
                append_value(cell, keys[column], json_object_get(json_array_get(rows, row - 1), keys[column]),
                             true);
            else
                g_string_ascii_up(append_text(cell, keys[column]));
            widths[column] = MAX(widths[column], g_utf8_strlen(cell->str, -1));
            g_ptr_array_add(cells, g_string_free(cell, FALSE));
        }
    for (size_t i = 0; i < cells->len; i++) {
        const char *cell = cells->pdata[i];
        printf("%*s", i % count ? 0 : indent, "");
        if ((i + 1) % count)
            printf("%s%*s", cell, (int)(widths[i % count] - g_utf8_strlen(cell, -1) + 2), "");
        else
            puts(cell);
    }
}

void print_table(const json_t *rows, const char *columns) {
    g_auto(GStrv) keys = g_strsplit(columns, " ", -1);
    print_rows(rows, keys, 0);
}

/* With the members of the first as columns. */
static void print_objects(const json_t *list, int indent) {
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    json_t *first = json_array_get(list, 0);
    for (void *each = json_object_iter(first); each; each = json_object_iter_next(first, each))
        g_ptr_array_add(keys, (char *)json_object_iter_key(each));
    g_ptr_array_add(keys, nullptr);
    print_rows(list, (GStrv)keys->pdata, indent);
}

static void print_branch(const json_t *object, int indent) {
    size_t width = 0;
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach ((json_t *)object, key, value) {
        width = MAX(width, strlen(key));
    }
    json_object_foreach ((json_t *)object, key, value) {
        bool tabular = json_object_size(json_array_get(value, 0)) > 0;
        g_autoptr(GString) line = g_string_new(nullptr);
        append_text(line, key);
        if (json_object_size(value) == 0 && !tabular) {
            g_string_append_printf(line, "%*s", (int)(width - strlen(key) + 2), "");
            append_value(line, key, value, false);
        }
        printf("%*s%s\n", indent, "", line->str);
        if (tabular)
            print_objects(value, indent + 2);
        print_branch(value, indent + 2);
    }
}

void print_tree(const json_t *object) {
    print_branch(object, 0);
}
