#include "cloud/cli/print.h"

#include "common/crypto/digest.h"

static void append_value(GString *text, const json_t *value, bool brief) {
    const char *string = json_string_value(value);
    if (!value || json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0) ||
        (json_is_object(value) && json_object_size(value) == 0)) {
        g_string_append_c(text, '-');
    } else if (string && brief && hex_parse(string, &(Hex){0})) {
        g_string_append_len(text, string, 12);
    } else if (string && g_pattern_match_simple("\?\?\?\?-\?\?-\?\?T\?\?:\?\?:\?\?*Z", string)) {
        g_string_append_printf(text, "%.19sZ", string);
    } else if (string) {
        /* Agents' and users' text must not be able to steer the terminal. */
        for (const char *c = string; *c; c = g_utf8_next_char(c))
            g_string_append_unichar(text, g_unichar_iscntrl(g_utf8_get_char(c)) ? ' ' : g_utf8_get_char(c));
    } else if (json_is_real(value)) {
        g_string_append_printf(text, "%.6g", json_real_value(value));
    } else if (json_is_string(json_array_get(value, 0))) {
        for (size_t i = 0; i < json_array_size(value); i++)
            append_value(g_string_append(text, i ? "; " : ""), json_array_get(value, i), brief);
    } else {
        g_autofree char *json =
            json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
        g_string_append(text, json);
    }
}

void print_table(const json_t *rows, const char *columns) {
    g_auto(GStrv) keys = g_strsplit(columns, " ", -1);
    const size_t count = g_strv_length(keys);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_autofree glong *widths = g_new0(glong, count);
    for (size_t row = 0; row <= json_array_size(rows); row++)
        for (size_t column = 0; column < count; column++) {
            GString *cell = g_string_new(row ? NULL : keys[column]);
            if (row)
                append_value(cell, json_object_get(json_array_get(rows, row - 1), keys[column]), true);
            else
                g_string_ascii_up(cell);
            widths[column] = MAX(widths[column], g_utf8_strlen(cell->str, -1));
            g_ptr_array_add(cells, g_string_free(cell, FALSE));
        }
    for (size_t i = 0; i < cells->len; i++) {
        const char *cell = cells->pdata[i];
        if ((i + 1) % count)
            printf("%s%*s", cell, (int)(widths[i % count] - g_utf8_strlen(cell, -1) + 2), "");
        else
            puts(cell);
    }
}

static void print_branch(const json_t *object, int indent) {
    size_t width = 0;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)object, key, value) {
        width = MAX(width, strlen(key));
    }
    json_object_foreach ((json_t *)object, key, value) {
        g_autoptr(json_t) name = json_string(key);
        g_autoptr(GString) line = g_string_new(NULL);
        append_value(line, name, false);
        if (json_object_size(value) == 0) {
            g_string_append_printf(line, "%*s", (int)(width - strlen(key) + 2), "");
            append_value(line, value, false);
        }
        printf("%*s%s\n", indent, "", line->str);
        print_branch(value, indent + 2);
    }
}

void print_tree(const json_t *object) {
    print_branch(object, 0);
}
